package engaged

import (
	"errors"
	"path"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/routes"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// planRoutes lists, for each further route, the case in which tool_choice must keep a plain answer from coming out.
// Each route words the choice in its own way, and a server may lose it in translation.
func planRoutes(p *pass.Pass) (jobs []pass.Job) {
	if !p.Target.Can(target.Plays) {
		return nil
	}
	for _, route := range []string{openai.ResponsesRoute, openai.MessagesRoute} {
		for _, mode := range []chat.Mode{chat.Required, chat.Named} {
			run := func(t *pass.Trial) error { return examineRoute(t, route, mode) }
			jobs = append(jobs, pass.Job{Name: path.Base(route) + "/" + string(mode), Tier: corpus.Default, Run: run})
		}
	}
	return jobs
}

func examineRoute(t *pass.Trial, route string, mode chat.Mode) error {
	request := corpus.Forcing(t.Corpus.Ask(corpus.Tide()), mode, "tide")
	answer := chat.Message{Role: "assistant", Content: new(corpus.Content)}
	g, err := t.Writer.WriteUnswitched(request, answer) // these routes have no standard switch for thinking
	if err != nil {
		return err
	}
	if err := t.Writer.Allowed(g); err == nil {
		return outcome.Coveredf("the chat route does not enforce this tool_choice either, " +
			"so the fault is not this route's own")
	} else if !outcome.IsSkip(err) {
		return err
	}
	played, err := routes.Of(t.Pass).Play(g, route, nil)
	switch {
	case errors.Is(err, routes.ErrForbidden):
		return nil
	case err != nil:
		return err
	case played.Failed != nil:
		return outcome.Coveredf("%v", played.Failed)
	case played.Rendered != nil && played.Rendered.Grammar == nil:
		return outcome.Coveredf("the route gives the request no grammar, which entry-point-parity reports")
	}
	f := cause.NoCall.With(path.Base(route)+"-route").Newf(
		"%s accepts a turn without a call, though tool_choice is %s and the chat route enforces it", route, mode)
	f.Repro = &finding.Repro{Command: t.Target.PlayCommand(played.Script)}
	t.Report(g, f)
	return nil
}
