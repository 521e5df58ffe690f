// Package responsetemplate parses a model's output by the response_template in
// its tokenizer_config.json, as a server does: the prompt only sets the state,
// text is verbatim, and a call that does not parse is dropped.
package responsetemplate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
)

// Kind is the part of the message that a field or an event belongs to.
type Kind uint8

// The parts of a message.
const (
	Content Kind = iota
	Reasoning
	Call
)

var fieldKinds = map[string]Kind{
	"content":           Content,
	"thinking":          Reasoning,
	"reasoning_content": Reasoning,
	"tool_calls":        Call,
}

// Template is a loaded response template. It is immutable and safe for concurrent use.
type Template struct {
	anchor   *pattern
	fields   []*field // by name, which breaks ties between openers
	implicit *field   // takes the text outside other regions; nil discards it
}

type field struct {
	name              string
	kind              Kind
	open, close       *pattern // either may be nil
	repeats, required bool
	join              string
	body              bodyParser
	transform         transform
}

// Load checks a template and compiles its patterns. An error names the key at fault.
func Load(template chat.Value) (*Template, error) {
	if template.Kind() != chat.KindObject {
		return nil, fmt.Errorf("response_template: want object, got %s", template.Kind())
	}
	var err error
	top := keys{template, "response_template", &err}
	top.only("version", "defaults", "fields", "start_anchor", "start_anchor_pattern")
	if version := template.Get("version"); !version.IsZero() && !version.Equal(chat.Int(1)) {
		top.failf("version", "only 1 is supported, got %s", version)
	}
	top.child("defaults").only("role") // a server sends only what the model wrote
	t := &Template{anchor: top.delimiter("start_anchor")}
	if t.anchor == nil {
		top.failf("", "needs start_anchor or start_anchor_pattern")
	}
	t.loadFields(top.child("fields"))
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Template) loadFields(fields keys) {
	if len(fields.object.Members()) == 0 {
		fields.failf("", "is missing or empty")
	}
	fields.only("thinking", "reasoning_content", "content", "tool_calls")
	for _, m := range fields.object.Members() {
		f := loadField(m.Key, fields.child(m.Key))
		if other := t.field(f.kind); other != nil {
			fields.failf("", "%q and %q name the same field", other.name, f.name)
		}
		if f.open == nil {
			if t.implicit != nil {
				fields.failf("", "only one field may lack an opener, but %q and %q do", t.implicit.name, f.name)
			}
			t.implicit = f
		}
		t.fields = append(t.fields, f)
	}
	if t.implicit == nil && t.field(Content) == nil {
		t.implicit = &field{name: "content", kind: Content} // or the answer itself would be lost
	}
	slices.SortFunc(t.fields, func(a, b *field) int { return cmp.Compare(a.name, b.name) })
}

func loadField(name string, k keys) *field {
	if k.object.IsZero() {
		k.failf("", "want object, got null")
	}
	k.only("open", "open_pattern", "close", "close_pattern", "content", "content_args",
		"repeats", "join", "optional", "transform", "transform_each")
	join := k.get("join", chat.KindString)
	f := &field{
		name: name, kind: fieldKinds[name],
		open: k.delimiter("open"), close: k.delimiter("close"),
		repeats: k.flag("repeats", false), required: !k.flag("optional", true), join: join.Text(),
		body: loadBody(k, "content", "content_args"),
	}
	f.transform = loadTransform(k, f)
	switch plain := k.word("content", "text") == "text" && f.transform.shape.IsZero(); {
	case join.Given() && !f.repeats:
		k.failf("join", `needs "repeats": true`)
	case join.Given() && f.kind == Call:
		k.failf("join", "joins strings, which calls are not")
	case f.kind != Call && !plain:
		k.failf("", "must be plain text without a transform, because it is streamed")
	}
	return f
}

func (t *Template) field(kind Kind) *field {
	for _, f := range t.fields {
		if f.kind == kind {
			return f
		}
	}
	return nil
}

// Has reports whether the template has a field for a part of the message.
func (t *Template) Has(kind Kind) bool { return t.field(kind) != nil }

// Markers returns a field's first literal opener and closer. Each is "" if it is missing or a pattern.
func (t *Template) Markers(kind Kind) (opener, closer string) {
	first := func(p *pattern) string {
		if p == nil || p.literals == nil {
			return ""
		}
		return p.literals[0]
	}
	if f := t.field(kind); f != nil {
		return first(f.open), first(f.close)
	}
	return "", ""
}

// ReasoningEnded reports whether a generation that follows the prompt starts
// after the reasoning. Where the prompt leaves that open, thinkingOff decides.
func (t *Template) ReasoningEnded(prompt string, thinkingOff bool) bool {
	reasoning := t.field(Reasoning)
	if reasoning == nil || reasoning.repeats {
		return reasoning == nil
	}
	r := t.NewReader(prompt, chat.Request{})
	r.read(true)
	if r.closed[Reasoning] {
		return true
	}
	if r.region.started {
		return r.region.field != reasoning
	}
	return thinkingOff
}
