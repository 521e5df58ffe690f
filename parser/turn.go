package parser

import (
	"iter"
	"runtime"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
	"github.com/tokenzero/tokenzero/parser/internal/values"
)

// turn reads one assistant turn by recursive descent.
type turn struct {
	scanner
	Config
	calls syntax.Calls // the zero value if markup is to stay in the content
	loose []string     // further triggers; see looseTriggers
	typer values.Typer

	events  []Event
	dropped string

	emitted  int // calls so far
	lastCall *parsedCall
	trying   bool   // calls are counted, and not reported
	slip     string // of the trigger that was read last
	gapSlip  string // of what joins the next call to the last
}

// turnReader runs a turn as a coroutine, which pauses whenever its scanner needs more output.
type turnReader struct {
	turn   *turn
	resume func() (struct{}, bool)
}

func newTurnReader(config Config) *turnReader {
	t := &turn{Config: config}
	if config.AnyTool || config.Request.Mode() != chat.None {
		t.calls, t.loose = config.Format.Calls, looseTriggers(config.Format.Calls)
	}
	t.typer = values.Typer{Calls: t.calls, Decode: t.decode}
	return &turnReader{turn: t}
}

func (r *turnReader) read(text string) []Event {
	if text == "" {
		return nil
	}
	r.turn.append(text)
	return r.step()
}

func (r *turnReader) finish(cut bool) ([]Event, string) {
	r.turn.ended, r.turn.cut = true, cut
	return r.step(), r.turn.dropped
}

func (r *turnReader) step() []Event {
	t := r.turn
	if r.resume == nil {
		var stop func()
		r.resume, stop = iter.Pull(func(yield func(struct{}) bool) {
			t.wait = func() bool { return yield(struct{}{}) }
			t.run()
		})
		// A parser that is abandoned midway must not leave its coroutine behind.
		runtime.AddCleanup(r, func(stop func()) { stop() }, stop)
	}
	r.resume()
	events := t.events
	t.events = nil
	runtime.KeepAlive(r)
	return events
}

func (t *turn) run() {
	if t.Format.Channels != nil {
		t.readMessages()
		return
	}
	t.readReasoning()
	if !t.readForcedJSON() {
		t.readVisible(nil, t.emitter(Content))
	}
}

// emitter returns the function that reports bytes of the output as text of one kind.
func (t *turn) emitter(kind Kind) func(from, to int) {
	return func(from, to int) {
		if from == to {
			return
		}
		n := len(t.events) - 1
		if n >= 0 && t.events[n].Kind == kind && t.events[n].from < from && t.events[n].to == from {
			from, t.events = t.events[n].from, t.events[:n]
		}
		t.events = append(t.events, Event{Kind: kind, Text: t.text[from:to], from: from, to: to})
	}
}

// settle deals with the rest of an output that ended in what may have been
// the start of a marker: it is text, unless a length limit cut off real markup.
func (t *turn) settle(pass func(from, to int)) {
	rest := t.text[t.pos:]
	if t.cut && t.Format.HoldsMarker(rest) {
		t.drop(t.pos)
		return
	}
	pass(t.pos, len(t.text))
	t.pos = len(t.text)
}

// drop leaves everything from an offset on out of the message.
func (t *turn) drop(from int) { t.dropped, t.pos = t.text[from:], len(t.text) }

// readVisible reads content and calls, up to the end of the output or one of ends.
func (t *turn) readVisible(ends []string, content func(from, to int)) {
	triggers := t.triggers()
	wrapper := t.Format.Content
	if bare := t.calls.BareLead; bare != t.calls.Lead && t.at(bare+t.calls.Trigger) {
		t.pos += len(bare)
	} else if !slices.Contains(t.Format.Framing, wrapper.Open) {
		t.acceptFraming(wrapper.Open)
	}
	all := slices.Concat(ends, t.Format.Framing, withLead(t.calls.Lead, triggers), []string{wrapper.Close})
	withCalls := newMarkers(all...)
	next := withCalls.orLoosely(t.calls.Lead, t.loose)
	if t.Request.ResponseSchema().Given() && !t.atAfterSpace(withLead(t.calls.Lead, triggers)) {
		// The content is JSON, and a marker inside its strings is text.
		next = newMarkers(slices.Concat(ends, t.Format.Framing, []string{wrapper.Close})...)
	}
	for {
		switch marker := t.until(next, content); {
		case marker == "":
			t.settle(content)
			return
		case slices.Contains(ends, marker):
			return
		case slices.Contains(t.Format.Framing, marker):
			t.pos += len(marker)
			if t.atAfterSpace(triggers) {
				next = withCalls
			}
		case marker == wrapper.Close:
			if t.readContentClose(triggers, content) {
				next = withCalls
			}
		default:
			if t.readCalls(marker, content) {
				t.skipGap(slices.Concat(ends, t.Format.Framing, triggers))
			}
		}
	}
}

// readContentClose skips what closes the content, if the turn's end or a call follows. Elsewhere it is text.
func (t *turn) readContentClose(triggers []string, content func(from, to int)) bool {
	start := t.pos
	t.pos += len(t.Format.Content.Close)
	if strings.Trim(t.Format.Content.Close, whitespace) != "" {
		t.skipSpace()
	}
	t.starved = false
	if t.atEnd() || t.atAny(triggers) || t.starved && t.cut {
		return true
	}
	t.pos = start + len(t.Format.Content.Close)
	content(start, t.pos)
	return false
}

func (t *turn) triggers() []string {
	switch section := t.calls.Section; {
	case t.calls.Trigger == "":
		return nil
	case section != nil && section.Optional:
		return []string{t.calls.Trigger, t.calls.Open}
	}
	return []string{t.calls.Trigger}
}

func withLead(lead string, triggers []string) []string {
	if lead == "" || len(triggers) == 0 {
		return triggers
	}
	return append([]string{lead + triggers[0]}, triggers...)
}

// atAfterSpace reports whether one of literals comes next, or after whitespace.
func (t *turn) atAfterSpace(literals []string) bool {
	start := t.pos
	defer func() { t.pos = start }()
	if len(literals) == 0 || t.atAny(literals) {
		return len(literals) > 0
	}
	t.skipSpace()
	return t.atAny(literals)
}

// skipGap skips the whitespace after a call, if no text follows it.
func (t *turn) skipGap(next []string) {
	start := t.pos
	t.skipSpace()
	if t.accept(strings.Trim(t.calls.Joiner, whitespace)) || t.accept(strings.Trim(t.calls.Trail, whitespace)) {
		t.skipSpace()
	} else {
		t.skipComma()
	}
	t.starved = false
	if !t.atAny(next) && !slices.ContainsFunc(t.loose, t.atMarkup) && !t.atEnd() && (!t.starved || !t.cut) {
		t.pos = start
	}
}
