// Package safetext makes model output fit to print: it cannot steer a terminal
// or flood a report.
package safetext

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Lines escapes control characters other than newline and tab, the characters
// that reorder text, and invalid bytes.
func Lines(text string) string {
	return escape(text, func(r rune) bool { return steers(r) && r != '\n' && r != '\t' })
}

// Line is [Lines] for text that must stay on one line.
func Line(text string) string { return escape(text, steers) }

// JSON escapes in JSON text what [Lines] would, without changing its value.
func JSON(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r > '~' && steers(r) { // JSON has escaped the lower controls already
			out.WriteString(`\u` + strconv.FormatInt(int64(r)|0x10000, 16)[1:])
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func steers(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func escape(text string, unsafe func(rune) bool) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		piece := text[:size]
		if unsafe(r) || r == utf8.RuneError && size == 1 {
			piece = strings.Trim(strconv.QuoteToASCII(piece), `"`)
		}
		out.WriteString(piece)
		text = text[size:]
	}
	return out.String()
}

// Head returns the first limit bytes of text, cut between characters and marked with an ellipsis.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

// Tail is [Head] for the last limit bytes.
func Tail(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	start := len(text) - limit
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return "…" + text[start:]
}

// Quoted quotes the beginning of a text for a message.
func Quoted(text string) string { return strconv.Quote(Head(text, 80)) }

// Count returns a number with its noun, such as "1 case" or "2 cases".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// WholeCharacters returns the length of text without a last character that lacks bytes.
func WholeCharacters(text string) int {
	for start := len(text) - 1; start >= max(0, len(text)-utf8.UTFMax); start-- {
		if utf8.RuneStart(text[start]) && !utf8.FullRuneInString(text[start:]) {
			return start
		}
	}
	return len(text)
}
