package parser

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/vocab"
)

// input turns tokens or text into whole characters, and holds back what may be the final stop token.
type input struct {
	vocab   *vocab.Vocab
	stopIDs []int

	held    string // a stop token, or text that may grow into one
	stopped bool   // held is a whole stop token
	partial string // the first bytes of a character

	passed     int // bytes handed on
	fed        int // tokens handed on
	boundaries []boundary
}

// boundary says that the first tokens tokens are the first offset bytes.
type boundary struct{ offset, tokens int }

func (in *input) tokens(ids []int) string {
	var out string
	var joined strings.Builder
	pass := func(text string) {
		text = in.characters(text)
		if out == "" { // one token at a time is the usual case, and needs no copy
			out = text
		} else {
			if joined.Len() == 0 {
				joined.WriteString(out)
			}
			joined.WriteString(text)
		}
		in.fed++
		if in.partial == "" {
			in.boundaries = append(in.boundaries, boundary{in.passed, in.fed})
		}
	}
	for _, id := range ids {
		if in.held != "" {
			pass(in.held)
		}
		in.held, in.stopped = "", slices.Contains(in.stopIDs, id)
		if in.stopped {
			in.held = in.vocab.Text(id)
		} else {
			pass(in.vocab.Text(id))
		}
	}
	return cmp.Or(joined.String(), out)
}

func (in *input) text(text string) string {
	text = in.held + text
	keep := 0
	in.stopped = false
	for _, id := range in.stopIDs {
		stop := in.vocab.Text(id)
		for n := min(len(stop), len(text)); n > keep; n-- {
			if strings.HasSuffix(text, stop[:n]) {
				keep, in.stopped = n, n == len(stop)
			}
		}
	}
	in.held = text[len(text)-keep:]
	return in.characters(text[:len(text)-keep])
}

func (in *input) finish() (rest string, stopped bool) {
	if !in.stopped {
		rest = in.characters(in.held)
	}
	return rest, in.stopped
}

// characters returns the whole characters so far. Each ill-formed run of bytes
// that could have begun one character becomes one U+FFFD, as in Python and Rust.
func (in *input) characters(text string) string {
	text, in.partial = in.partial+text, ""
	if !utf8.ValidString(text) {
		var valid strings.Builder
		for text != "" {
			if !utf8.FullRuneInString(text) {
				in.partial = text
				break
			}
			r, size := utf8.DecodeRuneInString(text)
			for r == utf8.RuneError && size < len(text) && !utf8.FullRuneInString(text[:size+1]) {
				size++
			}
			valid.WriteRune(r)
			text = text[size:]
		}
		text = valid.String()
	}
	in.passed += len(text)
	return text
}

// tokenRange returns the tokens that spell exactly the bytes from up to to, or zeros.
func (in *input) tokenRange(from, to int) (first, end int) {
	find := func(offset int) (int, bool) {
		byOffset := func(b boundary, offset int) int { return b.offset - offset }
		i, found := slices.BinarySearchFunc(in.boundaries, offset, byOffset)
		if !found {
			return 0, offset == 0
		}
		return in.boundaries[i].tokens, true
	}
	first, startsOnToken := find(from)
	end, endsOnToken := find(to)
	if from == to || !startsOnToken || !endsOnToken {
		return 0, 0
	}
	return first, end
}
