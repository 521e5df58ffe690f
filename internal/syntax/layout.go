package syntax

import (
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// Placeholders in a family's literals.
const (
	Name      = "$NAME"
	Arguments = "$ARGUMENTS"
	ID        = "$ID"
)

// A Layout is a call that is one JSON object, as the template writes it, such as
// {"name": "$NAME", "arguments": $ARGUMENTS}.
type Layout string

// Shape returns the layout as JSON in which each placeholder is a string. It is absent if the layout is no JSON.
func (l Layout) Shape() chat.Value {
	shape, _ := chat.Parse([]byte(strings.Replace(string(l), Arguments, `"`+Arguments+`"`, 1)))
	return shape
}

// Around returns the text before and after the arguments, in a call of one tool.
func (l Layout) Around(tool string) (before, after string) {
	before, after, _ = strings.Cut(string(l), Arguments)
	named := func(text string) string { return strings.ReplaceAll(text, `"`+Name+`"`, chat.String(tool).String()) }
	return named(before), named(after)
}
