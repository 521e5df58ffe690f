package routes

import (
	"errors"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/check/internal/witness"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
	"github.com/tokenzero/tokenzero/replay"
)

// This file plays the corpus on a route, for a server whose output we choose.

// A playing is one generation as one route delivered it.
type playing struct {
	script.Played
	g      *generation.Generation
	script script.Script
	way    string           // how it was delivered, for a message
	stream *responsesStream // of a streamed response
	failed error            // the route's failure on this output
}

// corpusJobs returns a job for each example on a route, under a prefix; none if the server plays no script.
func (r routes) corpusJobs(prefix, route string, examples []*corpus.Example, judge func(*corpus.Example) ([]outcome.Symptom, error)) []session.Job {
	if r.Target.Need(target.Plays) != nil {
		return nil
	}
	if err := r.lacks(route); err != nil {
		return []session.Job{{Name: prefix + "/all", Run: func(*session.Trial) error { return err }}}
	}
	jobs := r.Diagnose(examples, func(_ *session.Session, e *corpus.Example) ([]outcome.Symptom, error) { return judge(e) })
	for i := range jobs {
		jobs[i].Name = prefix + "/" + jobs[i].Name
	}
	return jobs
}

// lacks returns a skip if the server has no such route. Any other failure is for a case to report.
func (r routes) lacks(route string) error {
	ids, err := r.Model.Encode(corpus.Content)
	if err == nil {
		_, err = r.Target.Play(script.Script{Request: chat.Request{Messages: r.Corpus.Ask().Messages}, IDs: ids, Cut: true, Route: route})
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return outcome.Skipf("%v", err)
	}
	return nil
}

// playedExamples returns the examples worth playing on each further route. A server that
// sets its own chunk borders runs a model for every token, so it gets the shapes of a turn alone.
func (r routes) playedExamples() []*corpus.Example {
	quick := r.Target.Need(target.SetsChunks) == nil
	return r.Corpus.Where(func(e *corpus.Example) bool {
		forced := requests.ForcesCall(e.Request)
		switch {
		case r.Effort > 1:
			return true
		case e.Unstreamed, e.Copies != nil:
			return false
		case r.Slow():
			return slices.Contains([]string{"auto/one-call", "auto/reasoning-and-answer", "auto/reasoning", "required/one-call", "auto/everything", "auto/tool-result"}, e.Name)
		case quick:
			return !e.VariesValue || !forced && (e.Place == 0 || e.Representative())
		}
		return !e.VariesValue && (!forced || strings.HasSuffix(e.Name, "/one-call"))
	})
}

// playExample plays an example on a route: whole, or token by token and then, where
// the chunks are ours to choose, with the end of reasoning and the calls in one delta.
func (r routes) playExample(e *corpus.Example, route string, streamed bool) ([]playing, error) {
	g, err := r.Witness.Parsable(e)
	if err != nil {
		return nil, err
	}
	if g.Message == nil {
		return nil, outcome.Skipf("the case holds no message")
	}
	first, err := r.playFirst(g, route, streamed)
	if err != nil {
		return nil, err
	}
	g = first.g
	end := tokens.Spell(r.Vocab, g.IDs).Through(g.Message.ReasoningText())
	if !streamed || !g.Reasons || len(g.Message.ToolCalls) == 0 || end < 2 || r.Target.Need(target.SetsChunks) != nil {
		return []playing{first}, nil
	}
	// A server that merges these two chunks still gets both parts in one delta.
	second, err := r.play(g, route, []int{end - 1, len(g.IDs) - end + 1})
	second.way = "streamed with the end of reasoning and the call in one delta"
	return []playing{first, second}, err
}

// playFirst plays g or, if the route has no way to switch thinking, its message as the model writes it by default.
func (r routes) playFirst(g *generation.Generation, route string, streamed bool) (playing, error) {
	var chunkLengths []int
	if streamed {
		chunkLengths = g.PerToken()
	}
	p, err := r.play(g, route, chunkLengths)
	if !errors.Is(p.failed, errors.ErrUnsupported) || !g.Request.TemplateArgs.Given() || !g.TemplateIDs {
		return p, err
	}
	request, message := g.Request, *g.Message
	request.TemplateArgs = chat.Value{}
	byDefault, _ := r.Model.Render(request) // GenerateFrom meets any error again
	if thinking, _ := r.Model.Render(r.Corpus.Thinking(request, true)); thinking != byDefault {
		message.Reasoning = nil
	} else if message.Reasoning == nil {
		message.Reasoning = new(corpus.Reasoning)
	}
	if g, err = r.Witness.GenerateFrom(request, message); err != nil {
		return p, err
	}
	if err := r.Grammars.Admitted(g); err != nil {
		return p, err
	}
	return r.playFirst(g, route, streamed)
}

// play returns an error only if the route cannot be judged on g. A failure after the model has written g is in the result.
func (r routes) play(g *generation.Generation, route string, chunkLengths []int) (playing, error) {
	p := playing{g: g, script: target.ScriptOf(g, route, chunkLengths), way: "whole"}
	if p.script.Stream {
		p.way = "streamed"
	}
	p.Played, p.failed = r.Target.Play(p.script)
	if err := r.wouldWrite(g, p.Rendered); err != nil {
		return p, err
	}
	switch err := r.blame(route, p.Body, p.failed); {
	case outcome.IsFault(err), isRefusal(err) && p.Followed:
		return p, nil
	case err != nil:
		return p, err
	case !p.Followed:
		return p, outcome.Skipf("the grammar of %s kept the model from writing this output", route)
	}
	if route == openai.ResponsesRoute && p.script.Stream {
		p.stream = readResponsesStream(p.Events)
		p.Answer = p.stream.answer()
	}
	return p, nil
}

// wouldWrite returns a skip if no model would write g, given what a route handed to the engine. That may be nil, for unknown.
func (r routes) wouldWrite(g *generation.Generation, rendered *frontend.Rendered) error {
	if rendered == nil {
		return nil
	}
	if !witness.EndAlike(g.PromptIDs, rendered.PromptIDs) {
		return outcome.Skipf("this route's prompt ends otherwise than that of chat, so the template does not show what follows it")
	}
	if rendered.Grammar == nil || g.Finish != "stop" {
		return nil
	}
	onRoute := *g
	onRoute.Rendered = *rendered
	compiled, err := r.Grammars.Of(&onRoute)
	if err != nil {
		return err
	}
	verdict, err := compiled.Walk(g.IDs)
	if err == nil && !slices.Contains([]replay.Outcome{replay.Accepted, replay.Unconstrained}, verdict.Outcome) {
		return outcome.Skipf("this route's own grammar forbids this output")
	}
	return err
}

// symptoms returns findings about a playing, with the request that shows them.
func (r routes) symptoms(p playing, found ...finding.Finding) []outcome.Symptom {
	for i := range found {
		found[i].Message = "on " + p.script.Route + ", " + p.way + ": " + found[i].Message
		found[i].Repro = &finding.Repro{Request: p.Body, Command: r.Target.PlayCommand(p.script)}
	}
	return outcome.Symptoms(p.g, found...)
}
