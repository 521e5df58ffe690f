package routes

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/memo"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

const (
	answerQuestion = "What is 4 plus 5? Be brief."
	callQuestion   = "When is high water in Cork? Use the tool."
)

// PlanParity lists the cases of the entry-point-parity check.
func PlanParity(s *session.Session) ([]session.Job, error) {
	r := routesOf(s)
	var wholes memo.Map[string, served]
	whole := func(request chat.Request) (served, error) {
		return wholes.Get(request.Value().String(), func() (served, error) { return r.chat(request) })
	}
	answer := s.Corpus.Opening(answerQuestion, false)
	jobs := []session.Job{
		{Name: "chat/answer", Run: func(t *session.Trial) error {
			a, err := whole(answer)
			if err != nil {
				return err
			}
			return r.judgeWhole(t, answer, a)
		}},
		{Name: "batch/answers", Run: func(t *session.Trial) error {
			return r.judgeBatch(t, whole, answer, s.Corpus.Opening("Name one port.", false))
		}},
	}
	for _, way := range []struct {
		name string
		ask  func(chat.Request) (served, error)
	}{
		{"chat-stream", r.chatStream},
		{"responses", func(request chat.Request) (served, error) {
			a, _, err := r.respond(responsesBody(request))
			return a, err
		}},
		{"responses-stream", func(request chat.Request) (served, error) {
			a, _, err := r.respond(responsesBody(request).With("stream", chat.Bool(true)))
			return a, err
		}},
	} {
		for i, request := range []chat.Request{answer, s.Corpus.Opening(callQuestion, true)} {
			jobs = append(jobs, session.Job{Name: way.name + []string{"/answer", "/call"}[i], Run: func(t *session.Trial) error {
				want, err := whole(request)
				if err != nil {
					return err
				}
				got, err := way.ask(request)
				if err != nil {
					return err
				}
				return r.judgeParity(t, way.name, want, got)
			}})
		}
	}
	return append(jobs, r.playedParity()...), nil
}

// judgeWhole looks for stripped markers on the route that the others are compared with.
func (r routes) judgeWhole(t *session.Trial, request chat.Request, a served) error {
	if len(a.IDs) == 0 {
		return outcome.Skipf("the server does not return token IDs")
	}
	ours, err := frontend.Builtin{Model: r.Model}.Derender(r.Ctx, frontend.Output{Request: request, PromptIDs: a.PromptIDs, IDs: a.IDs})
	if err != nil {
		return outcome.Skipf("%v", err)
	}
	if r.reasoningInContent(ours.Message, a.Message) && !r.holdsMarker(a.Message.ContentText()) && r.holdsMarker(r.Vocab.Decode(a.IDs)) {
		r.reportOn(t, a, strippedMarkers("chat", ours.Message, a.Message))
	}
	return nil
}

func (r routes) judgeBatch(t *session.Trial, whole func(chat.Request) (served, error), requests ...chat.Request) error {
	body := greedy(requests[0]).With("messages", chat.ArrayOf(requests, func(request chat.Request) chat.Value {
		return request.Value().Get("messages")
	}))
	answers, err := r.post(openai.BatchRoute, body)
	if err != nil {
		return err
	}
	var alone, together []served
	for i, request := range requests {
		want, err := whole(request)
		if err != nil {
			return err
		}
		got, err := r.readChoice(openai.BatchRoute, body, i, answers[0])
		if err != nil {
			return err
		}
		alone, together = append(alone, want), append(together, got)
	}
	same := func(a, b served) bool { return compare.Show(a.Message) == compare.Show(b.Message) }
	if !same(alone[0], alone[1]) && same(alone[0], together[1]) && same(alone[1], together[0]) {
		r.reportOn(t, together[0], cause.RouteFails.With("batch").Newf("choice 0 of the batch answers conversation 1, and choice 1 answers conversation 0"))
		return nil
	}
	for i := range requests {
		if err := r.judgeParity(t, "batch", alone[i], together[i]); err != nil || len(t.Result.Findings) > 0 {
			return err
		}
	}
	return nil
}

// judgeParity blames a difference on the route only if the model is known to have written the same.
func (r routes) judgeParity(t *session.Trial, way string, want, got served) error {
	found := compare.Messages(want.Message, got.Message)
	if len(found) == 0 {
		return nil
	}
	if want.Cut() && got.route == openai.ResponsesRoute {
		return outcome.Skipf("the answer was cut off, and Responses may rightly divide that otherwise")
	}
	switch fused := r.reasoningInContent(want.Message, got.Message); {
	case fused && r.holdsMarker(got.Message.ContentText()):
		f := cause.ContentAdded.With("other-route").Newf("%s leaves markers in the content, so they were kept and the parser did not read them", way)
		f.Expected, f.Actual = compare.Show(want.Message), compare.Show(got.Message)
		found = outcome.One(f)
	case fused:
		found = outcome.One(strippedMarkers(way, want.Message, got.Message))
	case outcome.HasError(found) && !sameTokens(want, got, found[0]):
		return outcome.Skipf("the message differs, but the model may have written other tokens for %s", way)
	default:
		for i := range found {
			found[i].Message = "against whole chat, in " + way + " " + found[i].Message
		}
	}
	for _, f := range found {
		r.reportOn(t, got, f)
	}
	return nil
}

// sameTokens reports whether two answers come from one generation. Without IDs, equal
// counts may hide another word, but not the loss of a whole part.
func sameTokens(a, b served, difference finding.Finding) bool {
	if len(a.IDs) > 0 && len(b.IDs) > 0 {
		return slices.Equal(a.IDs, b.IDs)
	}
	return !a.Cut() && a.OutputTokens > 0 && a.OutputTokens == b.OutputTokens && a.PromptTokens == b.PromptTokens &&
		slices.Contains([]*cause.Cause{cause.CallLost, cause.CallAdded, cause.ReasoningLost, cause.ContentLost, cause.ArgumentsBroken}, cause.Of(difference.Cause))
}

// reasoningInContent reports whether got's content holds want's reasoning, and then its content.
func (r routes) reasoningInContent(want, got chat.Message) bool {
	reasoning := strings.TrimSpace(want.ReasoningText())
	_, rest, found := strings.Cut(got.ContentText(), reasoning)
	return reasoning != "" && got.ReasoningText() == "" && !strings.Contains(want.ContentText(), reasoning) &&
		found && strings.Contains(rest, strings.TrimSpace(want.ContentText()))
}

func (r routes) holdsMarker(text string) bool {
	return slices.ContainsFunc(r.Format.Markers, func(marker string) bool {
		marker = strings.TrimSpace(marker)
		return strings.HasPrefix(marker, "<") && strings.Contains(text, marker)
	})
}

func strippedMarkers(way string, want, got chat.Message) finding.Finding {
	f := cause.MarkerStripped.With("other-route").Newf("%s fuses the reasoning with the answer, with no marker between them: "+
		"special tokens were skipped before the parser saw them, as when a route does not adjust the request", way)
	f.Expected, f.Actual = compare.Show(want), compare.Show(got)
	return f
}
