// Package tokens answers questions about a list of token IDs: where two lists
// differ, where the stop token is, and which token holds a byte of the text.
package tokens

import (
	"slices"
	"sort"
	"strings"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/vocab"
)

// CommonPrefix returns how many elements a and b share at their start.
func CommonPrefix[T comparable](a, b []T) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// CommonSuffix returns how many elements a and b share at their end.
func CommonSuffix[T comparable](a, b []T) int {
	n := 0
	for n < len(a) && n < len(b) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}

// CommonEnds returns how many elements two lists share at their start, and how many more at their end.
func CommonEnds[T comparable](a, b []T) (head, tail int) {
	head = CommonPrefix(a, b)
	return head, CommonSuffix(a[head:], b[head:])
}

// CutStop returns ids without a final stop token, and that token alone, or nothing if the generation was cut off.
func CutStop(ids, stopIDs []int) (body, stop []int) {
	n := len(ids)
	if n > 0 && slices.Contains(stopIDs, ids[n-1]) {
		n--
	}
	return ids[:n:n], ids[n:]
}

// PromptTail returns the end of a prompt that a recording or a reproduction keeps: enough for any reasoning marker.
func PromptTail(ids []int) []int { return ids[max(0, len(ids)-32):] }

// Listed returns each ID with its text, as a reproduction shows them.
func Listed(v *vocab.Vocab, ids []int) (listed []finding.Token) {
	for _, id := range ids {
		listed = append(listed, finding.Token{ID: id, Text: v.Text(id)})
	}
	return listed
}

// Spelled is a list of IDs with the text that they spell.
type Spelled struct {
	IDs    []int
	Text   string
	starts []int // where each token begins, and then len(Text)
}

// Spell decodes ids and keeps the border of each token.
func Spell(v *vocab.Vocab, ids []int) Spelled {
	starts := make([]int, len(ids)+1)
	for i, id := range ids {
		starts[i+1] = starts[i] + len(v.Text(id))
	}
	return Spelled{ids, v.Decode(ids), starts}
}

// Offset returns where the token at an index begins. For len(IDs) it is the end of the text.
func (s Spelled) Offset(index int) int { return s.starts[index] }

// Index returns the token that holds the byte at an offset, or len(IDs) beyond the text.
func (s Spelled) Index(offset int) int { return max(0, sort.SearchInts(s.starts, offset+1)-1) }

// Covering returns how many tokens it takes to spell the first n bytes.
func (s Spelled) Covering(n int) int { return sort.SearchInts(s.starts, n) }

// Through returns how many tokens it takes to reach the end of the first occurrence of text, or -1.
func (s Spelled) Through(text string) int {
	at := strings.Index(s.Text, text)
	if at < 0 {
		return -1
	}
	return s.Covering(at + len(text))
}

// NamedIn reports whether a grammar may ask for particular token IDs, and not only for text.
func NamedIn(f grammar.Format) bool {
	for node := range f.All() {
		tagEdge := len(node.Get("begin").Members())+len(node.Get("end").Members()) > 0
		if tagEdge || strings.Contains(node.Type(), "token") || strings.Contains(node.Get("grammar").Text(), "Token") {
			return true
		}
	}
	return false
}
