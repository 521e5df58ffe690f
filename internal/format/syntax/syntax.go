// Package syntax describes how a model writes reasoning, content and tool
// calls: it is the schema of a family file. One description drives both the
// grammar builders and the parser, so the two cannot disagree about a marker.
//
// Literals are spelled as the vendor's template writes them. The parser reads a
// newline in the markup of a call as optional whitespace.
package syntax

// Format is the layout of an assistant turn.
type Format struct {
	Reasoning Reasoning `json:"reasoning,omitzero"`
	Content   Content   `json:"content,omitzero"`
	Calls     Calls     `json:"calls,omitzero"`
	// Channels is set if a turn is a series of addressed messages. Reasoning is then unused.
	Channels *Channels `json:"channels,omitzero"`
	// Framing is further markup around the content that carries no text.
	Framing []string `json:"framing,omitempty"`
	// Stem is text that only markup holds, for a format whose markers are not each one token.
	Stem string `json:"stem,omitzero"`
	// NeverNull makes absent reasoning and content "" instead of null.
	NeverNull bool `json:"never_null,omitzero"`
}

// Reasoning is a block that comes before everything else:
// BeforeOpen, Open, AfterOpen, the text, BeforeClose, Close, AfterClose.
type Reasoning struct {
	BeforeOpen string `json:"before_open,omitzero"`
	// Open is empty if the output always starts inside the block.
	Open        string `json:"open,omitzero"`
	AfterOpen   string `json:"after_open,omitzero"`
	BeforeClose string `json:"before_close,omitzero"`
	Close       string `json:"close,omitzero"`
	AfterClose  string `json:"after_close,omitzero"`
	// BareClose means that a model which skips reasoning writes Close alone.
	BareClose bool `json:"bare_close,omitzero"`
	// EndsAt is markup that also ends the block, and belongs to what follows.
	EndsAt []string `json:"ends_at,omitempty"`
	// NeedsClose means that text is reasoning only once Close, or a call, shows that it was.
	NeedsClose bool `json:"needs_close,omitzero"`
	// ModelOpens means that without a prompt to tell, output is not assumed to start inside the block.
	ModelOpens bool `json:"model_opens,omitzero"`
}

// Content is what may stand around the answer. It counts only at the two ends, unless [Format.Framing] lists it too.
type Content struct {
	Open  string `json:"open,omitzero"`
	Close string `json:"close,omitzero"`
}

// Calls is the markup of tool calls. One call is Open, the name, NameEnd, the
// arguments and Close, or else Open, JSON and Close.
type Calls struct {
	// Trigger starts calls, for grammar and parser alike. It is a prefix of Section.Open and a call, or else of a call.
	Trigger string `json:"trigger,omitzero"`
	// Lead is what the template writes between content and the first call, and BareLead before it if there is no
	// content.
	Lead     string `json:"lead,omitzero"`
	BareLead string `json:"bare_lead,omitzero"`
	// Joiner may stand between calls, beside whitespace.
	Joiner string `json:"joiner,omitzero"`
	// Trail may follow the last call or the section.
	Trail string `json:"trail,omitzero"`
	// Section wraps all the calls of a turn. It is nil if each call stands alone.
	// A JSON array or a Python list is a section with the brackets and the comma in its literals.
	Section *Section `json:"section,omitzero"`

	// Open, NameEnd and JSON may hold [ID] where the model writes the call's ID.
	Open string `json:"open,omitzero"`
	// NamePrefix comes before the name. With it, the whole header is the call's ID.
	NamePrefix string `json:"name_prefix,omitzero"`
	// IndexOpen comes between the name and a call's number, which matches IndexPattern.
	IndexOpen    string `json:"index_open,omitzero"`
	IndexPattern string `json:"index_pattern,omitzero"`
	NameEnd      string `json:"name_end,omitzero"`

	// The arguments are a JSON object, unless one of these is set.
	JSON        Layout    `json:"json,omitzero"`         // the name and the arguments are in one JSON object
	Pairs       *Pairs    `json:"pairs,omitzero"`        // one tag per argument
	StringQuote string    `json:"string_quote,omitzero"` // JSON with bare keys, and raw strings between two of these
	Python      *Python   `json:"python,omitzero"`       // key=value, with commas between
	Elements    *Elements `json:"elements,omitzero"`     // one element per value, nested

	Close string `json:"close,omitzero"`

	ID CallID `json:"id,omitzero"`
	// Values is how the template spells what is no string: as JSON, [PythonScalars] or [PythonValues].
	Values string `json:"values,omitzero"`
	// QuoteAll puts every value between the quotes of a string, so that only the schema tells its type.
	QuoteAll bool `json:"quote_all,omitzero"`

	// DeclaredOnly leaves a call of a tool that the request lacks as content.
	DeclaredOnly bool `json:"declared_only,omitzero"`
	// ForcedJSON also reads bare JSON as the calls that a required or named tool choice asks for.
	ForcedJSON bool `json:"forced_json,omitzero"`
}

// PythonValues is the [Calls.Values] of Python's str(): True, None and {'k': [1]}.
// With [PythonScalars], objects and arrays are JSON.
const PythonValues = "python"

// CallID is the form of a call's ID.
type CallID struct {
	// Length makes an ID that many letters and digits, also where the parser has to make one up.
	Length int `json:"length,omitzero"`
	// Pattern is what the grammar admits, if not any ID of that length.
	Pattern string `json:"pattern,omitzero"`
}

