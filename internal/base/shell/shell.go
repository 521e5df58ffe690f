// Package shell writes command lines for sh, in which every word stays text.
package shell

import (
	"regexp"
	"strings"

	"github.com/samber/lo"
)

var plainWord = regexp.MustCompile(`^[\w./:=,@+-]+$`)

// Word quotes text, if that is needed.
func Word(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return Quoted(text)
}

// Quoted puts text in single quotes.
func Quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Line joins the words of a command.
func Line(words []string) string {
	return strings.Join(lo.Map(words, func(word string, _ int) string { return Word(word) }), " ")
}
