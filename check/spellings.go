package check

import (
	"math/rand/v2"
	"slices"

	"github.com/tokenzero/tokenzero/vocab"
)

// spellings returns g with its text split in other places, and with each of its markers spelled out.
func (s *session) spellings(g *generation, random *rand.Rand) ([]spelling, error) {
	var all []spelling
	add := func(what string, marker *vocab.Token, longest func(string) int) error {
		other, err := s.respell(g, func(t vocab.Token) ([]int, error) {
			if marker == nil && t.Added || marker != nil && t.ID != marker.ID {
				return []int{t.ID}, nil
			}
			return s.spellOrdinary(t.Text, longest)
		})
		all = append(all, spelling{other, what, marker})
		return err
	}
	if err := add("the text split into bytes", nil, func(string) int { return 1 }); err != nil {
		return nil, err
	}
	for range s.effort {
		if err := add("the text split at random", nil, func(rest string) int { return 1 + random.IntN(len(rest)) }); err != nil {
			return nil, err
		}
	}
	for i, id := range g.ids[:len(g.ids)-1] {
		if marker, _ := s.vocab.Token(id); marker.Added && slices.Index(g.ids, id) == i {
			if err := add(quoted(marker.Text)+" spelled from ordinary tokens", &marker, func(rest string) int { return len(rest) }); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

// respell returns g, with the same bytes and meaning, after spell has replaced each token but the stop token.
func (s *session) respell(g *generation, spell func(vocab.Token) ([]int, error)) (*generation, error) {
	var ids []int
	last := len(g.ids) - 1
	for _, id := range g.ids[:last] {
		token, _ := s.vocab.Token(id)
		more, err := spell(token)
		if err != nil {
			return nil, skipf("%v", err)
		}
		ids = append(ids, more...)
	}
	other := g.with(append(ids, g.ids[last]))
	other.message = g.message
	return other, nil
}

// spellOrdinary spells text without added tokens. Each token is the longest that fits in as many bytes as longest says.
func (s *session) spellOrdinary(text string, longest func(rest string) int) ([]int, error) {
	var ids []int
	for text != "" {
		n := longest(text)
		for ; n > 1; n-- {
			if id, ok := s.vocab.Lookup(text[:n]); ok {
				if token, _ := s.vocab.Token(id); !token.Added {
					ids = append(ids, id)
					break
				}
			}
		}
		if n == 1 {
			single, err := s.vocab.SpellBytes(text[:1])
			if err != nil {
				return nil, err
			}
			ids = append(ids, single...)
		}
		text = text[n:]
	}
	return ids, nil
}
