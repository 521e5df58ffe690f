package cause

// What only the examples built for it bring out.
var (
	CallIDRepeated = declare("call-id-repeated", Changed, "Two calls of one turn have the same id, so their results cannot be told apart.",
		"Fix the server: give each call an id of its own.")
	CallIDChanged = declare("call-id-changed", Changed, "The model writes an id for its call, and the client gets another, which the next prompt then shows the model.",
		"Fix the server: keep the id that the model wrote.")
	StringOverrunsMarker = declare("string-overruns-marker", Unenforced, "A string with a length bound may run past its closing marker, so a strict call can have undeclared keys.",
		"Remove minLength and maxLength from top-level string parameters, or fix the server's grammar builder to keep the closing marker out of them.")
	PromptAddsValue = declare("prompt-adds-value", Changed, "The prompt shows the model a value, such as null, for something that the request left out.",
		"Fill in the field in the request, or fix the server: it must pass only the fields that the client set.")
	TemplateOmitsText = declare("template-omits-text", Limit, "The model's own chat template leaves part of the request out of the prompt, on any server.",
		"Put that text elsewhere in the request, such as the first system message or the tool's description.")
)
