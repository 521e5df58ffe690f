package worker

import (
	"slices"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/cgo/xgrammar"
)

const (
	maxBranches = 8  // more next bytes than this are shown as a class, not spelled out
	maxForced   = 48 // a grammar can force bytes for ever
)

// Choices is what a grammar allows after as much of some text as fits it.
type Choices struct {
	xgrammar.Probe
	Texts []string // where Next is short: each of its bytes, with the text that it forces
}

func describe(m *xgrammar.Matcher, text []byte) (Choices, error) {
	probe, err := m.Probe(text)
	if err == nil && probe.Fit < len(text) {
		// Half a character helps no reader.
		fit := probe.Fit
		for fit > 0 && !utf8.RuneStart(text[fit]) {
			fit--
		}
		probe, err = m.Probe(text[:fit])
	}
	choices := Choices{Probe: probe}
	if err != nil || len(probe.Next) > maxBranches {
		return choices, err
	}
	for _, first := range probe.Next {
		path := append(slices.Clone(text[:probe.Fit]), first)
		for len(path)-probe.Fit < maxForced {
			next, err := m.Probe(path)
			if err != nil {
				return choices, err
			}
			if next.Completed || len(next.Next) != 1 {
				break
			}
			path = append(path, next.Next[0])
		}
		choices.Texts = append(choices.Texts, string(path[probe.Fit:]))
	}
	return choices, nil
}
