package infer

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

func opensReasoning(prompt string) bool {
	preamble, ok := probe.PreambleOf(prompt)
	return ok && !preamble.Closed
}

// readReasoning finds the reasoning block, and when the model writes one.
func (d *draft) readReasoning() {
	inAnswer, withCall := d.turn(d.mode.on, answer, true), d.turn(d.mode.on, oneCall, true)
	switch {
	case inAnswer.reasons() && inAnswer.whole():
		d.Reasoning = d.blockOf(inAnswer, withCall)
	case withCall.reasons():
		d.Reasoning = d.blockOf(withCall, turn{})
		d.Limits.ReasoningOnlyWithCalls = true
	default:
		d.Reasoning = d.unwrittenBlock(d.mode)
		d.Limits.NeverThinks = d.Reasoning.Close == ""
	}
	if d.Limits.NeverThinks {
		return
	}
	off := d.turn(d.mode.off, answer, true)
	d.Limits.AlwaysThinks = off.reasons() && !d.modelOpens(off)
	d.Reasoning.ModelOpens = d.modelOpens(inAnswer)
	plain := d.turn(d.mode.on, answer, false)
	d.Reasoning.BareClose = d.modelOpens(plain) && strings.HasPrefix(trimLeft(plain.text), d.Reasoning.Close)
}

// modelOpens reports whether a turn's prompt leaves the model outside reasoning.
func (d *draft) modelOpens(t turn) bool {
	return !strings.HasSuffix(trimRight(t.prompt), d.Reasoning.Open)
}

// blockOf reads the markup around a turn's reasoning. Another turn, if it has
// reasoning too, shows how far the closer reaches.
func (d *draft) blockOf(t, other turn) (r syntax.Reasoning) {
	parts, _ := around(t.text, reasoning)
	if strings.TrimSpace(parts[0]) != "" {
		r.BeforeOpen, r.Open, r.AfterOpen = padded(parts[0])
	} else { // the prompt opens the block, with its last marker or else its last line
		head := trimRight(t.prompt)
		r.Open, r.AfterOpen = head[strings.LastIndex(head, "\n")+1:], t.prompt[len(head):]+parts[0]
		if pieces := d.alphabet.pieces(r.Open); len(pieces) > 0 && d.alphabet.marker(pieces[len(pieces)-1]) != "" {
			r.Open = pieces[len(pieces)-1]
		} else if markers := d.alphabet.markers(r.Open); len(markers) > 0 {
			last := markers[len(markers)-1]
			r.Open = r.Open[strings.LastIndex(r.Open, last)+len(last):]
		}
	}
	between, _, _ := strings.Cut(parts[1], content)
	r.BeforeClose, r.Close, _ = padded(between)
	if otherParts, ok := around(other.text, reasoning); ok {
		_, r.Close, _ = padded(d.alphabet.commonPrefix(between, otherParts[1]))
	} else if marker := d.alphabet.marker(r.Close); marker != "" { // what follows belongs to the content or the calls
		r.Close = marker
	}
	r.AfterClose, _, _ = padded(strings.TrimPrefix(parts[1], r.BeforeClose+r.Close))
	return r
}

// unwrittenBlock returns the reasoning markers of a template that writes no reasoning into history.
// It may still close an empty block in the prompt, or cut a block out of an earlier turn's content.
func (w *witness) unwrittenBlock(m mode) syntax.Reasoning {
	off := w.turn(m.off, answer, false)
	if p, ok := probe.PreambleOf(off.prompt); ok && p.Open != "" {
		return syntax.Reasoning{Open: p.Open, Close: p.Close}
	}
	for _, token := range w.Vocab.Added() {
		for _, open := range []string{token.Text, strings.Replace(token.Text, "/", "", 1)} {
			closer := probe.Closer(open)
			if closer == "" {
				continue
			}
			earlier := answer.message()
			earlier.Content = new(open + reasoning + closer + content)
			request := off.request
			request.Messages = slices.Concat(request.Messages, []chat.Message{earlier}, request.Messages)
			if text, _ := w.Render(request); strings.Contains(text, content) && !strings.Contains(text, reasoning) {
				return syntax.Reasoning{Open: open, Close: closer}
			}
		}
	}
	return syntax.Reasoning{}
}

// visible returns what a turn holds after its reasoning block, which may be empty.
func (d *draft) visible(t turn) string {
	r := d.Reasoning
	if _, rest, closes := strings.Cut(t.text, r.Close); closes && r.Close != "" {
		return strings.TrimPrefix(rest, r.AfterClose)
	}
	return t.text
}
