package callspans

import (
	"regexp"
	"slices"
	"sort"

	"github.com/tokenzero/tokenzero/internal/tokens"
	"github.com/tokenzero/tokenzero/vocab"
)

// Span is the bytes of a completion from Start up to End.
type Span struct{ Start, End int }

// Holds reports whether inner lies within s.
func (s Span) Holds(inner Span) bool { return s.Start <= inner.Start && inner.End <= s.End }

// Tokens is a generation as both text and IDs.
type Tokens struct {
	Vocab *vocab.Vocab
	Text  string // without the stop token
	Body  []int  // the IDs of Text
	Stop  []int  // the stop token, if the generation has one

	starts []int // where each token of Body begins, and then len(Text)
}

// NewTokens splits ids into the text's tokens and the stop token.
func NewTokens(v *vocab.Vocab, ids, stopIDs []int) Tokens {
	body, stop := tokens.CutStop(ids, stopIDs)
	t := Tokens{Vocab: v, Text: v.Decode(body), Body: body, Stop: stop, starts: make([]int, len(body)+1)}
	for i, id := range t.Body {
		t.starts[i+1] = t.starts[i] + len(v.Text(id))
	}
	return t
}

// Offset returns where the token at an index begins. The stop token begins at the end of the text.
func (t Tokens) Offset(index int) int { return t.starts[index] }

// Index returns the token that holds a byte. Beyond the text it is the stop token's.
func (t Tokens) Index(offset int) int { return max(0, sort.SearchInts(t.starts, offset+1)-1) }

// Slice returns the IDs of a span. A token that the span cuts is spelled in bytes.
func (t Tokens) Slice(s Span) ([]int, error) {
	first, last := sort.SearchInts(t.starts, s.Start), t.Index(s.End)
	if first > last {
		return t.Vocab.SpellBytes(t.Text[s.Start:s.End])
	}
	head, err := t.Vocab.SpellBytes(t.Text[s.Start:t.starts[first]])
	if err != nil {
		return nil, err
	}
	tail, err := t.Vocab.SpellBytes(t.Text[t.starts[last]:s.End])
	return slices.Concat(head, t.Body[first:last], tail), err
}

// Replace puts ids in place of a span. It returns how many tokens stay as they
// are, and the rest of the new generation.
func (t Tokens) Replace(s Span, ids []int) (kept int, rest []int, err error) {
	kept = t.Index(s.Start)
	before, err := t.Slice(Span{t.starts[kept], s.Start})
	if err != nil {
		return 0, nil, err
	}
	after, err := t.Slice(Span{s.End, len(t.Text)})
	return kept, slices.Concat(before, ids, after, t.Stop), err
}

// ReplaceText returns the whole generation with text, spelled in bytes, in place of a span.
func (t Tokens) ReplaceText(s Span, text string) ([]int, error) {
	ids, err := t.Vocab.SpellBytes(text)
	if err != nil {
		return nil, err
	}
	kept, rest, err := t.Replace(s, ids)
	return append(t.Body[:kept:kept], rest...), err
}

var markerPattern = regexp.MustCompile(`<[^<>]*>?|[{}]`)

// Markers returns the markup within a span, in order: tags or what the span
// holds of them, braces, and added tokens that are part of neither.
func (t Tokens) Markers(s Span) []Span {
	var markers []Span
	for _, m := range markerPattern.FindAllStringIndex(t.Text[s.Start:s.End], -1) {
		markers = append(markers, Span{s.Start + m[0], s.Start + m[1]})
	}
	written := len(markers)
	for i := t.Index(s.Start); i < len(t.Body) && t.starts[i] < s.End; i++ {
		span := Span{t.starts[i], t.starts[i+1]}
		overlaps := func(m Span) bool { return m.Start < span.End && span.Start < m.End }
		if token, _ := t.Vocab.Token(t.Body[i]); token.Added && s.Holds(span) && !slices.ContainsFunc(markers[:written], overlaps) {
			markers = append(markers, span)
		}
	}
	slices.SortFunc(markers, func(a, b Span) int { return a.Start - b.Start })
	return markers
}
