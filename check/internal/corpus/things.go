package corpus

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/vocab"
)

// thing is an awkward text, which goes into every place of the kinds that it fits.
type thing struct {
	name, change, text string
	fits               PlaceKind

	marker  string // that the text holds whole
	spelled bool   // the marker is written in ordinary tokens
	inBytes bool
	// before, if set, keeps the thing to places that this marker follows.
	before string
}

const anyText = InText | InValue | InPrompt

// fixedThings are awkward in any format. Released examples have most of them in a plain value too; see [awkwardStrings].
var fixedThings = []thing{
	{name: "outer-whitespace", change: "outer-whitespace", text: "  Cobh\t\n", fits: anyText},
	{name: "unicode-spaces", change: "outer-whitespace", text: "\u00a0Cobh\u2028", fits: InValue | InPrompt},
	{name: "lines", change: "lines", text: "Cobh\n\n\n    Ayr\r\nOban", fits: anyText},
	{name: "non-ascii", change: "non-ascii", text: "Côte 항구 🦭", fits: anyText | InKey},
	{name: "split-characters", change: "split-characters", text: "Côte 항구 🦭", fits: InText | InValue | InKey, inBytes: true},
	{name: "control-characters", change: "control-characters", text: "Cobh \x1b[0m\x00 Ayr", fits: anyText},
	{name: "punctuation", change: "punctuation", text: `it's "Cobh" & <b>, {{ x }}]: C:\new\`, fits: anyText},
	{name: "like-number", change: "string-like-json", text: "7041", fits: anyText | InKey},
	{name: "like-null", change: "string-like-json", text: "null", fits: InValue},
	{name: "like-python", change: "string-like-python", text: "None", fits: InValue},
	{name: "like-object", change: "string-like-json", text: `{"depth": [7041, "Cobh"]}`, fits: anyText},
	{name: "nothing", change: "empty-string", text: "", fits: anyText},

	{name: "space", change: "spaced-key", text: "home port", fits: InKey},
	{name: "signs", change: "punctuation", text: "$filter/@id", fits: InKey},
	{name: "brackets", change: "punctuation", text: "page[size]", fits: InKey},

	{name: "server-prefix", change: "awkward-name", text: "mcp__tides__get-table", fits: InName},
	{name: "dot", change: "dot", text: "tides.look_up", fits: InName},
	{name: "leading-digit", change: "awkward-name", text: "7tides", fits: InName},
	{name: "64-characters", change: "awkward-name", text: strings.Repeat("tide_", 12) + "last", fits: InName},
	{name: "markup-word", change: "markup-word", text: "functions_tool_call", fits: InName},
}

// markerThings returns each marker of the format whole, spelled from ordinary tokens, and cut short.
func (b *builder) markerThings() (things []thing) {
	var quotable, cuts []string
	names := b.markerNames()
	for i, marker := range b.Format.Markers {
		if !b.holdsStop(marker) {
			quotable = append(quotable, marker)
			whole := thing{name: names[i], change: "marker", text: AroundMarker(marker), fits: InText | InValue, marker: marker}
			if !b.holdsToken(marker, func(t vocab.Token) bool { return t.Special }) { // a model does not quote those as tokens
				things = append(things, whole)
			}
			if b.holdsToken(marker, func(vocab.Token) bool { return true }) {
				whole.name, whole.spelled = "spelled-"+names[i], true
				things = append(things, whole)
			}
		}
		if prefixes := b.prefixes(marker); len(prefixes) > 0 {
			cut := prefixes[len(prefixes)-1]
			things = append(things, thing{name: "start-of-" + names[i], change: "marker-prefix-at-end", text: "draft " + cut, fits: InText | InValue, before: marker})
			if !slices.Contains(cuts, cut) {
				cuts = append(cuts, cut)
			}
		}
	}
	if len(cuts) > 0 {
		things = append(things, thing{name: "marker-prefixes", change: "marker-prefix", text: "draft " + strings.Join(cuts, " 9 m ") + " 9 m", fits: anyText})
	}
	if len(quotable) > 0 {
		// A server that looks for the last marker of the prompt goes wrong in one order or the other.
		things = append(things, thing{name: "markers", change: "marker", text: AroundMarker(strings.Join(quotable, " or ")), fits: InPrompt})
		slices.Reverse(quotable)
		things = append(things, thing{name: "markers-reversed", change: "marker", text: AroundMarker(strings.Join(quotable, " or ")), fits: InPrompt})
	}
	return things
}

// holdsToken reports whether a marker holds an added token of some kind.
func (b *builder) holdsToken(marker string, kind func(vocab.Token) bool) bool {
	return slices.ContainsFunc(b.Model.Vocab().Added(), func(t vocab.Token) bool {
		return len(t.Text) > 2 && kind(t) && strings.TrimSpace(t.Text) != "" && strings.Contains(marker, t.Text)
	})
}
