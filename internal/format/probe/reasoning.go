package probe

import (
	"regexp"
	"strings"
)

var (
	// Some templates never write reasoning into history, so only a marker's name shows what it opens.
	reasoningMarker = regexp.MustCompile(
		`(?i)<[^<>\s]*(think|thought|reason)[^<>\s]*>|\[[\w/|]*(think|thought|reason)[\w/|]*\]`,
	)
	opensWord     = strings.NewReplacer("START", "END", "BEGIN", "END", "start", "end", "begin", "end")
	closingMarker = regexp.MustCompile(`/|END|end`)
)

// Closer returns the marker that closes the reasoning that opener opens: </think> for
// <think>, or <|END_THINKING|> for <|START_THINKING|>. It is "" if opener is no such marker.
func Closer(opener string) string {
	if opener == "" || reasoningMarker.FindString(opener) != opener || closingMarker.MatchString(opener) {
		return ""
	}
	if closer := opensWord.Replace(opener); closer != opener {
		return closer
	}
	return opener[:1] + "/" + opener[1:]
}

// A Preamble is the reasoning markup at the end of a prompt.
type Preamble struct {
	At          int    // where it starts in the prompt
	Open, Close string // Open is "" if the prompt holds the closer alone
	Closed      bool   // the prompt closes the block, and so rules reasoning out
}

// PreambleOf finds the open or empty reasoning block in which a prompt ends.
func PreambleOf(prompt string) (Preamble, bool) {
	at, marker := finalMarker(prompt)
	if marker == "" {
		return Preamble{}, false
	}
	if closer := Closer(marker); closer != "" {
		return Preamble{At: at, Open: marker, Close: closer}, true
	}
	if from, opener := finalMarker(prompt[:at]); Closer(opener) == marker {
		return Preamble{At: from, Open: opener, Close: marker, Closed: true}, true
	}
	return Preamble{At: at, Close: marker, Closed: true}, true
}

// finalMarker returns the reasoning marker that only whitespace follows, if there is one.
func finalMarker(text string) (at int, marker string) {
	text = strings.TrimRight(text, " \n")
	at = strings.LastIndexAny(text, "<[")
	if at < 0 || reasoningMarker.FindString(text[at:]) != text[at:] {
		return 0, ""
	}
	return at, text[at:]
}
