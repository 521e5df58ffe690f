package syntax

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/tokenzero/tokenzero/chat"
)

// Repr spells a value as Python's repr() does.
func Repr(v chat.Value) string {
	var parts []string
	for _, item := range v.Items() {
		parts = append(parts, Repr(item))
	}
	for _, m := range v.Members() {
		parts = append(parts, Repr(chat.String(m.Key))+": "+Repr(m.Value))
	}
	switch v.Kind() {
	case chat.KindArray:
		return "[" + strings.Join(parts, ", ") + "]"
	case chat.KindObject:
		return "{" + strings.Join(parts, ", ") + "}"
	case chat.KindString:
		if strings.Contains(v.Text(), "'") && !strings.Contains(v.Text(), `"`) {
			return Quoted(v.Text(), `"`)
		}
		return Quoted(v.Text(), "'")
	case chat.KindNumber:
		return v.String()
	}
	return map[string]string{"true": "True", "false": "False", "null": "None"}[v.String()]
}

// Quoted spells a Python string between two of quote.
func Quoted(text, quote string) string {
	var out strings.Builder
	for _, r := range text {
		switch i := strings.IndexRune("\n\r\t\\"+quote, r); {
		case i >= 0:
			out.WriteString(`\` + (`nrt\` + quote)[i:i+1])
		case unicode.IsPrint(r):
			out.WriteRune(r)
		case r < 0x100:
			fmt.Fprintf(&out, `\x%02x`, r)
		case r < 0x10000:
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			fmt.Fprintf(&out, `\U%08x`, r)
		}
	}
	return quote + out.String() + quote
}
