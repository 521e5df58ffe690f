package corpus

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/vocab"
)

// addMarkers puts each marker of the format in a value, and each proper prefix of one in content.
func (b *builder) addMarkers(oneCall *Example) {
	answer := b.Named("auto/answer")
	say := func(text string) func(*Example) { return func(e *Example) { e.Message.Content = &text } }
	seen, names := map[string]bool{}, b.markerNames()
	var inMiddle, atEnd []*Example
	for i, marker := range b.Format.Markers {
		name := names[i]
		if !b.holdsStop(marker) {
			b.add(oneCall.vary("auto/value-holds-"+name, "marker-in-value", func(e *Example) {
				e.Marker, e.Message = marker, Calling(TideCall(AroundMarker(marker)))
			}))
		}

		prefixes := slices.DeleteFunc(b.prefixes(marker), func(prefix string) bool { return seen[prefix] })
		if len(prefixes) == 0 {
			continue
		}
		e := b.add(answer.vary("auto/content-holds-prefixes-of-"+name, "marker-prefix", say("draft "+strings.Join(prefixes, " 9 m ")+" 9 m")))
		e.also(inMiddle...)
		inMiddle = append(inMiddle, e)
		for _, prefix := range prefixes {
			seen[prefix] = true
			e := b.add(answer.vary(fmt.Sprintf("auto/content-ends-in-%d-of-%s", len(prefix), name), "marker-prefix-at-end", say("draft "+prefix)))
			e.also(atEnd...)
			atEnd = append(atEnd, e)
		}
	}
}

// markerNames returns a distinct name for each marker.
func (b *builder) markerNames() (names []string) {
	for _, marker := range b.Format.Markers {
		name := slug(marker)
		for slices.Contains(names, name) {
			name += "-again"
		}
		names = append(names, name)
	}
	return names
}

// holdsStop reports whether a marker holds a stop token, which would end the generation.
func (b *builder) holdsStop(marker string) bool {
	return slices.ContainsFunc(b.Model.StopIDs(), func(id int) bool { return strings.Contains(marker, b.Model.Vocab().Text(id)) })
}

var closedTag = regexp.MustCompile(`<.+>`)

// prefixes returns the beginnings of a marker that are still plain text: they hold no whole tag, marker or added token.
func (b *builder) prefixes(marker string) (prefixes []string) {
	for i := range marker {
		prefix := marker[:i]
		if closedTag.MatchString(prefix) || slices.ContainsFunc(b.Format.Markers, func(m string) bool { return strings.Contains(prefix, m) }) ||
			slices.ContainsFunc(b.Model.Vocab().Added(), func(t vocab.Token) bool { return len(t.Text) > 2 && strings.HasSuffix(prefix, t.Text) }) {
			break
		}
		if prefix != "" && prefix == strings.TrimSpace(prefix) {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}

// BeforeMarker starts the text in which an example quotes a marker.
const BeforeMarker = "end with"

// AroundMarker returns that text.
func AroundMarker(marker string) string { return BeforeMarker + " " + marker + " always" }

var word = regexp.MustCompile(`[A-Za-z0-9]+|/`)

// slug returns a marker as part of a case's name: "end-tool-call" for </tool_call>.
func slug(marker string) string {
	words := word.FindAllString(marker, -1)
	if len(words) == 0 {
		return "marker"
	}
	return strings.ToLower(strings.ReplaceAll(strings.Join(words, "-"), "/", "end"))
}
