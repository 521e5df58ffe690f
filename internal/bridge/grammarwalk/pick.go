package grammarwalk

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/internal/format/tokens"
)

// A leaning weighs a token by its first byte. Weighing tokens alike would
// drown every choice in the hundreds of ways to write whitespace.
type leaning func(first byte) int

func exploring(first byte) int {
	switch {
	case first == ',' || first == '\\': // a further key or item, or an escape
		return 16
	case first <= ' ':
		return 1
	}
	return 4
}

func closing(first byte) int {
	switch {
	case strings.IndexByte(`"}]</`, first) >= 0:
		return 200
	case first <= ' ' || first == ',':
		return 1
	}
	return 10
}

// branchOff returns the first token of a detour. It prefers branches that no earlier walk from the fork has taken.
func (w *Walker) branchOff(fork Fork, next choices, avoid string) []int {
	step := w.pick(next, func(first byte) int {
		if first <= ' ' || slices.Contains(w.taken[fork], first) {
			return exploring(first)
		}
		return 16 * exploring(first)
	}, avoid)
	if text := w.Vocab.Decode(step); text != "" {
		w.taken[fork] = append(w.taken[fork], text[tokens.CommonPrefix([]byte(text), []byte(avoid))])
	}
	return step
}

// pick returns a random token of the choices, or nothing. It is no stop token, and
// it departs from the text to avoid: its first byte is the first that differs.
func (w *Walker) pick(next choices, lean leaning, avoid string) []int {
	var byFirst [256][]int
	total := 0
	add := func(id int) {
		text := w.Vocab.Text(id)
		n := tokens.CommonPrefix([]byte(text), []byte(avoid))
		if n == len(text) || slices.Contains(w.Cursor.stops, id) {
			return
		}
		if byFirst[text[n]] == nil {
			total += lean(text[n])
		}
		byFirst[text[n]] = append(byFirst[text[n]], id)
	}
	for _, id := range next.drawn {
		add(id)
	}
	if !next.free {
		for id := range next.mask.All() {
			add(id)
		}
	}
	if total == 0 {
		return nil
	}
	n := w.Random.IntN(total)
	for first, ids := range byFirst {
		if ids == nil {
			continue
		}
		n -= lean(byte(first))
		if n < 0 {
			return []int{ids[w.Random.IntN(len(ids))]}
		}
	}
	return nil
}
