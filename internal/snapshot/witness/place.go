package witness

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/internal/bridge/grammarwalk"
)

// stop stands for the stop token among bytes. No grammar's text has this byte, which is not UTF-8.
const stop = 0xff

// tried are the bytes that a search asks about: printable ASCII, some whitespace, the first bytes of other characters,
// and the stop token. Inside such a character, it asks about all bytes.
var tried = append(lo.RangeFrom[byte](' ', '~'-' '+1), '\n', '\t', 0xc3, 0xe2, 0xef, stop)

// place is a beginning of an output, with a guess at the grammar's state there.
type place struct {
	ids     []int
	allowed string // the bytes that may follow
	trail
}

// trail is what is kept of the markup so far. Two places with the same trail and allowed bytes count as one.
type trail struct {
	head  string    // the first words, which name the tool
	words [2]string // the last two, which are mostly keys
	word  string    // the letters since then
	signs string    // the last few other bytes since then
	depth int       // of brackets
}

const (
	headBytes = 48
	signsKept = 3
	deepest   = 6
	letters   = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
)

func isLetter(b byte) bool { return strings.IndexByte(letters, b) >= 0 || b >= utf8.RuneSelf }

// isFree reports whether any text may follow.
func isFree(allowed string) bool {
	return strings.Trim(grammarwalk.FreeText, allowed) == ""
}

// isClass reports whether the letters that may follow are a class, such as hex digits, and no choice of names.
func isClass(allowed string) bool {
	has := func(run string) bool { return strings.Contains(allowed, run) }
	return has("abcdef") && (has("0123456789") || has("uvwxyz")) || has("ABCDEFGHIJKLMNOPQRSTUVWXYZ")
}

// after returns the trail once markup has followed.
func (c trail) after(markup string) trail {
	for _, b := range []byte(markup) {
		if isLetter(b) {
			c.word += string([]byte{b})
			continue
		}
		if len(c.word) > 1 && !slices.Contains([]string{"true", "false", "null"}, c.word) {
			if len(c.head) < headBytes && c.depth <= 1 && strings.Count(c.head, " ") < 4 {
				c.head += c.word + " "
			}
			c.words, c.signs = [2]string{c.words[1], c.word}, ""
		}
		c.word = ""
		c.depth += strings.Count("{[", string(b)) - strings.Count("}]", string(b))
		if b > ' ' && (b < '0' || b > '9') {
			c.signs = (c.signs + string(b))[max(0, len(c.signs)+1-signsKept):]
		}
	}
	return c
}
