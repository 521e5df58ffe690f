package corpus

import (
	"slices"

	"github.com/tokenzero/tokenzero/chat"
)

// spot is a point in a request or an answer that takes a text.
type spot struct {
	name    string
	place   Place
	base    *Example
	simpler *spot // where the same text is less of a strain, if anywhere
	put     func(e *Example, text string)
	only    string // the one text that it takes, if it is not all

	holding map[string]*Example // by the text's name
	latest  map[string]*Example // by the text's trigger
}

// filling is an awkward text, with how it is written.
type filling struct {
	awkward
	marker  string // that the text holds whole
	spelled bool   // the marker is written in ordinary tokens
	inBytes bool
	before  string // if set, the text goes only where this marker follows
}

// plainText fills a spot in the example that all others of that spot vary.
const plainText = "Kinsale"

// addTexts puts every awkward text into every spot that it fits.
func (b *builder) addTexts() {
	var fillings []filling
	for _, text := range awkwardTexts {
		fillings = append(fillings, filling{awkward: text})
	}
	fillings = append(fillings, filling{awkward: splitCharacters, inBytes: true})
	fillings = append(fillings, b.markerFillings()...)

	argument := &spot{place: InArgument, base: b.Basic(Auto, Calls), put: func(e *Example, text string) {
		e.Message = Calling(TideCall(text))
	}}
	b.fill(argument, argument.base, fillings)
	b.addMarkerPrefixes()
	for _, s := range slices.Concat(b.answerSpots(argument), b.promptSpots()) {
		plain := b.add(vary(s.base, Text, row{Default, s.name + "-holds-plain-text", s.name, ""}, func(e *Example) {
			e.Place, e.Text = s.place, plainText
			s.put(e, plainText)
		}))
		b.fill(s, plain, fillings)
	}
}

// fill adds an example for each text that fits a spot. One fault is reported once: in a simpler
// spot, or on the first text of its trigger.
func (b *builder) fill(s *spot, plain *Example, fillings []filling) {
	s.holding, s.latest = map[string]*Example{}, map[string]*Example{}
	structural := b.structuralMarkers(plain)
	for _, f := range fillings {
		switch {
		case f.fits&s.place == 0, s.only != "" && s.only != f.name:
			continue
		case f.before != "" && !slices.Contains(structural, f.before):
			continue
		case s.place == InText && slices.Contains(structural, f.marker):
			continue
		}
		e := vary(plain, Text, s.row(f), func(e *Example) {
			e.Place, e.Text, e.Marker, e.Spelled, e.InBytes = s.place, f.text, f.marker, f.spelled, f.inBytes
			e.Kind = s.kind(f)
			s.put(e, f.text)
		})
		if s.place != InPrompt {
			e.also(b.latest[f.trigger])
		}
		if s.simpler != nil {
			e.also(s.simpler.holding[f.name])
			e.Repeats = s.simpler.place == s.place && s.simpler.holding[f.name] != nil
		}
		e.Repeats = e.Repeats || s.latest[f.trigger] != nil
		s.holding[f.name] = b.add(e)
		switch {
		case s.place != InArgument:
			s.latest[f.trigger] = e.also(s.latest[f.trigger])
		case f.marker != "": // a parser has a branch for each, so each may be a fault of its own
			b.repeat(e)
		default:
			b.latest[f.trigger] = b.repeat(e, Required)
		}
	}
}

// row names the example that has a text in this spot.
func (s *spot) row(f filling) row {
	r := row{tier: Default, name: s.name + "-holds-" + f.name, trigger: f.trigger + "-in-" + s.name}
	if f.core&s.place != 0 && (s.simpler == nil || s.simpler.place != s.place) {
		r.tier = Core
	}
	switch {
	case s.place != InArgument:
	case f.marker != "":
		r.name, r.trigger = "value-holds-"+f.name, "marker-in-value"
	default:
		r.name, r.trigger = "string-"+f.name, f.trigger
	}
	return r
}

// kind tells apart the texts that take different paths through a parser. Each marker does, in a value.
func (s *spot) kind(f filling) string {
	switch {
	case s.place == InArgument && f.marker != "" && !f.spelled:
		return f.name
	case s.place == InPrompt && f.name == LongText.name:
		return s.name + f.name
	case s.simpler != nil:
		return s.simpler.kind(f)
	}
	return s.name + " " + f.trigger
}

// answerSpots are the spots in what the model writes, beside the one argument of a plain call.
func (b *builder) answerSpots(argument *spot) []*spot {
	at := func(name string, place Place, base *Example, simpler *spot, put func(*Example, string)) *spot {
		return &spot{name: name, place: place, base: base, simpler: simpler, put: put}
	}
	say := func(e *Example, text string) { e.Message.Content = &text }
	call := func(parameters string, arguments func(text string) chat.Value) func(*Example, string) {
		return func(e *Example, text string) { e.call(Tool("tide", parameters), arguments(text).Spaced()) }
	}
	port := func(v chat.Value) chat.Value { return chat.Object().With("port", v) }
	keyed := func(key string) chat.Value { return chat.Object().With(key, chat.Int(2)) }
	// One schema declares every key, so that one grammar serves all of them.
	keys := chat.Object().With(plainText, chat.MustParse(anInteger))
	for _, t := range append(slices.Clone(awkwardTexts), splitCharacters) {
		if t.fits&InKey != 0 {
			keys = keys.With(t.text, keys.Get(plainText))
		}
	}

	answer := at("answer", InText, b.Basic(Auto, Says), nil, say)
	beforeCall := at("text-before-call", InText, b.Basic(Auto, Says|Calls), answer, say)
	first := at("first-value", InValue, b.twoKeys, argument,
		call(`{"type":"object","properties":{"port":`+aString+`,"week":`+anInteger+`}}`, func(text string) chat.Value {
			return port(chat.String(text)).With("week", chat.Int(2))
		}))
	key := at("key", InKey, argument.base, nil, call(`{"type":"object","properties":`+keys.String()+`}`, keyed))
	return []*spot{
		answer,
		at("text-after-reasoning", InText, b.Basic(Auto, Thinks|Says), answer, say),
		beforeCall,
		at("text-after-call", InText, b.textAfterCall, beforeCall, say),
		at("reasoning", InText, b.Basic(Auto, Thinks|Calls), nil, func(e *Example, text string) {
			e.Message.Reasoning = &text
		}),
		first,
		at("nested-value", InValue, b.nested, first,
			call(ObjectOf(`{"type":"object","properties":{"names":`+someStrings+`}}`), func(text string) chat.Value {
				return port(chat.Object().With("names", chat.Array(chat.String(text), chat.String("Brest"))))
			})),
		at("later-call", InValue, b.twoCalls, first, func(e *Example, text string) {
			e.Message = Calling(TideCall(Value), TideCall(text))
		}),
		key,
		at("map-key", InKey, b.object, key,
			call(ObjectOf(`{"type":"object","additionalProperties":`+anInteger+`}`), func(text string) chat.Value {
				return port(keyed(text))
			})),
		at("name", InName, argument.base, nil, func(e *Example, text string) {
			e.call(Tool(text, ObjectOf(aString)), TideCall(Value).Arguments)
		}),
	}
}
