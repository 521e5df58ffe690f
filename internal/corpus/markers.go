package corpus

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/vocab"
)

// markerFillings returns each marker of the format whole, spelled from ordinary tokens, and cut short.
func (b *builder) markerFillings() (fillings []filling) {
	add := func(name, trigger, text string, fits Place) *filling {
		fillings = append(fillings, filling{awkward: awkward{0, name, trigger, text, fits}})
		return &fillings[len(fillings)-1]
	}
	var quotable, cuts []string
	for i, name := range b.markerNames() {
		marker := b.Markup.Markers[i]
		if !b.holdsStop(marker) {
			quotable = append(quotable, marker)
			fits := anyString | InText
			if b.holdsToken(marker, func(t vocab.Token) bool { return t.Special }) {
				fits = InArgument // a model seldom quotes those as tokens
			}
			add(name, "marker", AroundMarker(marker), fits).marker = marker
			if b.holdsToken(marker, func(vocab.Token) bool { return true }) {
				spelled := add("spelled-"+name, "marker", AroundMarker(marker), InValue|InText)
				spelled.marker, spelled.spelled = marker, true
			}
		}
		if prefixes := b.prefixes(marker); len(prefixes) > 0 {
			cut := prefixes[len(prefixes)-1]
			add("start-of-"+name, "marker-prefix-at-end", "draft "+cut, InValue|InText).before = marker
			cuts = append(cuts, cut)
		}
	}
	if len(cuts) > 0 {
		add("marker-prefixes", "marker-prefix", amongWords(lo.Uniq(cuts)), InValue|InText|InPrompt)
	}
	if len(quotable) > 0 {
		// A server that looks for the last marker of the prompt goes wrong in one order or the other.
		add("markers", "marker", AroundMarker(strings.Join(quotable, " or ")), InPrompt)
		slices.Reverse(quotable)
		add("markers-reversed", "marker", AroundMarker(strings.Join(quotable, " or ")), InPrompt)
	}
	return fillings
}

func amongWords(prefixes []string) string { return "draft " + strings.Join(prefixes, " 9 m ") + " 9 m" }

// addMarkerPrefixes puts every proper prefix of every marker into an answer, where a parser holds it back.
func (b *builder) addMarkerPrefixes() {
	add := func(name, trigger, text string) {
		b.repeat(b.addAfterItsLike(vary(b.Basic(Auto, Says), Text, row{Default, name, trigger, ""}, func(e *Example) {
			e.Place, e.Message.Content, e.Kind = InText, &text, "answer "+trigger
		})))
	}
	seen := map[string]bool{}
	for i, name := range b.markerNames() {
		prefixes := slices.DeleteFunc(b.prefixes(b.Markup.Markers[i]), func(prefix string) bool { return seen[prefix] })
		if len(prefixes) > 0 {
			add("content-holds-prefixes-of-"+name, "marker-prefix", amongWords(prefixes))
		}
		for _, prefix := range prefixes {
			seen[prefix] = true
			add(fmt.Sprintf("content-ends-in-%d-of-%s", len(prefix), name), "marker-prefix-at-end", "draft "+prefix)
		}
	}
}

// structuralMarkers returns the markers that mean something at a spot: the one that the template writes next,
// and in reasoning or content any that may start a call there. Such a marker cannot be quoted in free text.
func (b *builder) structuralMarkers(plain *Example) []string {
	if plain.Place&(InText|InValue) == 0 {
		return nil
	}
	_, markup, _ := strings.Cut(b.written(plain), plainText)
	markup, _, _ = strings.Cut(markup, "tide")
	opening, restOfCall, _ := strings.Cut(b.written(b.Basic(Auto, Calls)), "tide")
	if plain.Place == InText && b.Markup.Closer == "" &&
		strings.Contains(b.written(b.Basic(Auto, Thinks|Calls)), Reasoning) {
		return b.Markup.Markers // the turn is a series of messages, and any marker may end one
	}
	markers := slices.DeleteFunc(slices.Clone(b.Markup.Markers), func(m string) bool {
		// Before any reasoning, a marker of reasoning may start it, or show that it was under way.
		opens := strings.Contains(opening, m) || plain.Message.Reasoning == nil && !strings.Contains(restOfCall, m)
		return !strings.Contains(markup, m) && (plain.Place != InText || !opens)
	})
	if plain.Place == InValue && len(markers) > 1 {
		sooner := func(m, n string) int { return strings.Index(markup, m) - strings.Index(markup, n) }
		return []string{slices.MinFunc(markers, sooner)}
	}
	return markers
}

// written returns the template's text for an example, or "" if it has none.
func (b *builder) written(e *Example) string {
	message := b.WithCallIDs(e.Request.Messages, e.Message)
	if message.Reasoning == nil && b.Markup.AlwaysReasons {
		message.Reasoning = new(Reasoning)
	}
	completion, _ := b.Model.Completion(e.Request, message) // the example's own cases report the error
	return completion.Text
}

// holdsToken reports whether a marker holds an added token of some kind.
func (b *builder) holdsToken(marker string, kind func(vocab.Token) bool) bool {
	return slices.ContainsFunc(b.Model.Vocab().Added(), func(t vocab.Token) bool {
		return len(t.Text) > 2 && kind(t) && strings.TrimSpace(t.Text) != "" && strings.Contains(marker, t.Text)
	})
}

// markerNames returns a distinct name for each marker.
func (b *builder) markerNames() (names []string) {
	for _, marker := range b.Markup.Markers {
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
	return slices.ContainsFunc(b.Model.StopIDs(), func(id int) bool {
		return strings.Contains(marker, b.Model.Vocab().Text(id))
	})
}

var closedTag = regexp.MustCompile(`<.+>`)

// prefixes returns the beginnings of a marker that are still plain text: they hold no whole tag, marker or added token.
func (b *builder) prefixes(marker string) (prefixes []string) {
	for i := range marker {
		prefix := marker[:i]
		holdsMarker := slices.ContainsFunc(b.Markup.Markers, func(m string) bool { return strings.Contains(prefix, m) })
		endsInToken := slices.ContainsFunc(b.Model.Vocab().Added(), func(t vocab.Token) bool {
			return len(t.Text) > 2 && strings.HasSuffix(prefix, t.Text)
		})
		if holdsMarker || endsInToken || closedTag.MatchString(prefix) {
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
