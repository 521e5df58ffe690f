package syntax

import (
	"regexp"
	"slices"
	"strings"
)

// Markup returns every line of the format's literals that holds a marker, once.
func (f Format) Markup() []string {
	r, c := f.Reasoning, f.Calls
	literals := slices.Concat([]string{r.Open, r.Close, c.Trigger, c.Open, c.NameEnd, c.Close, c.StringQuote}, r.EndsAt,
		f.Framing, []string{f.Content.Open, f.Content.Close})
	if s := c.Section; s != nil && c.Open == "" { // a list's brackets are no markers
		literals = append(literals, strings.TrimRight(s.Open, "[ \n"), strings.TrimLeft(s.Close, "] \n"))
	} else if s != nil {
		literals = append(literals, s.Open, s.Close)
	}
	if p := c.Pairs; p != nil {
		literals = append(literals, p.KeyOpen, p.TypeOpen, p.ValueOpen, p.ValueClose, p.RawOpen, p.RawClose)
	}
	if e := c.Elements; e != nil {
		literals = append(literals, e.Open, e.Close)
	}
	if ch := f.Channels; ch != nil {
		literals = slices.Concat(literals, []string{ch.Start, ch.BodyOpen}, ch.BodyOpens, ch.Ends, ch.HeaderStarts)
	}
	var markup []string
	for line := range strings.SplitSeq(placeholdersAsBreaks.Replace(strings.Join(literals, "\n")), "\n") {
		if isMarker(line) && !slices.Contains(markup, line) {
			markup = append(markup, line)
		}
	}
	return markup
}

var placeholdersAsBreaks = strings.NewReplacer(ID, "\n", Key, "\n", Type, "\n")

// isMarker tells <think>, [TOOL_CALLS] and >>> from punctuation, and from pieces of JSON or of an attribute such as "
// type=".
func isMarker(line string) bool {
	return strings.Contains(line, "<") || !strings.ContainsAny(line, `"=`) && len(strings.Trim(line, "[]{}(),;` ")) > 2
}

var wholeTag = regexp.MustCompile(`<[^<>\s]+>`)

// HoldsMarker reports whether text, the beginning of some markup, already holds what no content would.
func (f Format) HoldsMarker(text string) bool {
	holdsOther := func(marker string) bool { return !strings.Contains(marker, "<") && strings.Contains(text, marker) }
	return wholeTag.MatchString(text) || f.Stem != "" && strings.Contains(text, f.Stem) ||
		text != "" && slices.ContainsFunc(f.Markup(), holdsOther)
}
