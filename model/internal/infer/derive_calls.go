package infer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

// A frame is the text around the calls of a turn, where a call reaches from its name or
// its JSON object to the end of its arguments. With two calls, the turn is
// before, the first call, between, the second call, after.
type frame struct{ before, between, after string }

// A callReader reads one shape of call into the draft. It returns the text before
// and after the call of a tool, and false if the call is of another shape.
type callReader func(text, tool string) (before, after string, ok bool)

// readCalls finds the shape of a call, and then the markup around one call and around them all.
func (d *draft) readCalls() error {
	one, _ := d.plainest(d.mode, oneCall)
	two, several := d.plainest(d.mode, twoCalls)
	for _, read := range []callReader{d.readJSONCall, d.readNameThenJSON, d.readKeyedCall} {
		d.Calls = syntax.Calls{}
		var f frame
		var ok bool
		if f.before, f.after, ok = read(d.withoutIDs(one), firstTool); !ok {
			continue
		}
		if several {
			first := d.Calls
			_, rest, _ := read(d.withoutIDs(two), firstTool)
			if f.between, _, ok = read(rest, secondTool); !ok {
				return fmt.Errorf("%s writes the second call unlike the first: %q", two, two.text)
			}
			d.readNumbering(first)
		}
		d.readFrame(f, several)
		d.readLead(read, f)
		d.readBareCall(f)
		return d.readTrigger(one)
	}
	return fmt.Errorf("%s is neither JSON, a name and then JSON, a tag for each argument, nor a Python call: %q",
		one, one.text)
}

// withoutIDs returns a turn's visible text, with a placeholder for each ID
// that the template writes beside a tool's name.
func (d *draft) withoutIDs(t turn) string {
	text := d.visible(t)
	for _, call := range t.message.ToolCalls {
		if d.callIDs == probe.ShortIDs {
			text = strings.ReplaceAll(text, call.ID, syntax.ID)
		}
	}
	return text
}

// readNumbering finds the call's number, which is where the second call's markup differs from the first's.
func (d *draft) readNumbering(first syntax.Calls) {
	c := &d.Calls
	number := func(a, b string) (before, after string, ok bool) {
		before, after = d.alphabet.commonPrefix(a, b), d.alphabet.commonSuffix(a, b)
		return before, after, a != b && len(before)+len(after) < len(a) &&
			strings.Trim(a[len(before):len(a)-len(after)], "0123456789") == ""
	}
	if before, after, ok := number(string(first.JSON), string(c.JSON)); ok {
		c.JSON, c.ID = syntax.Layout(before+syntax.ID+after), syntax.CallID{Pattern: `\d+`}
	}
	if before, after, ok := number(first.NameEnd, c.NameEnd); ok {
		c.IndexOpen, c.IndexPattern, c.NameEnd = before, `\d+`, after
	}
}

// readFrame tells the markup that each call has from that which stands once around them all.
func (d *draft) readFrame(f frame, several bool) {
	c := &d.Calls
	// A wrapper that the template writes even around no content is no part of the calls.
	if t, ok := d.plainest(d.mode, contentCall); ok {
		open, _, _ := strings.Cut(d.visible(t), content)
		if strings.TrimSpace(open) != "" && strings.HasPrefix(f.before, open) {
			c.BareLead, f.before = open, f.before[len(open):]
		}
	}
	space, _, _ := padded(f.before + ".")
	c.BareLead, f.before = c.BareLead+space, f.before[len(space):]
	c.Trail, f.after = f.after[len(trimRight(f.after)):], trimRight(f.after)

	c.Open, c.Close = f.before, f.after
	if several {
		c.Open = trimLeft(d.alphabet.commonSuffix(f.before, f.between))
		f.between = strings.TrimSuffix(f.between, c.Open)
		c.Close = trimRight(d.alphabet.commonPrefix(f.after, f.between))
		c.Joiner = strings.TrimPrefix(f.between, c.Close)
	}
	open, end := strings.TrimSuffix(f.before, c.Open), strings.TrimPrefix(f.after, c.Close)
	if c.Open+end == "" && c.BareLead != "" {
		c.BareLead, d.Framing = c.BareLead+open, d.alphabet.markers(open) // it closes the wrapper
	} else if open+end != "" {
		c.Section, c.Joiner = &syntax.Section{Open: open, Separator: c.Joiner, Close: end}, ""
	}
	if markers := d.alphabet.markers(c.Open); c.IndexOpen != "" && len(markers) > 0 {
		last := markers[len(markers)-1]
		at := strings.LastIndex(c.Open, last) + len(last)
		c.Open, c.NamePrefix = c.Open[:at], c.Open[at:]
	}
	if d.callIDs == probe.ShortIDs {
		c.ID = syntax.CallID{Length: len(probe.ShortIDs.ID("", 0))}
	}
}

// readLead finds what stands between content and a call, and markup that only content beside calls has.
func (d *draft) readLead(read callReader, f frame) {
	t, ok := d.plainest(d.mode, contentCall)
	open, rest, _ := strings.Cut(d.withoutIDs(t), content)
	calls := d.Calls
	before, _, callsFollow := read(rest, firstTool)
	d.Calls = calls
	if !ok || !callsFollow {
		return
	}
	lead := strings.TrimSuffix(before, strings.TrimPrefix(f.before, calls.BareLead))
	if open != "" && open == d.Content.Open && strings.TrimSpace(d.Content.Close) != "" {
		lead = strings.TrimPrefix(lead, d.Content.Close)
	}
	d.Calls.Lead = lead
	open = strings.TrimSpace(open)
	if open != "" && open != strings.TrimSpace(d.Content.Open) {
		d.Framing = append(d.Framing, open)
	}
}

// readBareCall finds how a call with no arguments ends, where tagged arguments leave other whitespace than none do.
func (d *draft) readBareCall(f frame) {
	t, _ := d.plainest(d.mode, bareCall)
	_, end, ok := strings.Cut(t.text, bareTool+d.Calls.NameEnd)
	end = strings.TrimSuffix(end, strings.TrimPrefix(f.after, d.Calls.Close))
	if ok && d.Calls.Pairs != nil && end != d.Calls.Close {
		d.Grammar.BareCallEnd = end
	}
}

// readTrigger finds the text that tells calls from content: their first marker,
// or else all that comes before the first tool's name.
func (d *draft) readTrigger(one turn) error {
	c := &d.Calls
	opening := c.Open
	if c.Section != nil {
		opening = c.Section.Open + c.Open
	}
	c.Trigger = d.alphabet.marker(opening)
	if c.Trigger != "" {
		return nil
	}
	object, _, _ := strings.Cut(string(c.JSON), "$")
	c.Trigger, c.DeclaredOnly = opening+strings.TrimSuffix(object, `"`), true
	if slices.ContainsFunc(d.alphabet.pieces(opening), func(piece string) bool { return len(piece) > 1 }) {
		c.Trigger, c.DeclaredOnly = trimRight(opening), false // a word sets the calls apart
	}
	if c.Trigger == "" {
		return fmt.Errorf("%s has no markup before the tool's name that would tell a call from content: %q",
			one, one.text)
	}
	return nil
}
