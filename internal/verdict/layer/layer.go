// Package layer names the four parts of a front end that a tool call passes through. Reports say which were checked.
package layer

// The layers, as --require and the JSON report spell them.
const (
	Prompt  = "prompt"  // the request, with its tools, becomes the prompt
	Grammar = "grammar" // the grammar admits the call, and refuses broken ones
	Parser  = "parser"  // the model's output becomes tool_calls
	Stream  = "stream"  // the same, in a streamed answer
)

// All lists the layers in the order in which a call meets them.
var All = []string{Prompt, Grammar, Parser, Stream}

// Why the grammar leaves a case nothing to judge. Both were seen, so a comparison does not call them "not checked".
const (
	NoGrammar = "the front end gives this request no grammar"
	Forbidden = "the front end's own grammar forbids this output"
)

// ServersPrompt is a detail of a result: the case read the server's own prompt, and did not only judge the template.
const ServersPrompt = "the server's prompt was read too"
