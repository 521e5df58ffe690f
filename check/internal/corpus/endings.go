package corpus

// Ending is a way in which real models lay out a turn and no template does.
type Ending int

// The endings. The witness makes each from the template's own tokens.
const (
	AsTemplate       Ending = iota
	StopInReasoning         // the stop token comes before reasoning has closed
	CallInReasoning         // a call comes before reasoning has closed, and the turn ends with it
	DraftInReasoning        // reasoning spells out a call and goes on, so that it is no call
	TextAfterCall           // the content follows the calls
)

// addEndings adds the turns that no template writes.
func (b *builder) addEndings() {
	add := func(name, base string, ending Ending) *Example {
		return b.add(b.loosely(base).vary("auto/"+name, name, func(e *Example) { e.Ending, e.VariesValue = ending, true }))
	}
	add("stop-in-reasoning", "auto/reasoning", StopInReasoning)
	add("call-in-reasoning", "auto/reasoning", CallInReasoning)
	add("call-drafted-in-reasoning", "auto/reasoning", DraftInReasoning)
	add("text-after-call", "auto/content", TextAfterCall)
}
