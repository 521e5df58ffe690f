package corpus

import (
	"slices"
)

// addHabits adds what real models write every day, and what then costs them calls.
func (b *builder) addHabits() {
	arguments := func(name, schema, arguments string) {
		b.repeat(b.add(vary(b.twoKeys, Schema, row{Core, name, name, ""}, func(e *Example) {
			e.call(Tool("tide", schema), arguments)
			e.Habit = true
		})))
	}
	// A grammar that follows the schema's order lets port out, and then has no place left for days.
	arguments("keys-out-of-order", TwoPorts+`}`, `{"port": "Cork", "days": 2}`)
	// An object that lists no properties may hold any, and a grammar may take it for one that holds none.
	arguments("free-object", ObjectOf(`{"type":"object","required":["name"]}`),
		`{"port": {"name": "Cork", "piers": 2}}`)

	f := b.Model.Family()
	if f == nil || !f.Spec().Calls.DeclaredOnly {
		return
	}
	layout := func(name string, base *Example, ending Ending) {
		b.add(vary(base, Layout, row{Core, name, name, ""}, func(e *Example) { e.Ending = ending }))
	}
	if slices.Contains(f.Spec().Framing, CallFrame) {
		layout("python-tag", b.Basic(Auto, Calls), FramedCall)
	}
	if f.Limits.OneCall && f.Spec().Calls.Joiner != "" {
		layout("joined-calls", b.twoCalls, JoinedCalls)
	}
}

// CallFrame is what Llama 3 writes before most of its calls.
const CallFrame = "<|python_tag|>"
