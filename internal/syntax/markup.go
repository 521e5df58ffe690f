package syntax

import (
	"regexp"
	"slices"
	"strings"
)

// Frames returns all the markup around content that carries no text.
func (f Format) Frames() []string {
	if f.Content == (Content{}) {
		return f.Framing
	}
	return append([]string{f.Content.Open, f.Content.Close}, f.Framing...)
}

// Markup returns every line of the format's literals that holds a tag, once.
func (f Format) Markup() []string {
	r, c := f.Reasoning, f.Calls
	literals := slices.Concat([]string{r.Open, r.Close, c.Trigger, c.Open, c.NameEnd, c.Close, c.StringQuote}, r.EndsAt, f.Frames())
	if s := c.Section; s != nil {
		literals = append(literals, s.Open, s.Close)
	}
	if p := c.Pairs; p != nil {
		literals = append(literals, p.KeyOpen, p.TypeOpen, p.ValueOpen, p.ValueClose, p.RawOpen, p.RawClose)
	}
	if ch := f.Channels; ch != nil {
		literals = slices.Concat(literals, []string{ch.Start, ch.BodyOpen}, ch.Ends, ch.HeaderStarts)
	}
	var markup []string
	for line := range strings.SplitSeq(strings.Join(literals, "\n"), "\n") {
		if strings.Contains(line, "<") && !slices.Contains(markup, line) {
			markup = append(markup, line)
		}
	}
	return markup
}

var wholeTag = regexp.MustCompile(`<[^<>\s]+>`)

// HoldsMarker reports whether text, the beginning of some markup, already holds what no content would.
func (f Format) HoldsMarker(text string) bool {
	return wholeTag.MatchString(text) || f.Stem != "" && strings.Contains(text, f.Stem)
}
