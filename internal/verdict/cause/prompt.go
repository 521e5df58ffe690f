package cause

const (
	useModelsTemplate = "Serve the model's own chat template, and pass it the request unchanged."
)

// The prompt: what the server makes of a request, on the first turn and on later ones.
var (
	RenderFails = Declare(Cause{
		Name: "render-fails", Impact: Lost,
		Summary: "The server fails on a valid request, or never answers it.",
		Remedy:  "Read the server's log for this request, and fix its chat template or its grammar builder.",
	})
	RequestRefused = Declare(Cause{
		Name: "request-refused", Impact: Lost,
		Summary: "The server refuses a valid request.",
		Remedy: "Leave out what the message names, or add support for it. If it is tools, turn tool calling on " +
			"(vLLM: --enable-auto-tool-choice --tool-call-parser NAME).",
	})
	PromptLosesText = Declare(Cause{
		Name: "prompt-loses-text", Impact: Lost,
		Summary: "Part of the conversation never reaches the model.",
		Remedy:  useModelsTemplate,
		Workaround: "Put that text elsewhere in the request, such as the first system message or the tool's " +
			"description.",
	})
	PromptAddsValue = Declare(Cause{
		Name: "prompt-adds-value", Impact: Changed,
		Summary: "The prompt shows the model a value, such as null, for something that the request left out.",
		Remedy: "Fill in the field in the request, or fix the server: it must pass only the fields that the " +
			"client set.",
	})
	PromptMarkersDiffer = Declare(Cause{
		Name: "prompt-markers-differ", Impact: Changed,
		Summary: "The prompt has a marker as plain text, plain text as a marker, or two BOS tokens.",
		Remedy: "Encode the prompt with the model's own tokenizer and its added tokens, and with " +
			"add_special_tokens: false.",
	})
	PromptDiffers = Declare(Cause{
		Name: "prompt-differs", Impact: Cosmetic,
		Summary: "The prompt has the whole request, in other text or tokens than the chat template gives.",
		Remedy: "Serve the model's own chat template, and encode the whole prompt at once with the model's own " +
			"tokenizer.",
	})
)
