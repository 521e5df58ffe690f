package responsetemplate

import (
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// Event is a piece of reasoning or content, or a whole call.
type Event struct {
	Kind Kind
	Text string        // never empty, for Reasoning and Content
	Call chat.ToolCall // without an ID
}

// Reader parses one generation. However the text is cut into chunks, the events add up to the same.
type Reader struct {
	template *Template
	request  chat.Request
	outside  []watch          // the delimiters that count outside explicit regions, in order of preference
	inside   map[Kind][]watch // an explicit region's closer

	text   strings.Builder // the prompt after its last anchor, then the output
	output int             // where the output starts in text
	pos    int             // how much of text is dealt with
	region region
	closed [Call + 1]bool
	events []Event
}

// watch is the search for one delimiter.
type watch struct {
	*search
	opens *field // nil for a closer
}

type region struct {
	field   *field // nil discards the text
	started bool   // an implicit region starts with its first byte
	start   int    // of the body
	groups  map[string]string
}

// NewReader returns a reader in the state that the prompt leaves. The prompt is
// decoded with its special tokens. The request gives the tools, which type the
// arguments, and the tool choice: under "none", call markup stays in the content.
func (t *Template) NewReader(prompt string, request chat.Request) *Reader {
	r := &Reader{template: t, request: request, inside: map[Kind][]watch{}, region: region{field: t.implicit}}
	for _, f := range t.fields {
		if f.open != nil {
			r.outside = append(r.outside, watch{newSearch(f.open), f})
		}
		if f.open != nil && f.close != nil {
			r.inside[f.kind] = []watch{{search: newSearch(f.close)}}
		}
	}
	if t.implicit != nil && t.implicit.close != nil {
		r.outside = append(r.outside, watch{search: newSearch(t.implicit.close)})
	}
	start := 0
	for match := range t.anchor.matches(prompt) {
		start = match[1]
	}
	r.output, _ = r.text.WriteString(prompt[start:])
	r.read(false)
	return r
}

// Feed takes more output, in whole characters, and returns what has become certain.
func (r *Reader) Feed(text string) []Event {
	r.text.WriteString(text)
	r.read(false)
	return r.flush()
}

// Finish ends the output: it releases held text and closes the open region as it stands. Call it once.
func (r *Reader) Finish() []Event {
	if r.text.Len() == r.output {
		return nil
	}
	r.text.WriteString(r.missingAnchor())
	r.read(true)
	r.close()
	return r.flush()
}

// Missing returns, after Finish, the fields with "optional": false that never appeared.
func (r *Reader) Missing() (names []string) {
	for _, f := range r.template.fields {
		if f.required && !r.closed[f.kind] {
			names = append(names, f.name)
		}
	}
	return names
}

func (r *Reader) flush() []Event {
	events := r.events
	r.events = nil
	return events
}

// missingAnchor completes a closer that runs on into the next message's anchor, when only that is missing.
func (r *Reader) missingAnchor() string {
	f, held := r.region.field, r.text.String()[r.pos:]
	if f == nil || f.close == nil {
		return ""
	}
	for _, closer := range f.close.literals {
		for _, anchor := range r.template.anchor.literals {
			own, ok := strings.CutSuffix(closer, anchor)
			if ok && own != "" && len(held) >= len(own) && strings.HasPrefix(closer, held) {
				return closer[len(held):]
			}
		}
	}
	return ""
}

// read deals with the text up to the first place where a delimiter may be starting.
func (r *Reader) read(final bool) {
	text := r.text.String()
	for {
		watches := r.outside
		if r.region.field != r.template.implicit {
			watches = r.inside[r.region.field.kind]
		}
		next := r.first(watches)
		if next == nil {
			r.body(len(text))
			return
		}
		if !next.settled() {
			if !next.step(text, final) {
				r.body(next.earliest())
				return
			}
			continue
		}
		r.body(next.earliest())
		r.delimiter(next, next.take(text))
	}
}

// first returns the watch that may match soonest, or nil if none can. At one
// offset, each must settle before the longest match wins.
func (r *Reader) first(watches []watch) (best *watch) {
	for i := range watches {
		w := &watches[i]
		if w.earliest() < r.pos {
			w.restart(r.pos)
		}
		switch start := w.earliest(); {
		case start == nowhere:
		case best == nil, start < best.earliest(),
			start == best.earliest() && best.settled() && (!w.settled() || w.match[1] > best.match[1]):
			best = w
		}
	}
	return best
}

// body gives the current region the text up to an offset.
func (r *Reader) body(end int) {
	if f := r.region.field; f != nil && end > r.pos {
		if !r.region.started {
			r.begin(f, nil)
		}
		r.emit(f, end)
	}
	r.pos = end
}

// delimiter acts on a match that starts at the current offset.
func (r *Reader) delimiter(w *watch, match []int) {
	owner := w.opens
	if owner == nil {
		owner = r.region.field
	}
	inPrompt := match[1] <= r.output
	if inPrompt && r.region.field != nil && r.region.field.kind == Call {
		r.region.start = nowhere // the call is not the model's
	}
	r.close()
	if owner.kind == Call {
		r.emit(owner, match[1])
	}
	r.pos = match[1]
	if w.opens != nil {
		r.begin(w.opens, w.captured(r.text.String(), match))
	}
}

func (r *Reader) begin(f *field, groups map[string]string) {
	r.region = region{field: f, started: true, start: r.pos, groups: groups}
	if f.join != "" && r.closed[f.kind] && r.pos >= r.output {
		r.events = append(r.events, Event{Kind: f.kind, Text: f.join})
	}
}

// emit passes on the text up to an offset, less what the prompt wrote. A call's text is shown only where calls are off.
func (r *Reader) emit(f *field, end int) {
	kind, start := f.kind, max(r.pos, r.output)
	if kind == Call && r.request.ToolChoice.Mode == chat.None {
		kind = Content
	}
	if kind != Call && start < end {
		r.events = append(r.events, Event{Kind: kind, Text: r.text.String()[start:end]})
	}
}

// close ends the current region at the current offset and returns to the implicit field.
func (r *Reader) close() {
	ended := r.region
	r.region = region{field: r.template.implicit}
	if !ended.started {
		return
	}
	f := ended.field
	r.closed[f.kind] = true
	if f.kind != Call || ended.start == nowhere || r.request.ToolChoice.Mode == chat.None {
		return
	}
	value := f.transform.apply(f.body(r.text.String()[ended.start:r.pos]), ended.groups)
	for _, call := range readCalls(value, r.request) {
		r.events = append(r.events, Event{Kind: Call, Call: call})
	}
}
