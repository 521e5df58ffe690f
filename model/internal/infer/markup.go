package infer

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/internal/format/tokens"
)

var (
	tag  = regexp.MustCompile(`^(<[^<>\n]+>|\[[/|]?[A-Za-z_][\w ]*\|?\])`)
	word = regexp.MustCompile(`^(?s:\w+|.)`)
)

// marker returns the added token, or the <tag> or [TAG], that text starts with.
func (a *alphabet) marker(text string) string {
	if text == "" {
		return ""
	}
	if _, n := a.added(text); n > 1 {
		return text[:n]
	}
	return tag.FindString(text)
}

// pieces splits markup into markers, words and single characters, so that no cut falls inside a marker.
func (a *alphabet) pieces(text string) []string {
	var pieces []string
	for text != "" {
		piece := a.marker(text)
		if piece == "" {
			piece = word.FindString(text)
		}
		pieces = append(pieces, piece)
		text = text[len(piece):]
	}
	return pieces
}

// markers returns each marker in a text once.
func (a *alphabet) markers(text string) []string {
	return lo.Uniq(slices.DeleteFunc(a.pieces(text), func(piece string) bool { return a.marker(piece) == "" }))
}

func (a *alphabet) commonPrefix(x, y string) string {
	pieces := a.pieces(x)
	return strings.Join(pieces[:tokens.CommonPrefix(pieces, a.pieces(y))], "")
}

func (a *alphabet) commonSuffix(x, y string) string {
	pieces := a.pieces(x)
	return strings.Join(pieces[len(pieces)-tokens.CommonSuffix(pieces, a.pieces(y)):], "")
}

func trimLeft(s string) string  { return strings.TrimLeftFunc(s, unicode.IsSpace) }
func trimRight(s string) string { return strings.TrimRightFunc(s, unicode.IsSpace) }

// padded splits text into the whitespace before, the text itself, and the whitespace after.
func padded(text string) (before, core, after string) {
	rest := trimLeft(text)
	core = trimRight(rest)
	return text[:len(text)-len(rest)], core, rest[len(core):]
}

// around returns the texts before, between and after marks, which must all stand in text in that order.
func around(text string, marks ...string) ([]string, bool) {
	var parts []string
	for _, mark := range marks {
		before, after, found := strings.Cut(text, mark)
		if !found {
			return nil, false
		}
		parts = append(parts, before)
		text = after
	}
	return append(parts, text), true
}
