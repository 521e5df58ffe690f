package chattemplate

import (
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

const (
	mend    = "Mend the template, or serve the vendor's current one."
	restore = "Undo that part of the edit, unless the model was trained on it."
)

// The causes that only this package reports.
var (
	LosesText = cause.Declare(cause.Cause{
		Name: "template-loses-text", Impact: cause.Lost, Blame: finding.Template,
		Summary:    "The chat template leaves a message, a tool, a call or a result out of the prompt.",
		Remedy:     mend,
		Workaround: "Put that text elsewhere in the request, such as the user's message or the tool's description.",
	})
	MisplacesText = cause.Declare(cause.Cause{
		Name: "template-misplaces-text", Impact: cause.Changed, Blame: finding.Template,
		Summary: "The chat template writes part of the conversation twice, or out of order.",
		Remedy:  mend,
	})
	ChangesValue = cause.Declare(cause.Cause{
		Name: "template-changes-value", Impact: cause.Changed, Blame: finding.Template,
		Summary: "The chat template escapes a value, encodes it twice, or prints None for one that is missing.",
		Remedy:  mend,
	})
	MarkerWrong = cause.Declare(cause.Cause{
		Name: "template-marker-wrong", Impact: cause.Changed, Blame: finding.Template,
		Summary: "The chat template writes a second BOS, or a marker for which the tokenizer has no token.",
		Remedy:  mend,
	})
	TurnUnclosed = cause.Declare(cause.Cause{
		Name: "template-turn-unclosed", Impact: cause.Changed, Blame: finding.Template,
		Summary: "The chat template ends an assistant's turn without a stop token, " +
			"so history teaches the model to go on.",
		Remedy: "End the turn with a stop token, or add the token that ends it to eos_token_id.",
	})
	TurnUnopened = cause.Declare(cause.Cause{
		Name: "template-turn-unopened", Impact: cause.Changed, Blame: finding.Template,
		Summary: "The generation prompt does not open the assistant's turn as the chat template writes it in history.",
		Remedy:  mend,
	})
	TeachesOtherFormat = cause.Declare(cause.Cause{
		Name: "template-teaches-other-format", Impact: cause.Changed, Blame: finding.Template,
		Summary: "The prompt tells the model to write calls in one format, " +
			"and the chat template writes them in another.",
		Remedy: mend,
	})
	Refuses = cause.Declare(cause.Cause{
		Name: "template-refuses", Impact: cause.Lost, Blame: finding.Template,
		Summary:    "The chat template fails on an ordinary request.",
		Remedy:     mend,
		Workaround: "Do not send such a request. For one call a turn, set parallel_tool_calls: false.",
	})
	FormatEdited = cause.Declare(cause.Cause{
		Name: "template-format-edited", Impact: cause.Changed, Blame: finding.Template,
		Summary: "An edit of the chat template changes a marker, the call format or a turn boundary.",
		Remedy:  restore,
	})
	WordingEdited = cause.Declare(cause.Cause{
		Name: "template-wording-edited", Impact: cause.Cosmetic, Blame: finding.Template,
		Summary: "An edit of the chat template words the prompt otherwise than the vendor's template.",
		Remedy:  "Nothing, if you meant it.",
	})
	PromptGarblesText = cause.Declare(cause.Cause{
		Name: "prompt-garbles-text", Impact: cause.Changed,
		Summary: "The server's prompt repeats, reorders or escapes a text that the chat template writes as it is.",
		Remedy:  cause.PromptLosesText.Remedy,
	})
	SettingIgnored = cause.Declare(cause.Cause{
		Name: "setting-ignored", Impact: cause.Unenforced,
		Summary: "The server drops reasoning_effort or chat_template_kwargs, so the chat template never sees it.",
		Remedy: "Send the setting in the other of the two fields, or fix the server: " +
			"it must hand both to the template.",
	})
)
