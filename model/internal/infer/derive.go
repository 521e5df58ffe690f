package infer

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

// A draft is a family file that is being read off the probe turns.
type draft struct {
	*witness
	syntax.Spec
	mode mode
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// derive returns the family that the template's turns show, once they have all passed through it.
func (w *witness) derive() (*family.Family, error) {
	d := &draft{witness: w, mode: usualMode}
	d.FormatVersion = syntax.Version
	d.Name = "inferred_" + strings.Trim(notInName.ReplaceAllString(strings.ToLower(path.Base(w.Name)), "_"), "_")
	d.Description = "Inferred from the chat template of " + w.Name + "."
	d.findSwitch()
	d.readReasoning()
	d.readContent()
	if err := d.readCalls(); err != nil {
		return nil, err
	}
	d.readLimits()
	d.excludeMarkers()
	d.frameBareCalls()

	// The grammar insists on whitespace unless the template's own turns differ in it.
	f, err := d.prove()
	if err != nil {
		d.Grammar.LooseWhitespace = true
		return d.prove()
	}
	return f, nil
}

// prove returns the family of the draft's file, if all the template's turns fit it.
func (d *draft) prove() (*family.Family, error) {
	f, err := family.Parse(d.Encode())
	if err != nil {
		return nil, fmt.Errorf("its markup makes no valid family file: %w", err)
	}
	if err := d.fit(f, shapes...); err != nil {
		return nil, err
	}
	return f, nil
}

// otherSwitches are the ways to turn reasoning on and off that are tried if the usual one changes no prompt.
var otherSwitches = []mode{
	{chat.MustParse(`{"reasoning": true}`), chat.MustParse(`{"reasoning": false}`)},
	{chat.MustParse(`{"thinking_mode": "enabled"}`), chat.MustParse(`{"thinking_mode": "disabled"}`)},
	{chat.MustParse(`{"reasoning_effort": "high"}`), chat.MustParse(`{"reasoning_effort": "no_think"}`)},
}

// findSwitch finds the chat_template_kwargs under which one prompt opens reasoning and the other does not.
func (d *draft) findSwitch() {
	switches := func(m mode) bool {
		on, off := d.turn(m.on, answer, true), d.turn(m.off, answer, false)
		return on.err == nil && off.err == nil && opensReasoning(on.prompt) && !opensReasoning(off.prompt)
	}
	if i := slices.IndexFunc(otherSwitches, switches); i >= 0 && !switches(usualMode) {
		d.mode = otherSwitches[i]
		d.Thinking = &syntax.Thinking{On: d.mode.on, Off: d.mode.off}
	}
}

// readContent finds what stands around an answer.
func (d *draft) readContent() {
	if t, ok := d.plainest(d.mode, answer); ok {
		d.Content.Open, d.Content.Close, _ = strings.Cut(d.visible(t), content)
	}
}

// readLimits notes what the template leaves out or changes.
func (d *draft) readLimits() {
	_, several := d.plainest(d.mode, twoCalls)
	_, beside := d.plainest(d.mode, contentCall)
	d.Limits.OneCall, d.Limits.NoContentBesideCalls = !several, !beside

	t, _ := d.plainest(d.mode, typedCall)
	if _, sorted := around(t.text, "zq_digits", "zq_yes"); sorted {
		d.Limits.SortsKeys = true
		d.Grammar.SchemaRewrites = append(d.Grammar.SchemaRewrites, syntax.SortKeys)
	}
}

// excludeMarkers keeps the markers of reasoning out of content, where the parser would leave them as text.
func (d *draft) excludeMarkers() {
	for _, marker := range []string{d.Reasoning.Open, d.Reasoning.Close} {
		if marker != "" && !strings.Contains(cmp.Or(d.Calls.BareLead, d.Calls.Trigger), marker) {
			d.Grammar.Excludes = append(d.Grammar.Excludes, marker)
		}
	}
}

// callFrames are tokens that Llama models write around calls, and that their templates leave out of history.
var callFrames = []string{"<|python_tag|>", "<|python_start|>", "<|python_end|>"}

// frameBareCalls keeps such tokens out of the content, in a format whose calls have no marker of their own.
func (d *draft) frameBareCalls() {
	known := strings.Join(d.Markup(), "\n")
	for _, frame := range callFrames {
		if _, has := d.alphabet.byText[frame]; has && d.Calls.DeclaredOnly && !strings.Contains(known, frame) {
			d.Framing = append(d.Framing, frame)
		}
	}
}
