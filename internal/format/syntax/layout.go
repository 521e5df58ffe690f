package syntax

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// Placeholders in a family's literals.
const (
	Name      = "$NAME"
	Arguments = "$ARGUMENTS"
	ID        = "$ID"
	Key       = "$KEY"
	Type      = "$TYPE"
)

// A Layout is a call that is one JSON object, as the template writes it, such as
// {"name": "$NAME", "arguments": $ARGUMENTS}.
type Layout string

// Shape returns the layout as JSON in which each placeholder is a string. It is absent if the layout is no JSON.
func (l Layout) Shape() chat.Value {
	shape, _ := chat.Parse([]byte(strings.Replace(string(l), Arguments, `"`+Arguments+`"`, 1)))
	return shape
}

func (l Layout) around(tool string) (before, after string) {
	before, after, _ = strings.Cut(string(l), Arguments)
	named := func(text string) string { return strings.ReplaceAll(text, `"`+Name+`"`, chat.String(tool).String()) }
	return named(before), named(after)
}

// Regexp returns what the grammar admits as an ID.
func (id CallID) Regexp() string {
	switch {
	case id.Pattern != "":
		return id.Pattern
	case id.Length > 0:
		return fmt.Sprintf("[a-zA-Z0-9]{%d}", id.Length)
	}
	return "[a-zA-Z0-9_.:-]+"
}

// Around returns the text before and after the arguments, in a call of one tool. It may still hold [ID].
// In a format that numbers its calls, before ends where the number begins.
func (c Calls) Around(tool string) (before, after string) {
	switch {
	case c.JSON != "":
		before, after = c.JSON.around(tool)
		return c.Open + before, after + c.Close
	case c.IndexOpen != "":
		return c.Open + c.NamePrefix + c.Attribute(tool) + c.IndexOpen, c.Close
	}
	return c.Open + c.NamePrefix + c.Attribute(tool) + c.NameEnd, c.Close
}

var attributeEscapes = strings.NewReplacer("&", "&amp;", `"`, "&quot;")

// Attribute spells a tool's name or a key.
func (c Calls) Attribute(text string) string {
	if c.Pairs != nil && c.Pairs.EscapedAttributes {
		return attributeEscapes.Replace(text)
	}
	return text
}

// Around returns the markup before and after a value of one JSON Schema type. An array's item has no key.
func (e Elements) Around(key *string, typeName string) (open, end string) {
	words := map[string]string{"string": e.Types.String, "object": e.Types.Object, "array": e.Types.Array}
	word := cmp.Or(words[typeName], e.Types.JSON)
	open = e.Open
	if key == nil {
		open, key = cmp.Or(e.ItemOpen, e.Open), &e.Item
	}
	fill := strings.NewReplacer(Key, *key, Type, word)
	return fill.Replace(open), fill.Replace(e.Close)
}
