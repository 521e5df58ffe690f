package corpus

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// PlaceKind says where in a request or an answer an awkward text stands. It is a set of bits.
type PlaceKind uint

// The kinds of place.
const (
	InText   PlaceKind = 1 << iota // reasoning or content
	InValue                        // a string among a call's arguments
	InKey                          // a key of the arguments
	InName                         // a tool's name
	InPrompt                       // anywhere in the request
)

// place is a spot in a request or an answer that takes a text.
type place struct {
	name    string
	kind    PlaceKind
	base    *Example
	simpler string // the place where the same text is less of a strain, if there is one
	put     func(e *Example, text string)
}

// plainText fills a place in the example that all others of that place vary.
const plainText = "Kinsale"

// addPlaces puts every thing in every place that it fits. The examples are named auto/PLACE-holds-THING.
func (b *builder) addPlaces() {
	things := slices.Concat(fixedThings, b.markerThings())
	released := slices.Clone(b.Examples)
	made := map[[2]string]*Example{}
	for _, p := range slices.Concat(b.answerPlaces(), b.promptPlaces()) {
		plain := b.add(p.base.vary("auto/"+p.name+"-holds-plain-text", p.name, func(e *Example) {
			e.Place, e.Text, e.VariesValue = p.kind, plainText, true
			p.put(e, plainText)
		}))
		structural := b.structuralMarkers(plain)
		latest := map[string]*Example{} // of each change
		for _, t := range things {
			if t.fits&p.kind == 0 || t.before != "" && !slices.Contains(structural, t.before) || p.kind == InText && slices.Contains(structural, t.marker) {
				continue
			}
			e := b.add(plain.vary("auto/"+p.name+"-holds-"+t.name, t.change+"-in-"+p.name, func(e *Example) {
				e.Text, e.Marker, e.Spelled, e.InBytes = t.text, t.marker, t.spelled, t.inBytes
				e.Repeats = made[[2]string{p.simpler, t.name}] != nil
				p.put(e, t.text)
			}))
			// One fault is reported once: on a released example, in a simpler place, or on the first thing of its sort.
			for _, r := range released {
				if r.group() == "auto" && (r.Change == t.change && p.kind != InPrompt || t.marker != "" && r.Marker == t.marker && p.kind == InValue) {
					e.also(r)
				}
			}
			for _, simpler := range []*Example{made[[2]string{p.simpler, t.name}], latest[t.change]} {
				if simpler != nil {
					e.also(simpler)
				}
			}
			made[[2]string{p.name, t.name}], latest[t.change] = e, e
		}
	}
}

// answerPlaces are the places in what the model writes.
func (b *builder) answerPlaces() []place {
	oneCall := b.loosely("auto/one-call")
	say := func(e *Example, text string) { e.Message.Content = &text }
	call := func(parameters string, arguments func(text string) chat.Value) func(*Example, string) {
		return func(e *Example, text string) {
			e.Request.Tools = []chat.Tool{b.looseTool("tide", parameters)}
			e.Message = Calling(chat.ToolCall{Name: "tide", Arguments: arguments(text).Spaced()})
		}
	}
	port := func(v chat.Value) chat.Value { return chat.Object().With("port", v) }
	// One schema declares every key, so that one grammar serves all of them.
	keys := chat.Object().With(plainText, chat.MustParse(`{"type":"integer"}`))
	for _, t := range fixedThings {
		if t.fits&InKey != 0 {
			keys = keys.With(t.text, keys.Get(plainText))
		}
	}
	keyed := func(key string) chat.Value { return chat.Object().With(key, chat.Int(2)) }
	return []place{
		{"answer", InText, b.loosely("auto/answer"), "", say},
		{"text-after-reasoning", InText, b.loosely("auto/reasoning-and-answer"), "answer", say},
		{"text-before-call", InText, b.loosely("auto/content"), "answer", say},
		{"text-after-call", InText, b.Named("auto/text-after-call"), "text-before-call", say},
		{"reasoning", InText, b.loosely("auto/reasoning"), "", func(e *Example, text string) { e.Message.Reasoning = &text }},
		{"first-value", InValue, b.loosely("auto/two-keys"), "", call(`{"type":"object","properties":{"port":{"type":"string"},"week":{"type":"integer"}}}`,
			func(text string) chat.Value { return port(chat.String(text)).With("week", chat.Int(2)) })},
		{"nested-value", InValue, b.loosely("auto/nested"), "first-value",
			call(ObjectOf(`{"type":"object","properties":{"names":{"type":"array","items":{"type":"string"}}}}`), func(text string) chat.Value {
				return port(chat.Object().With("names", chat.Array(chat.String(text), chat.String("Brest"))))
			})},
		{"later-call", InValue, b.loosely("auto/two-calls"), "first-value", func(e *Example, text string) {
			e.Message = Calling(TideCall(Value), TideCall(text))
		}},
		{"key", InKey, oneCall, "", call(`{"type":"object","properties":`+keys.String()+`}`, keyed)},
		{"map-key", InKey, b.loosely("auto/object"), "key", call(ObjectOf(`{"type":"object","additionalProperties":{"type":"integer"}}`),
			func(text string) chat.Value { return port(keyed(text)) })},
		{"name", InName, oneCall, "", func(e *Example, text string) {
			e.Request.Tools = []chat.Tool{b.looseTool(text, ObjectOf(`{"type":"string"}`))}
			e.Message = Calling(chat.ToolCall{Name: text, Arguments: TideCall(Value).Arguments})
		}},
	}
}

// structuralMarkers returns the markers that mean something at a place: the one that the template writes next,
// and in reasoning or content any that may start a call there. Such a marker cannot be quoted in free text.
func (b *builder) structuralMarkers(plain *Example) []string {
	if plain.Place&(InText|InValue) == 0 {
		return nil
	}
	_, markup, _ := strings.Cut(b.written(plain), plainText)
	markup, _, _ = strings.Cut(markup, "tide")
	opening, restOfCall, _ := strings.Cut(b.written(b.Named("auto/one-call")), "tide")
	if plain.Place == InText && b.Format.Closer == "" && strings.Contains(b.written(b.Named("auto/reasoning")), Reasoning) {
		return b.Format.Markers // the turn is a series of messages, and any marker may end one
	}
	markers := slices.DeleteFunc(slices.Clone(b.Format.Markers), func(m string) bool {
		// Before any reasoning, a marker of reasoning may start it, or show that it was under way.
		opens := strings.Contains(opening, m) || plain.Message.Reasoning == nil && !strings.Contains(restOfCall, m)
		return !strings.Contains(markup, m) && (plain.Place != InText || !opens)
	})
	if plain.Place == InValue && len(markers) > 1 {
		return []string{slices.MinFunc(markers, func(m, n string) int { return strings.Index(markup, m) - strings.Index(markup, n) })}
	}
	return markers
}

// written returns the template's text for an example, or "" if it has none.
func (b *builder) written(e *Example) string {
	message := b.WithCallIDs(e.Request.Messages, e.Message)
	if message.Reasoning == nil && b.Format.AlwaysReasons {
		message.Reasoning = new(Reasoning)
	}
	completion, _ := b.Model.Completion(e.Request, message) // the example's own cases report the error
	return completion.Text
}
