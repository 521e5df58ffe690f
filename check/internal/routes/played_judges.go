package routes

import (
	"slices"

	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// playedParity lists the cases of entry-point-parity that play the corpus. Chat has checks of its own.
func (r routes) playedParity() (jobs []session.Job) {
	for _, way := range []struct {
		name, route string
		streamed    bool
	}{
		{"responses", openai.ResponsesRoute, false}, {"responses-stream", openai.ResponsesRoute, true},
		{"messages", openai.MessagesRoute, false}, {"messages-stream", openai.MessagesRoute, true},
	} {
		jobs = append(jobs, r.corpusJobs(way.name, way.route, r.playedExamples(), func(e *corpus.Example) ([]outcome.Symptom, error) {
			playings, err := r.playExample(e, way.route, way.streamed)
			var found []outcome.Symptom
			for i := 0; i < len(playings) && len(found) == 0 && err == nil; i++ {
				found, err = r.judgeAgainstChat(playings[i])
			}
			return found, err
		})...)
	}
	return jobs
}

// differences returns how what the client got differs from what the model wrote.
func differences(p playing) []finding.Finding {
	if p.failed != nil {
		return outcome.One(cause.RouteFails.Newf("it fails on valid output: %s", safetext.Head(p.failed.Error(), 400)))
	}
	return append(compare.Messages(p.g.Expected(), p.Message), compare.Finish(p.g.Finish, p.FinishReason, len(p.Message.ToolCalls))...)
}

// judgeAgainstChat blames a route for a difference only if chat, given the same tokens in the same chunks, lacks it.
func (r routes) judgeAgainstChat(p playing) ([]outcome.Symptom, error) {
	if p.Rendered != nil && p.Rendered.Grammar == nil && p.g.Rendered.Grammar != nil && !p.script.Stream &&
		(requests.ForcesCall(p.g.Request) || p.g.Request.ResponseSchema().Given()) {
		return r.symptoms(p, cause.NoGrammar.Newf("the request gets no grammar and no error, though chat gives it one")), nil
	}
	found := differences(p)
	if len(found) == 0 {
		return nil, nil
	}
	inChat, err := r.play(p.g, openai.ChatRoute, p.script.ChunkLengths)
	if err != nil {
		return nil, err
	}
	shared := differences(inChat)
	if outcome.HasError(shared) {
		return nil, outcome.Skipf("the chat route gets this output wrong too, so the fault is not this route's own")
	}
	return r.symptoms(p, slices.DeleteFunc(found, func(f finding.Finding) bool { return hasCause(shared, f) })...), nil
}

func hasCause(findings []finding.Finding, f finding.Finding) bool {
	return slices.ContainsFunc(findings, func(other finding.Finding) bool { return other.Kind() == f.Kind() })
}

// playedStreams lists the cases of responses-stream that play the corpus. The findings of simplest are reported already.
func (r routes) playedStreams(simplest func() []finding.Finding) []session.Job {
	turns := slices.DeleteFunc(r.playedExamples(), func(e *corpus.Example) bool { return e.VariesValue && r.Effort == 1 })
	jobs := r.corpusJobs("events", openai.ResponsesRoute, turns, func(e *corpus.Example) (found []outcome.Symptom, err error) {
		playings, err := r.playExample(e, openai.ResponsesRoute, true)
		var seen []finding.Finding
		for _, p := range playings {
			if p.stream == nil {
				return found, outcome.Skipf("the route sends no whole stream for this output, which entry-point-parity reports")
			}
			for _, f := range p.stream.findings {
				if known := hasCause(simplest(), f); known && f.Severity == finding.Error && err == nil {
					err = outcome.Skipf("a simpler case of events fails in the same way")
				} else if !known && !hasCause(seen, f) {
					seen, found = append(seen, f), append(found, r.symptoms(p, f)...)
				}
			}
		}
		return found, err
	})
	if _, err := r.poster(); err == nil || len(jobs) < 2 { // truncation/responses has a free answer to cut, or there is no route
		return jobs
	}
	return append(jobs, session.Job{Name: "truncation/scripted", Run: r.judgeCutScript})
}

// judgeCutScript ends a turn inside its reasoning, as max_output_tokens does.
func (r routes) judgeCutScript(t *session.Trial) error {
	playings, err := r.playExample(r.Corpus.Named("no-tools/reasoning"), openai.ResponsesRoute, false)
	if err != nil {
		return err
	}
	whole := playings[0]
	end := tokens.Spell(r.Vocab, whole.g.IDs).Through(corpus.Reasoning)
	if end < 2 || outcome.HasError(differences(whole)) {
		return outcome.Skipf("the route does not deliver the reasoning of the complete turn")
	}
	g := whole.g.With(whole.g.IDs[:end-1])
	for _, chunkLengths := range [][]int{nil, g.PerToken()} {
		cut, err := r.play(g, openai.ResponsesRoute, chunkLengths)
		if err != nil {
			return err
		}
		found := compare.Finish("length", cut.FinishReason, 0)
		if cut.failed != nil {
			found = differences(cut)
		} else if publishesReasoning(whole.Message, cut.Message) {
			found = outcome.One(cause.ReasoningAsContent.With("responses-route").When(finding.CutOff).Newf("cut off inside its reasoning, the response gives %s as the answer", outcome.Quoted(cut.Message.ContentText())))
		}
		if len(found) > 0 {
			t.Report(g, r.symptoms(cut, found...)[0].Finding)
			break
		}
	}
	return nil
}