// Python is keyword arguments, as in tide(port='Cork', days=2).
type Python struct {
	// Quote is what the template puts around a string. If it is empty, strings are bare.
	Quote string `json:"quote,omitzero"`
	// Unescaped means that a string is raw text, which ends only before the next key or the call's end.
	Unescaped bool `json:"unescaped,omitzero"`
}

// Raw reports whether strings are written without Python's escapes.
func (p Python) Raw() bool { return p.Unescaped || p.Quote == "" }

// Elements spells each value as Open, text or further elements, and Close. Open holds [Key], and may hold [Type].
type Elements struct {
	Open  string `json:"open,omitzero"`
	Close string `json:"close,omitzero"`
	// An array's item has the key Item, or else begins with ItemOpen.
	Item     string `json:"item,omitzero"`
	ItemOpen string `json:"item_open,omitzero"`
	// Types gives the words for [Type].
	Types ElementTypes `json:"types,omitzero"`
}

// ElementTypes names the kinds of element. JSON is for numbers, booleans and null.
type ElementTypes struct {
	String string `json:"string,omitzero"`
	JSON   string `json:"json,omitzero"`
	Object string `json:"object,omitzero"`
	Array  string `json:"array,omitzero"`
}

// Section is Open, calls with Separator between them, and Close.
type Section struct {
	Open      string `json:"open,omitzero"`
	Separator string `json:"separator,omitzero"`
	Close     string `json:"close,omitzero"`
	// AllOrNothing leaves the whole section as content if any part of it is wrong.
	AllOrNothing bool `json:"all_or_nothing,omitzero"`
	// Optional also reads a call that stands outside any section.
	Optional bool `json:"optional,omitzero"`
	// DropUnfinished drops a call that never ends, even if the model stopped by itself.
	DropUnfinished bool `json:"drop_unfinished,omitzero"`
}

// Pairs spells each argument as KeyOpen, the key, TypeOpen and a type if there
// is one, ValueOpen, the value and ValueClose. Strings are raw, and other values JSON.
type Pairs struct {
	KeyOpen    string `json:"key_open,omitzero"`
	TypeOpen   string `json:"type_open,omitzero"`
	ValueOpen  string `json:"value_open,omitzero"`
	ValueClose string `json:"value_close,omitzero"`
	// Padding stands on both sides of each value, and After follows each pair.
	Padding string `json:"padding,omitzero"`
	After   string `json:"after,omitzero"`
	// StringType is the type that marks a string. If it is set, the type that the model
	// writes decides how a value is read, and otherwise the tool's schema does.
	StringType string `json:"string_type,omitzero"`
	// EscapedAttributes means that names and keys spell & and " as entities.
	EscapedAttributes bool `json:"escaped_attributes,omitzero"`
	// CDATA means that a string may stand between [CDATAOpen] and [CDATAClose], as it does if it holds <, & or a
	// newline.
	CDATA bool `json:"cdata,omitzero"`
	// GuessJSON reads a value that has no schema as JSON if it can.
	GuessJSON bool `json:"guess_json,omitzero"`
	// RawOpen and RawClose wrap a JSON object that stands in for all the pairs.
	RawOpen  string `json:"raw_open,omitzero"`
	RawClose string `json:"raw_close,omitzero"`
}

// The two ends of XML's raw text.
const (
	CDATAOpen  = "<![CDATA["
	CDATAClose = "]]>"
)

// Channels is a turn of messages, each Start, a header, BodyOpen, a body and
// one of Ends. The prompt holds the first Start.
type Channels struct {
	Start    string   `json:"start,omitzero"`
	BodyOpen string   `json:"body_open,omitzero"`
	Ends     []string `json:"ends,omitempty"`
	// BodyOpens replaces BodyOpen where each kind of body has an opener of its own, which is then the end of the
	// header.
	BodyOpens []string `json:"body_opens,omitempty"`
	// Closed means that even the last message has its end before the stop token.
	Closed bool `json:"closed,omitzero"`
	// HeaderStarts tells a header from output that has none. Without it, output always starts with one.
	HeaderStarts []string `json:"header_starts,omitempty"`
	// ReasoningHeader is the word of a header that marks its body as reasoning.
	ReasoningHeader string `json:"reasoning_header,omitzero"`
	// CallRecipient, followed by a tool's name, marks a body as that tool's JSON arguments.
	// If it is [Name], the header is the tool's name alone. Without it, calls are markup inside a body.
	CallRecipient string `json:"call_recipient,omitzero"`
	// OtherRecipient likewise marks a call of a built-in tool, as "to=" does in "to=browser.search".
	OtherRecipient string `json:"other_recipient,omitzero"`
	// CallHeader is the word of a header that marks its body as one call in [Calls.JSON].
	CallHeader string `json:"call_header,omitzero"`
	// Tidy trims bodies of content, and drops bodies that are only whitespace.
	Tidy bool `json:"tidy,omitzero"`
	// ReasoningJoiner and ContentJoiner go between two bodies of one kind.
	ReasoningJoiner string `json:"reasoning_joiner,omitzero"`
	ContentJoiner   string `json:"content_joiner,omitzero"`
	// Headers are those that the grammar admits. The parser takes any.
	Headers Headers `json:"headers,omitzero"`
}

// Headers lists the headers of each kind of message, the usual one first.
type Headers struct {
	Reasoning []string `json:"reasoning,omitempty"`
	// Aside is content that another message follows, and Answer content that ends the turn.
	Aside  []string `json:"aside,omitempty"`
	Answer []string `json:"answer,omitempty"`
	// A Call header holds [Name]. One of ContentTypes follows it, if there are any.
	Call         []string `json:"call,omitempty"`
	ContentTypes []string `json:"content_types,omitempty"`
}
