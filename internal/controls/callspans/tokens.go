package callspans

import (
	"regexp"
	"slices"

	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/vocab"
)

// Tokens is a generation as both text and IDs.
type Tokens struct {
	tokens.Spelled // without the stop token, whose index is len(IDs)
	Vocab          *vocab.Vocab
	Stop           []int // the stop token, if the generation has one
}

// NewTokens splits ids into the text's tokens and the stop token.
func NewTokens(v *vocab.Vocab, ids, stopIDs []int) Tokens {
	body, stop := tokens.CutStop(ids, stopIDs)
	return Tokens{tokens.Spell(v, body), v, stop}
}

// Slice returns the IDs of a span. A token that the span cuts is spelled in bytes.
func (t Tokens) Slice(s Span) ([]int, error) {
	first, last := t.Covering(s.Start), t.Index(s.End)
	if first > last {
		return t.Vocab.SpellBytes(t.Text[s.Start:s.End])
	}
	head, err := t.Vocab.SpellBytes(t.Text[s.Start:t.Offset(first)])
	if err != nil {
		return nil, err
	}
	tail, err := t.Vocab.SpellBytes(t.Text[t.Offset(last):s.End])
	return slices.Concat(head, t.IDs[first:last], tail), err
}

// Replace puts ids in place of a span. It returns how many tokens stay as they
// are, and the rest of the new generation.
func (t Tokens) Replace(s Span, ids []int) (kept int, rest []int, err error) {
	kept = t.Index(s.Start)
	before, err := t.Slice(Span{Start: t.Offset(kept), End: s.Start})
	if err != nil {
		return 0, nil, err
	}
	after, err := t.Slice(Span{Start: s.End, End: len(t.Text)})
	return kept, slices.Concat(before, ids, after, t.Stop), err
}

// ReplaceText returns the whole generation with text, spelled in bytes, in place of a span.
func (t Tokens) ReplaceText(s Span, text string) ([]int, error) {
	ids, err := t.Vocab.SpellBytes(text)
	if err != nil {
		return nil, err
	}
	kept, rest, err := t.Replace(s, ids)
	return append(t.IDs[:kept:kept], rest...), err
}

var markerPattern = regexp.MustCompile(`<[^<>]*>?|\[/?[A-Z_]+\]|[{}]`)

// Markers returns the markup within a span, in order: tags or what the span
// holds of them, braces, and added tokens that are part of neither.
func (t Tokens) Markers(s Span) []Span {
	var markers []Span
	for _, m := range markerPattern.FindAllStringIndex(t.Text[s.Start:s.End], -1) {
		markers = append(markers, Span{Start: s.Start + m[0], End: s.Start + m[1]})
	}
	written := len(markers)
	for i := t.Index(s.Start); i < len(t.IDs) && t.Offset(i) < s.End; i++ {
		span := Span{Start: t.Offset(i), End: t.Offset(i + 1)}
		overlaps := func(m Span) bool { return m.Start < span.End && span.Start < m.End }
		token, _ := t.Vocab.Token(t.IDs[i])
		if token.Added && s.Holds(span) && !slices.ContainsFunc(markers[:written], overlaps) {
			markers = append(markers, span)
		}
	}
	slices.SortFunc(markers, func(a, b Span) int { return a.Start - b.Start })
	return markers
}
