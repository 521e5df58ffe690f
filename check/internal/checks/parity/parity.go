package parity

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/readback"
	"github.com/tokenzero/tokenzero/check/internal/routes"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/memo"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

func plan(p *pass.Pass) ([]pass.Job, error) {
	r := checker{routes.Of(p)}
	var wholes memo.Map[string, routes.Served]
	whole := func(request chat.Request) (routes.Served, error) {
		return wholes.Get(request.Value().String(), func() (routes.Served, error) { return r.Chat(request) })
	}
	answer := p.Corpus.Opening(routes.AnswerQuestion, false)
	jobs := []pass.Job{
		{Name: "chat/answer", Run: func(t *pass.Trial) error {
			a, err := whole(answer)
			if err != nil {
				return err
			}
			return r.judgeWhole(t, answer, a)
		}},
		{Name: "batch/answers", Tier: corpus.Default, Run: func(t *pass.Trial) error {
			return r.judgeBatch(t, whole, answer, p.Corpus.Opening("Name one port.", false))
		}},
	}
	for _, way := range []struct {
		name string
		ask  func(chat.Request) (routes.Served, error)
	}{
		{"chat-stream", r.ChatStream},
		{"responses", func(request chat.Request) (routes.Served, error) {
			a, _, err := r.Respond(routes.ResponsesBody(request))
			return a, err
		}},
		{"responses-stream", func(request chat.Request) (routes.Served, error) {
			a, _, err := r.Respond(routes.ResponsesBody(request).With("stream", chat.Bool(true)))
			return a, err
		}},
	} {
		for i, request := range []chat.Request{answer, p.Corpus.Opening(routes.CallQuestion, true)} {
			run := func(t *pass.Trial) error {
				want, err := whole(request)
				if err != nil {
					return err
				}
				got, err := way.ask(request)
				if err != nil {
					return err
				}
				if r.judgeAlone(t, got) {
					return nil
				}
				return r.judgeParity(t, way.name, want, got)
			}
			jobs = append(jobs, pass.Job{Name: way.name + []string{"/answer", "/call"}[i], Run: run})
		}
	}
	return append(jobs, r.playedParity()...), nil
}

// judgeAlone reports what is wrong with a chat answer whatever the model wrote, and whether there is any such thing.
func (r checker) judgeAlone(t *pass.Trial, a routes.Served) bool {
	if a.Route != openai.ChatRoute {
		return false
	}
	found := readback.Malformed(a.Problems)
	switch calls := len(a.Message.ToolCalls); {
	case a.FinishReason == "tool_calls" && calls == 0:
		found = append(found, cause.CallLost.Newf(`finish_reason is "tool_calls", and the client gets no call`))
	case a.FinishReason == "stop" && calls > 0: // these requests name no tool, under which "stop" would be right
		found = append(found,
			cause.FinishReasonChanged.Newf(`finish_reason is "stop" after a call, so an agent does not run it`))
	}
	for _, f := range found {
		if a.Body.Get("stream").True() {
			f.Delivery = finding.Streamed
		}
		r.ReportOn(t, a, f)
	}
	return len(found) > 0
}

// judgeWhole looks for stripped markers on the route that the others are compared with.
func (r checker) judgeWhole(t *pass.Trial, request chat.Request, a routes.Served) error {
	if r.judgeAlone(t, a) {
		return nil
	}
	if len(a.IDs) == 0 {
		return outcome.Skipf("the server does not return token IDs")
	}
	output := frontend.Output{Request: request, PromptIDs: a.PromptIDs, IDs: a.IDs}
	ours, err := frontend.Builtin{Model: r.Model}.Derender(r.Ctx, output)
	if err != nil {
		return outcome.Skipf("%v", err)
	}
	if r.ReasoningInContent(ours.Message, a.Message) && !r.holdsMarker(a.Message.ContentText()) &&
		r.holdsMarker(r.Vocab.Decode(a.IDs)) {
		r.ReportOn(t, a, strippedMarkers("chat", ours.Message, a.Message))
	}
	return nil
}

