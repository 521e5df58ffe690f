package probe

import (
	"errors"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
)

func brackets(r chat.Request) (text string, _ error) {
	for _, m := range r.Messages {
		text += "[" + m.Role + "]" + m.ReasoningText() + "|" + m.ContentText() + "[/" + m.Role + "]"
	}
	if r.AddGenerationPrompt == nil || *r.AddGenerationPrompt {
		text += "[assistant]"
	}
	return text, nil
}

func TestAProbeShowsWhatSurroundsAMessage(t *testing.T) {
	template := Template(brackets)
	quoting := chat.Request{Messages: []chat.Message{{Role: "user", Content: new(Mark)}}}
	if before, after, err := template.Answer(quoting, "hm"); before != "[user]|"+Mark+"[/user][assistant]hm|" || after != "[/assistant]" || err != nil {
		t.Errorf("an answer stands between %q and %q, %v", before, after, err)
	}
	if after, err := template.AfterQuestion(false); after != "[/user]" || err != nil {
		t.Errorf("after a question: %q, %v", after, err)
	}
	if after, err := template.AfterResult(); after != "[/tool][assistant]" || err != nil {
		t.Errorf("after a result: %q, %v", after, err)
	}
	silent := Template(func(chat.Request) (string, error) { return "[assistant]", nil })
	if _, err := silent.AfterResult(); !errors.Is(err, ErrDropped) {
		t.Errorf("a dropped result gives %v", err)
	}
}

func TestCallIDsSuitTheTemplate(t *testing.T) {
	writing := func(write func(chat.ToolCall) (string, error)) Template {
		return func(r chat.Request) (string, error) {
			if calls := r.Messages[len(r.Messages)-1].ToolCalls; len(calls) > 0 {
				return write(calls[0])
			}
			return "", nil
		}
	}
	for name, c := range map[string]struct {
		write func(chat.ToolCall) (string, error)
		want  CallIDs
	}{
		"it writes no ID":       {func(c chat.ToolCall) (string, error) { return c.Name, nil }, NamedIDs},
		"it writes only the ID": {func(c chat.ToolCall) (string, error) { return c.ID, nil }, NamedIDs},
		"it writes both":        {func(c chat.ToolCall) (string, error) { return c.Name + c.ID, nil }, ShortIDs},
		"it demands nine characters": {func(c chat.ToolCall) (string, error) {
			if len(c.ID) != 9 {
				return "", errors.New("no")
			}
			return c.Name, nil
		}, ShortIDs},
	} {
		if got := writing(c.write).CallIDs(); got != c.want {
			t.Errorf("%s: got IDs such as %s", name, got.ID("tide", 0))
		}
	}
}

func TestAPromptEndsInOpenOrClosedReasoning(t *testing.T) {
	for prompt, want := range map[string]Preamble{
		"ai<think>\n":                          {2, "<think>", "</think>", false},
		"ai<think>\n\n</think>\n\n":            {2, "<think>", "</think>", true},
		"ai[THINK]":                            {2, "[THINK]", "[/THINK]", false},
		"ai<|START_THINKING|><|END_THINKING|>": {2, "<|START_THINKING|>", "<|END_THINKING|>", true},
		"ai</think>":                           {2, "", "</think>", true},
		"<think>Hm.</think>Yes.<assistant>":    {},
	} {
		if got, ok := PreambleOf(prompt); got != want || ok != (want != Preamble{}) {
			t.Errorf("%q: got %+v, %v", prompt, got, ok)
		}
	}
}
