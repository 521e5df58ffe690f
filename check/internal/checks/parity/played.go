package parity

import (
	"slices"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/routes"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// playedParity lists the cases of entry-point-parity that play the corpus. Chat has checks of its own.
func (r checker) playedParity() (jobs []pass.Job) {
	for _, way := range []struct {
		name, route string
		streamed    bool
	}{
		{"responses", openai.ResponsesRoute, false}, {"responses-stream", openai.ResponsesRoute, true},
		{"messages", openai.MessagesRoute, false}, {"messages-stream", openai.MessagesRoute, true},
	} {
		examine := func(g *generation.Generation) (found []outcome.Symptom, err error) {
			playings, err := r.PlayExample(g, way.route, way.streamed)
			for i := 0; i < len(playings) && len(found) == 0 && err == nil; i++ {
				found, err = r.judgeAgainstChat(playings[i])
			}
			return found, err
		}
		jobs = append(jobs, r.CorpusJobs(way.name, way.route, examine)...)
	}
	return jobs
}

// judgeAgainstChat blames a route for a difference only if chat, given the same tokens in the same chunks, lacks it.
func (r checker) judgeAgainstChat(p routes.Playing) ([]outcome.Symptom, error) {
	if p.Rendered != nil && p.Rendered.Grammar == nil && p.Output.Rendered.Grammar != nil && !p.Script.Stream &&
		(requests.ForcesCall(p.Output.Request) || p.Output.Request.ResponseSchema().Given()) {
		return r.Symptoms(p,
			cause.NoGrammar.Newf("the request gets no grammar and no error, though chat gives it one")), nil
	}
	found := routes.Differences(p)
	if len(found) == 0 {
		return nil, nil
	}
	inChat, err := r.Play(p.Output, openai.ChatRoute, p.Script.ChunkLengths)
	if err != nil {
		return nil, err
	}
	shared := routes.Differences(inChat)
	if outcome.HasError(shared) {
		return nil, outcome.Coveredf("the chat route gets this output wrong too, so the fault is not this route's own")
	}
	own := slices.DeleteFunc(found, func(f finding.Finding) bool { return outcome.HasKind(shared, f) })
	return r.Symptoms(p, own...), nil
}