func (r checker) judgeBatch(
	t *pass.Trial, whole func(chat.Request) (routes.Served, error), requests ...chat.Request,
) error {
	body := routes.Greedy(requests[0]).With("messages", chat.ArrayOf(requests, func(request chat.Request) chat.Value {
		return request.Value().Get("messages")
	}))
	answers, err := r.Post(openai.BatchRoute, body)
	if err != nil {
		return err
	}
	var alone, together []routes.Served
	for i, request := range requests {
		want, err := whole(request)
		if err != nil {
			return err
		}
		got, err := r.ReadChoice(openai.BatchRoute, body, i, answers[0])
		if err != nil {
			return err
		}
		alone = append(alone, want)
		together = append(together, got)
	}
	same := func(a, b routes.Served) bool { return compare.Show(a.Message) == compare.Show(b.Message) }
	if !same(alone[0], alone[1]) && same(alone[0], together[1]) && same(alone[1], together[0]) {
		r.ReportOn(t, together[0], routes.RouteFails.With("batch").Newf(
			"choice 0 of the batch answers conversation 1, and choice 1 answers conversation 0"))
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
func (r checker) judgeParity(t *pass.Trial, way string, want, got routes.Served) error {
	found := compare.Messages(want.Message, got.Message)
	if len(found) == 0 {
		return nil
	}
	if want.Cut() && got.Route == openai.ResponsesRoute {
		return outcome.Skipf("the answer was cut off, and Responses may rightly divide that otherwise")
	}
	switch fused := r.ReasoningInContent(want.Message, got.Message); {
	case fused && r.holdsMarker(got.Message.ContentText()):
		f := cause.ContentAdded.With("other-route").
			Newf("%s leaves markers in the content, so they were kept and the parser did not read them", way)
		found = outcome.One(compare.Showing(f, want.Message, got.Message))
	case fused:
		found = outcome.One(strippedMarkers(way, want.Message, got.Message))
	case outcome.HasError(found) && !sameTokens(want, got, found[0]):
		return outcome.Undecidedf("the message differs on %s, "+
			"but the model may have written other tokens there: check a puppet", way)
	default:
		for i := range found {
			found[i].Message = "against whole chat, in " + way + " " + found[i].Message
		}
	}
	for _, f := range found {
		r.ReportOn(t, got, f)
	}
	return nil
}

// sameTokens reports whether two answers come from one generation. Without IDs, equal
// counts may hide another word, but not the loss of a whole part.
func sameTokens(a, b routes.Served, difference finding.Finding) bool {
	if len(a.IDs) > 0 && len(b.IDs) > 0 {
		// By the server's own count, events were lost or repeated on the way.
		damaged := a.OutputTokens == len(a.IDs) && b.OutputTokens == len(a.IDs) && len(b.IDs) != len(a.IDs)
		return damaged || slices.Equal(a.IDs, b.IDs)
	}
	sameCounts := a.OutputTokens > 0 && a.OutputTokens == b.OutputTokens && a.PromptTokens == b.PromptTokens
	ofWholeParts := []*cause.Cause{
		cause.CallLost, cause.CallAdded, cause.ReasoningLost, cause.ContentLost, cause.ArgumentsBroken,
	}
	return !a.Cut() && sameCounts && slices.Contains(ofWholeParts, cause.Of(difference.Cause))
}

func (r checker) holdsMarker(text string) bool {
	return slices.ContainsFunc(r.Markup.Markers, func(marker string) bool {
		marker = strings.TrimSpace(marker)
		return strings.HasPrefix(marker, "<") && strings.Contains(text, marker)
	})
}

func strippedMarkers(way string, want, got chat.Message) finding.Finding {
	f := cause.MarkerStripped.With("other-route").
		Newf("%s fuses the reasoning with the answer, with no marker between them: "+
			"special tokens were skipped before the parser saw them, as when a route does not adjust the request", way)
	return compare.Showing(f, want, got)
}
