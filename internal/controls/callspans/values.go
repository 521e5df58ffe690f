package callspans

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// withQuotes widens a value to take in the quotes of a keyword argument, as in port='Cork'.
func withQuotes(text string, value Span) Span {
	if byteIn(text, value.Start-2, "=") && byteIn(text, value.Start-1, `'"`) && byteIn(text, value.End, text[value.Start-1:value.Start]) {
		return Span{value.Start - 1, value.End + 1}
	}
	return value
}

// quotesEveryValue reports whether written is the known arguments with each value as a string.
func quotesEveryValue(written, known chat.Value) bool {
	return slices.EqualFunc(written.Members(), known.Members(), func(w, k chat.Member) bool {
		return w.Key == k.Key && w.Value.Kind() == chat.KindString
	}) && !known.IsZero()
}

var elementTag = regexp.MustCompile(`</?\w[^<>]*>`)

// elementsAt returns the span of an array or an object that is written as nested elements from an offset.
func elementsAt(text string, from int, value chat.Value) (Span, bool) {
	tags := elementTag.FindAllStringIndex(text[from:], -1)
	if len(value.Items())+len(value.Members()) == 0 || len(tags) == 0 || text[from+tags[0][0]+1] == '/' {
		return Span{}, false
	}
	prefix := text[from : from+tags[0][0]] // what the format puts before every tag
	depth := 0
	for _, tag := range tags {
		if text[from+tag[0]+1] != '/' {
			depth++
		} else if depth--; depth < 0 {
			inner, ok := strings.CutSuffix(text[from:from+tag[0]], prefix)
			return Span{from, from + len(inner)}, ok
		}
	}
	return Span{}, false
}
