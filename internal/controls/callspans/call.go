package callspans

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
	"github.com/tokenzero/tokenzero/parser"
)

// Call is one tool call in the text.
type Call struct {
	// Span is all of the call if it is Delimited, and otherwise runs from its name to the end of its arguments.
	Span
	Delimited bool
	Name      string
	NameAt    Span

	Arguments chat.Value           // absent if they could not be found
	JSON      bool                 // they are spelled as one object, and not in markup
	Quote     string               // if set, keys are bare, and strings are raw text between two of these
	Body      Span                 // holds the members
	Members   []parser.MemberSpans // in the order of Arguments

	// Parameters is the schema of the arguments as far as the grammar tells it. It is absent where they are free.
	Parameters chat.Value
	Separator  string // what the grammar puts between two calls

	section Span
}

// jsonAt returns the JSON value that begins at an offset, and its end. The value is absent if there is none.
func jsonAt(text string, at int) (chat.Value, int) {
	decoder := jsontext.NewDecoder(strings.NewReader(text[at:]))
	raw, _ := decoder.ReadValue()
	v, _ := chat.Parse(raw)
	return v, at + int(decoder.InputOffset())
}

// readObject takes the call's arguments from the JSON object at an offset, and reports whether there is one.
func (c *Call) readObject(text string, at int) bool {
	object, end := jsonAt(text, at)
	if object.Kind() != chat.KindObject {
		return false
	}
	c.Arguments, c.JSON, c.Body, c.End = object, true, Span{Start: at + 1, End: end - 1}, end
	for range object.Members() {
		key := at + strings.IndexByte(text[at:], '"')
		_, keyEnd := jsonAt(text, key)
		value := Span{Start: skipSpace(text, skipSpace(text, keyEnd)+len(":"))}
		_, value.End = jsonAt(text, value.Start)
		unquoted := Span{Start: key + 1, End: keyEnd - 1}
		c.Members = append(c.Members, parser.MemberSpans{Key: unquoted, Value: value, Raw: value})
		at = value.End
	}
	return true
}

// SpellKey returns what comes before a value in the call's object.
func (c Call) SpellKey(key string) string {
	if c.Quote != "" {
		return key + ":"
	}
	return chat.String(key).String() + ": "
}

// Spell returns a value as the call's object would have it.
func (c Call) Spell(v chat.Value) string {
	if c.Quote == "" {
		return v.String()
	}
	return syntax.Bare(v, c.Quote)
}
