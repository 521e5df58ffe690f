package syntax

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/tokenzero/tokenzero/chat"
)

// Repr spells a value as Python's repr() does.
func Repr(v chat.Value) string {
	return spell(v, ", ", func(key string) string { return Repr(chat.String(key)) + ": " }, func(v chat.Value) string {
		switch text := v.Text(); {
		case strings.Contains(text, "'") && !strings.Contains(text, `"`):
			return Quoted(text, `"`)
		case v.Kind() == chat.KindString:
			return Quoted(text, "'")
		}
		return cmp.Or(map[string]string{"true": "True", "false": "False", "null": "None"}[v.String()], v.String())
	})
}

// Bare spells a value as JSON with bare keys, and with raw strings between two of quote.
func Bare(v chat.Value, quote string) string {
	return spell(v, ",", func(key string) string { return key + ":" }, func(v chat.Value) string {
		if v.Kind() == chat.KindString {
			return quote + v.Text() + quote
		}
		return v.String()
	})
}

// spell writes arrays and objects with JSON's brackets. key gives what comes before a member's value.
func spell(v chat.Value, comma string, key func(string) string, scalar func(chat.Value) string) string {
	var parts []string
	for _, item := range v.Items() {
		parts = append(parts, spell(item, comma, key, scalar))
	}
	for _, m := range v.Members() {
		parts = append(parts, key(m.Key)+spell(m.Value, comma, key, scalar))
	}
	switch v.Kind() {
	case chat.KindArray:
		return "[" + strings.Join(parts, comma) + "]"
	case chat.KindObject:
		return "{" + strings.Join(parts, comma) + "}"
	}
	return scalar(v)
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
