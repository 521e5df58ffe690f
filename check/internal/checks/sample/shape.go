package sample

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/bridge/grammarwalk"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
)

// walkShape is how the grammar read a generation, which is all that is known of what it means.
type walkShape struct {
	calls    int // names of tools in the place where its markup has them
	keys     int // how often its markup holds the base's most repeated key
	strays   int // markers and tags that it took for text
	controls int // raw control characters in its text
}

var tagLike = regexp.MustCompile(`<[^<>\s]+>?`)

// maxLead is how much of the markup before a tool's name tells the name from a key that is spelled alike.
const maxLead = 14

// nameLead returns the markup that stands right before the tool's name in the base.
func (s *sampler) nameLead() string {
	if len(s.base.Message.ToolCalls) == 0 {
		return ""
	}
	text, name := s.base.Text(), s.base.Message.ToolCalls[0].Name
	// The name may also stand in a header, a key or a value. The call of another tool shows which place is its own.
	other := s.base.Message.ToolCalls[0]
	other.ID, other.Name = "", name+"_x"
	message := *s.base.Message
	message.ToolCalls = []chat.ToolCall{other}
	if g, err := s.Writer.WriteMessage(s.base.Request, message); err == nil {
		text, name = g.Text(), other.Name
	}
	before := text[:max(0, strings.LastIndex(text, name))]
	return before[max(0, len(before)-maxLead, strings.LastIndexAny(before, "<{")):]
}

func (s *sampler) shapeOf(ids []int) (walkShape, error) {
	r := &reading{
		Spelled: tokens.Spell(s.Vocab, ids[:len(ids)-1]), cursor: s.Cursor, states: map[int]grammarwalk.State{},
	}
	var shape walkShape
	named := map[int]bool{}
	for _, tool := range s.base.Request.Tools {
		for _, span := range r.inMarkup(s.lead + tool.Name) {
			named[span[0]] = true // one name may start with another
		}
	}
	shape.calls = len(named)
	for _, call := range s.base.Message.ToolCalls {
		arguments, _ := chat.Parse([]byte(call.Arguments))
		for _, m := range arguments.Members() {
			shape.keys = max(shape.keys, len(r.asWord(m.Key)))
		}
	}
	markup := tagLike.FindAllStringIndex(r.Text, -1)
	for _, marker := range s.Markup.Markers {
		markup = append(markup, spansOf(r.Text, marker)...)
	}
	for _, span := range markup {
		if start := r.atStartOf(span); start != grammarwalk.Markup && start == r.after(span[1]) {
			shape.strays++
		}
	}
	shape.strays += s.falseStarts(r)
	for i, b := range []byte(r.Text) {
		if b < ' ' && r.before(i) == grammarwalk.Text && r.after(i+1) == grammarwalk.Text {
			shape.controls++
		}
	}
	return shape, r.err
}

// falseStarts counts the braces in content that open no call, in a format whose calls have no marker but their brace.
func (s *sampler) falseStarts(r *reading) (n int) {
	trigger := s.Syntax.Calls.Trigger
	if !strings.HasPrefix(trigger, "{") {
		return 0
	}
	for _, span := range spansOf(r.Text, "{") {
		if !strings.HasPrefix(r.Text[span[0]:], trigger) && r.before(span[0]) == grammarwalk.Content {
			n++
		}
	}
	return n
}

// reading gives the grammar's state at the bytes of a generation. It keeps the first error.
type reading struct {
	tokens.Spelled
	cursor *grammarwalk.Cursor
	states map[int]grammarwalk.State
	err    error
}

// before returns the state before the token that holds an offset, and after the state after the token that ends at or
// beyond it.
func (r *reading) before(offset int) grammarwalk.State {
	return r.state(r.Index(offset))
}

func (r *reading) after(offset int) grammarwalk.State {
	return r.state(r.Covering(offset))
}

// atStartOf is before for a span whose first token may also end the markup that leads to it, as "><" does.
func (r *reading) atStartOf(span []int) grammarwalk.State {
	if first := r.Index(span[0]); r.Offset(first) < span[0] && first+1 < r.Covering(span[1]) {
		return r.state(first + 1)
	}
	return r.before(span[0])
}

func (r *reading) state(n int) grammarwalk.State {
	if _, known := r.states[n]; !known && r.err == nil {
		r.states[n], r.err = r.cursor.State(r.IDs[:n])
	}
	return r.states[n]
}

// inMarkup returns the occurrences of part that markup must follow.
func (r *reading) inMarkup(part string) [][]int {
	inText := func(span []int) bool { return r.after(span[1]) != grammarwalk.Markup }
	return slices.DeleteFunc(spansOf(r.Text, part), inText)
}

// asWord is inMarkup for occurrences that are no part of a longer word.
func (r *reading) asWord(word string) [][]int {
	isLetter := func(i int) bool {
		return i >= 0 && i < len(r.Text) && (r.Text[i] == '_' || 'a' <= r.Text[i]|0x20 && r.Text[i]|0x20 <= 'z')
	}
	inWord := func(span []int) bool { return isLetter(span[0]-1) || isLetter(span[1]) }
	return slices.DeleteFunc(r.inMarkup(word), inWord)
}

func spansOf(text, part string) (spans [][]int) {
	for at := 0; part != ""; at += len(part) {
		i := strings.Index(text[at:], part)
		if i < 0 {
			break
		}
		at += i
		spans = append(spans, []int{at, at + len(part)})
	}
	return spans
}
