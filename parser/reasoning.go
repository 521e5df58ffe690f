package parser

import (
	"slices"

	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

// readReasoning reads the reasoning block, if the output starts in one or with one.
func (t *turn) readReasoning() {
	r := t.Format.Reasoning
	if r.Close == "" {
		return
	}
	t.accept(t.Start.Owed)
	if !t.acceptOpener() && !t.startsInside() {
		if r.BareClose && t.accept(r.Close) {
			t.acceptFraming(r.AfterClose)
		}
		return
	}
	if r.NeedsClose {
		t.readBufferedReasoning()
		return
	}
	reasoning := t.emitter(Reasoning)
	closers := append([]string{r.BeforeClose + r.Close, r.Close}, r.EndsAt...)
	calls := withLead(t.calls.Lead, t.triggers())
	closer := t.until(newMarkers(slices.Concat(closers, calls)...).orLoosely(t.calls.Lead, t.loose), reasoning)
	if closer != "" && !slices.Contains(closers, closer) {
		// This is a call only if the turn ends and reasoning never does. Until that is known, the text is held back.
		start := t.pos
		unclosed := t.until(newMarkers(closers...), nil) == "" && !t.cut
		t.pos = start
		if unclosed && t.skipToCall(newMarkers(calls...).orLoosely(t.calls.Lead, t.loose), reasoning) {
			return
		}
		closer = t.until(newMarkers(closers...), reasoning)
	}
	switch {
	case closer == "":
		t.settle(reasoning)
	case !slices.Contains(r.EndsAt, closer):
		t.pos += len(closer)
		t.acceptFraming(r.AfterClose)
	}
}

// skipToCall passes on the text before the first well-formed call, and reports whether there is one.
func (t *turn) skipToCall(calls *markers, pass func(from, to int)) bool {
	for {
		marker := t.until(calls, pass)
		if marker == "" {
			return false
		}
		start, events := t.pos, len(t.events)
		t.readCalls(marker, func(int, int) {})
		found := len(t.events) > events
		t.events, t.dropped = t.events[:events], ""
		if found {
			t.pos = start
			return true
		}
		pass(start, t.pos)
	}
}

// acceptOpener skips an opener at the start of the output. Models also repeat one that the prompt wrote.
func (t *turn) acceptOpener() bool {
	r := t.Format.Reasoning
	if !t.atAfterSpace([]string{r.Open}) {
		return false
	}
	t.skipSpace()
	t.pos += len(r.Open)
	t.acceptFraming(r.AfterOpen)
	return true
}

// acceptFraming skips framing, or as much of it as a length limit let through.
func (t *turn) acceptFraming(framing string) {
	t.starved = false
	if !t.accept(framing) && t.starved && t.cut {
		t.pos = len(t.text)
	}
}

func (t *turn) startsInside() bool {
	r := t.Format.Reasoning
	if t.Start.Phase != syntax.Unknown {
		return t.Start.Phase == syntax.Inside
	}
	if requestUnknown := t.AnyTool && !r.NeedsClose; !r.ModelOpens && !requestUnknown {
		return true
	}
	// With no prompt to go by, only a closer that nothing opened shows that the output began inside.
	start := t.pos
	marker := t.until(newMarkers(r.Close, r.Open, t.calls.Trigger), nil)
	t.pos = start
	return marker == r.Close
}

// readBufferedReasoning holds text back until it is known to be reasoning: by
// the closer or, once the output has ended without one, by calls that follow it.
func (t *turn) readBufferedReasoning() {
	start, closer := t.pos, t.Format.Reasoning.Close
	end, resume := start, start
	comes := func(marker string) bool {
		t.pos = start
		return t.until(newMarkers(marker), nil) != ""
	}
	switch {
	case comes(closer):
		end, resume = t.pos, t.pos+len(closer)
	case t.cut && t.CutIsReasoning:
		end, resume = len(t.text), len(t.text)
	case comes(t.Format.Calls.Trigger):
		end, resume = t.pos, t.pos
	}
	// Even empty reasoning is reported: clients of these models need the string.
	t.events = append(t.events, Event{Kind: Reasoning, Text: t.text[start:end], from: start, to: end})
	t.pos = resume
}
