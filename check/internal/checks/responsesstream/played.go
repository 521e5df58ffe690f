package responsesstream

import (
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/routes"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// playedStreams lists the cases of responses-stream that play the corpus. The findings of simplest are reported
// already.
func (r checker) playedStreams(simplest func() []finding.Finding) []pass.Job {
	examine := func(g *generation.Generation) (found []outcome.Symptom, err error) {
		playings, err := r.PlayExample(g, openai.ResponsesRoute, true)
		var seen []finding.Finding
		for _, p := range playings {
			if p.Stream == nil {
				return found, outcome.Coveredf("the route sends no whole stream for this output, " +
					"which entry-point-parity reports")
			}
			for _, f := range p.Stream.Findings {
				if known := outcome.HasKind(simplest(), f); known && f.Severity == finding.Error && err == nil {
					err = outcome.Coveredf("a simpler case of events fails in the same way")
				} else if !known && !outcome.HasKind(seen, f) {
					seen = append(seen, f)
					found = append(found, r.Symptoms(p, f)...)
				}
			}
		}
		return found, err
	}
	jobs := r.CorpusJobs("events", openai.ResponsesRoute, examine)
	for i, job := range jobs {
		if job.Example != nil && !job.Example.HasPlainValues() {
			jobs[i].Tier = corpus.Full
		}
	}
	if len(jobs) < 2 { // there is no route
		return jobs
	}
	return append(jobs, pass.Job{Name: "truncation/scripted", Run: r.judgeCutScript})
}

// judgeCutScript ends a turn inside its reasoning, as max_output_tokens does.
func (r checker) judgeCutScript(t *pass.Trial) error {
	complete, err := r.Writer.WriteAdmitted(r.Corpus.Basic(corpus.NoTools, corpus.Thinks|corpus.Says))
	if err != nil {
		return err
	}
	playings, err := r.PlayExample(complete, openai.ResponsesRoute, false)
	if err != nil {
		return err
	}
	whole := playings[0]
	end := whole.Output.Spelled().Through(corpus.Reasoning)
	if end < 2 || outcome.HasError(routes.Differences(whole)) {
		return outcome.Coveredf("the route does not deliver the reasoning of the complete turn")
	}
	g := whole.Output.With(whole.Output.IDs[:end-1])
	for _, chunkLengths := range [][]int{nil, g.PerToken()} {
		cut, err := r.Play(g, openai.ResponsesRoute, chunkLengths)
		if err != nil {
			return err
		}
		found := compare.Finish("length", cut.FinishReason, 0)
		if cut.Failed != nil {
			found = routes.Differences(cut)
		} else if publishesReasoning(whole.Message, cut.Message) {
			found = outcome.One(reasoningAsAnswer(cut.Message))
		}
		if len(found) > 0 {
			t.Report(g, r.Symptoms(cut, found...)[0].Finding)
			break
		}
	}
	return nil
}
