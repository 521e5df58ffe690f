// Package syntax describes how a model writes reasoning, content and tool
// calls. One description drives both the grammar builders and the parser, so
// the two cannot disagree about a marker.
//
// Literals are spelled as the vendor's template writes them. The parser reads a
// newline in the markup of a call as optional whitespace.
package syntax

// Format is the layout of an assistant turn.
type Format struct {
	Reasoning Reasoning
	Calls     Calls
	// Channels is set if a turn is a series of addressed messages. Reasoning is then unused.
	Channels *Channels
	// Framing is markup around the content that carries no text.
	Framing []string
	// Stem is text that only markup holds, for a format whose markers are not each one <token>.
	Stem string
	// NeverNull makes absent reasoning and content "" instead of null.
	NeverNull bool
}

// Reasoning is a block that comes before everything else:
// Open, AfterOpen, the text, BeforeClose, Close, AfterClose.
type Reasoning struct {
	Open, AfterOpen                string
	BeforeClose, Close, AfterClose string
	// EndsAt is markup that also ends the block, and belongs to what follows.
	EndsAt []string
	// NeedsClose means that text is reasoning only once Close, or a call, shows that it was.
	NeedsClose bool
	// ModelOpens means that without a prompt to tell, output is not assumed to start inside the block.
	ModelOpens bool
}

// Calls is the markup of tool calls. One call is Open, the name, NameEnd, the
// arguments and Close, unless it is an Envelope.
type Calls struct {
	// Trigger starts calls, for grammar and parser alike. It is a prefix of Section.Open, or else of a call.
	Trigger string
	// Lead is what the template writes between content and the first call.
	Lead string
	// Joiner may stand between calls, beside whitespace.
	Joiner string
	// Section wraps all the calls of a turn. It is nil if each call stands alone.
	Section *Section

	Open, NameEnd, Close string
	// NamePrefix comes before the name. With it, the whole header is the call's ID.
	NamePrefix string
	// IndexOpen comes between the name and a call's number, which matches IndexPattern.
	IndexOpen, IndexPattern string

	// The arguments are a JSON object, unless one of these is set.
	Envelope    string // a call is Open, {"name": …, Envelope: …} and Close
	Pairs       *Pairs // one tag per argument
	StringQuote string // JSON with bare keys, and raw strings between two of these

	// DeclaredOnly leaves a call of a tool that the request lacks as content.
	DeclaredOnly bool
	// ForcedJSON also reads bare JSON as the calls that a required or named tool choice asks for.
	ForcedJSON bool
}

// Section is Open, calls with Separator between them, and Close.
type Section struct {
	Open, Separator, Close string
	// AllOrNothing leaves the whole section as content if any part of it is wrong.
	AllOrNothing bool
	// Optional also reads a call that stands outside any section.
	Optional bool
	// DropUnfinished drops a call that never ends, even if the model stopped by itself.
	DropUnfinished bool
}

// Pairs spells each argument as KeyOpen, the key, TypeOpen and a type if there
// is one, ValueOpen, the value and ValueClose. Strings are raw, and other values JSON.
type Pairs struct {
	KeyOpen, TypeOpen, ValueOpen, ValueClose string
	// Padding stands on both sides of each value, and After follows each pair.
	Padding, After string
	// StringType is the type that marks a string. If it is set, the wire decides a value's type, and otherwise the schema.
	StringType string
	// EscapedAttributes means that names and keys spell & and " as entities.
	EscapedAttributes bool
	// GuessJSON reads a value that has no schema as JSON if it can.
	GuessJSON bool
	// RawOpen and RawClose wrap a JSON object that stands in for all the pairs.
	RawOpen, RawClose string
}

// Channels is a turn of messages, each Start, a header, BodyOpen, a body and
// one of Ends. The prompt holds the first Start.
type Channels struct {
	Start, BodyOpen string
	Ends            []string
	// HeaderStarts tells a header from output that has none.
	HeaderStarts []string
	// ReasoningHeader is the word of a header that marks its body as reasoning.
	ReasoningHeader string
	// CallRecipient, followed by a tool's name, marks a body as that tool's JSON arguments.
	// Without it, calls are markup inside a body.
	CallRecipient string
	// Tidy trims bodies of content, and drops bodies that are only whitespace.
	Tidy bool
	// ReasoningJoiner and ContentJoiner go between two bodies of one kind.
	ReasoningJoiner, ContentJoiner string
}
