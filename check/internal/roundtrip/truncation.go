package roundtrip

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

// planTruncation returns the jobs of the chunking check that end an output at every token, as max_tokens does.
func planTruncation(s *session.Session) []session.Job {
	examples := s.Corpus.Pick("auto/one-call", "required/one-call", "named/one-call", "auto/reasoning-and-answer", "auto/two-calls", "auto/everything")
	if s.Slow() {
		examples = s.Corpus.Pick("auto/one-call", "required/one-call", "auto/everything")
	} else if s.Effort > 1 {
		examples = s.Corpus.Where(func(e *corpus.Example) bool { return !e.VariesValue && e.Recorded == nil })
	}
	jobs := s.Diagnose(examples, judgeTruncation)
	for i := range jobs {
		jobs[i].Name += "-cut-off"
	}
	return jobs
}

func judgeTruncation(s *session.Session, e *corpus.Example) ([]outcome.Symptom, error) {
	g, err := s.Witness.Parsable(e)
	if err != nil {
		return nil, err
	}
	whole, _, err := s.Target.Parse(g)
	if err != nil {
		return nil, err
	}
	if outcome.HasError(compare.Messages(g.Expected(), whole.Message)) {
		return nil, outcome.Skipf("the complete output does not parse, which the values check reports")
	}
	ends := callEnds(s, g)
	var found []outcome.Symptom
	for _, n := range cutsOf(s, g) {
		cut := g.With(g.IDs[:n])
		complete, _ := slices.BinarySearch(ends, n+1)
		more, err := judgeCut(s, cut, g.Expected(), complete)
		if err != nil {
			return nil, err
		}
		for _, m := range more {
			if !slices.ContainsFunc(found, func(earlier outcome.Symptom) bool { return earlier.Kind() == m.Kind() }) {
				m.Message = fmt.Sprintf("cut off after %q, %s", safetext.Tail(cut.Text(), 40), m.Message)
				found = append(found, outcome.Symptom{Finding: m.At(n-1, g.IDs[n-1]), Generation: m.Generation})
			}
		}
	}
	return found, nil
}

// callEnds returns for each call a number of tokens by which it is surely over:
// where the output parts from one that ends with that call.
func callEnds(s *session.Session, g *generation.Generation) (ends []int) {
	m := *g.Message
	for n := 1; n < len(g.Message.ToolCalls); n++ {
		m.ToolCalls = g.Message.ToolCalls[:n]
		shorter, err := s.Witness.GenerateFrom(g.Request, m)
		if err != nil {
			return ends
		}
		// By bytes, since the tokens may part earlier: "}}" and "]" against "}" and "},".
		shared := tokens.CommonPrefix([]byte(s.Vocab.Decode(shorter.IDs)), []byte(s.Vocab.Decode(g.IDs)))
		ends = append(ends, tokens.Spell(s.Vocab, g.IDs).Covering(shared+1))
	}
	return ends
}

// judgeCut parses an output that was cut off, in both ways. The first complete calls of want are over by then.
func judgeCut(s *session.Session, cut *generation.Generation, want chat.Message, complete int) ([]outcome.Symptom, error) {
	whole, parsed, err := s.Target.Parse(cut)
	if err != nil {
		return nil, err
	}
	found := outcome.Symptoms(parsed, compareCut(s, want, complete, whole)...)
	lengths := cut.PerToken()
	if n := len(cut.IDs); s.Effort == 1 && n > 2 && !s.Target.Hidden() { // token by token would take a server n² requests
		lengths = []int{n - 1, 1}
	}
	stream, err := s.Target.Stream(cut, lengths)
	if outcome.IsSkip(err) {
		return found, nil
	} else if err != nil {
		return nil, err
	}
	streamed := stream.Reply()
	own := compareCut(s, want, complete, streamed)
	if len(found) == 0 && len(own) == 0 && !sameTexts(s, whole.Message, streamed.Message) {
		f := cause.ContentChanged.When(finding.CutOff).Newf("the text differs from the whole parse's")
		f.Expected, f.Actual = compare.Show(whole.Message), compare.Show(streamed.Message)
		own = outcome.One(f)
	}
	for _, f := range own {
		if !slices.ContainsFunc(found, func(w outcome.Symptom) bool { return w.Kind() == f.Kind() }) {
			f.Message = "and streamed, " + f.Message
			found = append(found, outcome.Symptom{Finding: f, Generation: cut.Streamed(lengths)})
		}
	}
	return found, nil
}

// compareCut judges the reply to an output that was cut off. The unfinished
// call may be there in part or not at all: a stream cannot take it back.
func compareCut(s *session.Session, want chat.Message, complete int, reply frontend.Reply) []finding.Finding {
	got := reply.Message
	var found []finding.Finding
	if outcome.HasError(compare.Calls(want.ToolCalls[:complete], got.ToolCalls[:min(complete, len(got.ToolCalls))])) {
		found = append(found, cause.CallLost.When(finding.CutOff).Newf("a call that had finished is lost or changed"))
	}
	content := strings.TrimSpace(got.ContentText())
	if i := slices.IndexFunc(s.Format.Markers, func(m string) bool { return strings.Contains(content, m) }); i >= 0 {
		found = append(found, cause.ContentAdded.When(finding.CutOff).Newf("the content holds the markup %s", outcome.Quoted(s.Format.Markers[i])))
	} else if text := withoutUnfinishedEnd(s, content); text != "" && !strings.HasPrefix(want.ContentText(), text) && strings.HasPrefix(want.ReasoningText(), text) {
		why := cause.ReasoningAsContent.When(finding.CutOff)
		if s.Syntax.Reasoning.NeedsClose { // the format itself says so, on every server
			why = cause.ReasoningAsContent.When(finding.CutOff).Blaming(finding.Format)
		}
		found = append(found, why.Newf("the unfinished reasoning %s comes back as the answer", outcome.Quoted(text)))
	}
	for i := range found {
		found[i].Expected, found[i].Actual = "a beginning of "+compare.Show(want), compare.Show(got)
	}
	if s.Target.Hidden() {
		found = append(found, closedAsWhole(want, got)...)
	}
	return append(found, compare.Finish("length", reply.FinishReason, len(got.ToolCalls))...)
}

func sameTexts(s *session.Session, a, b chat.Message) bool {
	return withoutUnfinishedEnd(s, a.ReasoningText()) == withoutUnfinishedEnd(s, b.ReasoningText()) && withoutUnfinishedEnd(s, a.ContentText()) == withoutUnfinishedEnd(s, b.ContentText())
}

// withoutUnfinishedEnd returns text without an ending that may be half a marker or half a character, which a parser may keep or drop.
func withoutUnfinishedEnd(s *session.Session, text string) string {
	text = strings.TrimSpace(strings.TrimRight(text, string(utf8.RuneError)))
	for i := range text {
		if slices.ContainsFunc(s.Format.Markers, func(m string) bool { return strings.HasPrefix(m, text[i:]) }) {
			return strings.TrimSpace(text[:i])
		}
	}
	return text
}
