package check

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/safetext"
	"github.com/tokenzero/tokenzero/internal/tokens"
)

// planTruncation returns the jobs of the chunking check that end an output at every token, as max_tokens does.
func (s *session) planTruncation() []job {
	examples := s.pick("auto/one-call", "required/one-call", "named/one-call", "auto/reasoning-and-answer", "auto/two-calls", "auto/everything")
	if s.effort > 1 {
		examples = s.where(func(e *example) bool { return !e.detail && e.recorded == nil })
	}
	jobs := diagnose(examples, s.judgeTruncation)
	for i := range jobs {
		jobs[i].variant += "-cut-off"
	}
	return jobs
}

func (s *session) judgeTruncation(e *example) ([]symptom, error) {
	g, err := s.parsable(e)
	if err != nil {
		return nil, err
	}
	whole, _, err := s.parse(g)
	if err != nil {
		return nil, err
	}
	if hasError(compareMessages(g.expected(), whole.Message)) {
		return nil, skipf("the complete output does not parse, which the values check reports")
	}
	ends := s.callEnds(g)
	var found []symptom
	for n := 1; n < len(g.ids); n++ {
		cut := g.with(g.ids[:n])
		complete, _ := slices.BinarySearch(ends, n+1)
		more, err := s.judgeCut(cut, g.expected(), complete)
		if err != nil {
			return nil, err
		}
		for _, m := range more {
			if !slices.ContainsFunc(found, func(earlier symptom) bool { return earlier.Cause == m.Cause }) {
				m.Message = fmt.Sprintf("cut off after %q, %s", safetext.Tail(s.text(cut), 40), m.Message)
				found = append(found, symptom{m.At(n-1, g.ids[n-1]), m.generation})
			}
		}
	}
	return found, nil
}

// callEnds returns for each call a number of tokens by which it is surely over:
// where the output parts from one that ends with that call.
func (s *session) callEnds(g *generation) (ends []int) {
	m := *g.message
	for n := 1; n < len(g.message.ToolCalls); n++ {
		m.ToolCalls = g.message.ToolCalls[:n]
		shorter, err := s.generateFrom(g.request, m)
		if err != nil {
			return ends
		}
		ends = append(ends, tokens.CommonPrefix(shorter.ids, g.ids)+1)
	}
	return ends
}

// judgeCut parses an output that was cut off, in both ways. The first complete calls of want are over by then.
func (s *session) judgeCut(cut *generation, want chat.Message, complete int) ([]symptom, error) {
	whole, parsed, err := s.parse(cut)
	if err != nil {
		return nil, err
	}
	found := symptoms(parsed, s.compareCut(want, complete, whole)...)
	lengths := perToken(cut)
	if n := len(cut.ids); s.effort == 1 && n > 2 { // token by token would take a server n² requests
		lengths = []int{n - 1, 1}
	}
	stream, err := s.stream(cut, lengths)
	if isSkip(err) {
		return found, nil
	} else if err != nil {
		return nil, err
	}
	streamed := stream.Reply()
	own := s.compareCut(want, complete, streamed)
	if len(found) == 0 && len(own) == 0 && !s.sameTexts(whole.Message, streamed.Message) {
		f := errorf("cut-text-differs", "the text differs from the whole parse's")
		f.Expected, f.Actual = showMessage(whole.Message), showMessage(streamed.Message)
		own = one(f)
	}
	for _, f := range own {
		if !slices.ContainsFunc(found, func(w symptom) bool { return w.Cause == f.Cause }) {
			f.Message = "and streamed, " + f.Message
			found = append(found, symptom{f, cut.streamed(lengths)})
		}
	}
	return found, nil
}

// compareCut judges the reply to an output that was cut off. The unfinished
// call may be there in part or not at all: a stream cannot take it back.
func (s *session) compareCut(want chat.Message, complete int, reply frontend.Reply) []finding.Finding {
	got := reply.Message
	var found []finding.Finding
	if hasError(compareCalls(want.ToolCalls[:complete], got.ToolCalls[:min(complete, len(got.ToolCalls))])) {
		found = append(found, errorf("cut-loses-finished-call", "a call that had finished is lost or changed"))
	}
	content := strings.TrimSpace(got.ContentText())
	if i := slices.IndexFunc(s.markers, func(m string) bool { return strings.Contains(content, m) }); i >= 0 {
		found = append(found, errorf("cut-leaks-markup", "the content holds the markup %s", quoted(s.markers[i])))
	} else if text := s.settled(content); text != "" && !strings.HasPrefix(want.ContentText(), text) && strings.HasPrefix(want.ReasoningText(), text) {
		found = append(found, warningf("cut-reasoning-as-content", "the unfinished reasoning %s comes back as the answer", quoted(text)))
	}
	for i := range found {
		found[i].Expected, found[i].Actual = "a beginning of "+showMessage(want), showMessage(got)
	}
	return append(found, compareFinish("length", reply.FinishReason, len(got.ToolCalls))...)
}

func (s *session) sameTexts(a, b chat.Message) bool {
	return s.settled(a.ReasoningText()) == s.settled(b.ReasoningText()) && s.settled(a.ContentText()) == s.settled(b.ContentText())
}

// settled returns text without an ending that may be half a marker or half a character, which a parser may keep or drop.
func (s *session) settled(text string) string {
	text = strings.TrimSpace(strings.TrimRight(text, string(utf8.RuneError)))
	for i := range text {
		if slices.ContainsFunc(s.markers, func(m string) bool { return strings.HasPrefix(m, text[i:]) }) {
			return strings.TrimSpace(text[:i])
		}
	}
	return text
}
