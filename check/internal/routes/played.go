package routes

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/judge"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/check/internal/writer"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// This file plays the corpus on a route, for a server whose output we choose.

// Playing is one generation as one route delivered it.
type Playing struct {
	script.Played
	Output *generation.Generation
	Script script.Script
	Way    string  // how it was delivered, for a message
	Stream *Stream // of a streamed response
	Failed error   // the route's failure on this output
}

// ErrForbidden skips an output that a route's grammar does not let out.
var ErrForbidden = outcome.Skipf("the route's grammar kept the model from writing this output")

// CorpusJobs returns a job for each example on a route, under a prefix; none if the server plays no script.
func (r Client) CorpusJobs(
	prefix, route string, examine func(*generation.Generation) ([]outcome.Symptom, error),
) []pass.Job {
	if !r.Target.Can(target.Plays) {
		return nil
	}
	if err := r.lacks(route); err != nil {
		return []pass.Job{{Name: prefix + "/all", Run: func(*pass.Trial) error { return err }}}
	}
	ofRoute := func(_ *pass.Pass, g *generation.Generation) ([]outcome.Symptom, error) {
		return examine(g)
	}
	jobs := r.Diagnose(r.Corpus.Examples, r.Writer.WriteAdmitted, ofRoute)
	for i, job := range jobs {
		e := job.Example
		jobs[i].Name, jobs[i].Tier = prefix+"/"+job.Name, tierOnRoutes(e)
		jobs[i].Kind = prefix + " " + string(e.Choice)
		if e.Choice == corpus.Auto && e.HasPlainValues() {
			last := e.Request.Messages[len(e.Request.Messages)-1]
			jobs[i].Kind += fmt.Sprint(e.Turn().Has(corpus.Thinks), e.Turn().Has(corpus.Calls), last.Role)
		} else if e.Choice != corpus.Required {
			jobs[i].Kind = jobs[0].Kind
		}
	}
	return jobs
}

// lacks returns a skip if the server has no such route. Any other failure is for a case to report.
func (r Client) lacks(route string) error {
	ids, err := r.Model.Encode(corpus.Content)
	if err == nil {
		request := chat.Request{Messages: r.Corpus.Ask().Messages}
		_, err = r.Target.Play(script.Script{Request: request, IDs: ids, Cut: true, Route: route})
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return outcome.Skipf("%v", err)
	}
	return nil
}

// tierOnRoutes returns the tier of an example on a further route. Chat has met all of the corpus.
func tierOnRoutes(e *corpus.Example) corpus.Tier {
	switch {
	case e.Strict() || e.Repeats || e.Place&^(corpus.InArgument|corpus.InText|corpus.InName) != 0:
		return corpus.Full
	case e.Choice == corpus.Auto && e.Varies == corpus.TurnShape && (e.Trigger == "" || e.Turn() == corpus.Everything):
		return corpus.Core
	}
	return corpus.Default
}

// PlayExample plays an example on a route: whole, or token by token and then, where
// the chunks are ours to choose, with the end of reasoning and the calls in one delta.
func (r Client) PlayExample(g *generation.Generation, route string, streamed bool) ([]Playing, error) {
	if g.Message == nil {
		return nil, outcome.Skipf("the case holds no message")
	}
	first, err := r.playFirst(g, route, streamed)
	if err != nil {
		return nil, err
	}
	g = first.Output
	end := g.Spelled().Through(g.Message.ReasoningText())
	if !streamed || !g.Reasons || len(g.Message.ToolCalls) == 0 || end < 2 || !r.Target.Can(target.SetsChunks) {
		return []Playing{first}, nil
	}
	// A server that merges these two chunks still gets both parts in one delta.
	second, err := r.Play(g, route, []int{end - 1, len(g.IDs) - end + 1})
	second.Way = "streamed with the end of reasoning and the call in one delta"
	return []Playing{first, second}, err
}

// playFirst plays g or, if the route has no way to switch thinking, its message as the model writes it by default.
func (r Client) playFirst(g *generation.Generation, route string, streamed bool) (Playing, error) {
	var chunkLengths []int
	if streamed {
		chunkLengths = g.PerToken()
	}
	p, err := r.Play(g, route, chunkLengths)
	if !errors.Is(p.Failed, errors.ErrUnsupported) || !g.Request.TemplateArgs.Given() || !g.TemplateIDs {
		return p, err
	}
	if g, err = r.Writer.WriteUnswitched(g.Request, *g.Message); err != nil {
		return p, err
	}
	if err := r.Writer.Allowed(g); err != nil {
		return p, err
	}
	return r.playFirst(g, route, streamed)
}

// Play returns an error only if the route cannot be judged on g. A failure
// after the model has written g is in the result.
func (r Client) Play(g *generation.Generation, route string, chunkLengths []int) (Playing, error) {
	p := Playing{Output: g, Script: target.ScriptOf(g, route, chunkLengths), Way: "whole"}
	if p.Script.Stream {
		p.Way = "streamed"
	}
	p.Played, p.Failed = r.Target.Play(p.Script)
	if err := r.wouldWrite(g, p.Rendered); err != nil {
		return p, err
	}
	switch err := r.Blame(route, p.Body, p.Failed); {
	case outcome.IsFault(err), IsRefusal(err) && p.Followed:
		return p, nil
	case err != nil:
		return p, err
	case !p.Followed:
		return p, ErrForbidden
	}
	if route == openai.ResponsesRoute && p.Script.Stream {
		p.Stream = ReadStream(p.Events)
		p.Answer = p.Stream.answer()
	}
	return p, nil
}

// wouldWrite returns a skip if no model would write g, given what a route
// handed to the engine. That may be nil, for unknown.
func (r Client) wouldWrite(g *generation.Generation, rendered *frontend.Rendered) error {
	if rendered == nil {
		return nil
	}
	if !writer.EndAlike(g.PromptIDs, rendered.PromptIDs) {
		return outcome.Skipf("this route's prompt ends otherwise than that of chat, " +
			"so the template does not show what follows it")
	}
	if rendered.Grammar == nil || g.Finish != "stop" {
		return nil
	}
	onRoute := *g
	onRoute.Rendered = *rendered
	compiled, err := r.XGrammar.Of(&onRoute)
	if err != nil {
		return err
	}
	verdict, err := compiled.Walk(g.IDs)
	if err == nil && judge.Forbids(verdict) {
		return ErrForbidden
	}
	return err
}

// Symptoms returns findings about a playing, with the request that shows them.
func (r Client) Symptoms(p Playing, found ...finding.Finding) []outcome.Symptom {
	for i := range found {
		found[i].Message = "on " + p.Script.Route + ", " + p.Way + ": " + found[i].Message
		if p.Script.Route == openai.ResponsesRoute {
			found[i].Delivery = cmp.Or(found[i].Delivery, finding.Responses)
		}
		found[i].Repro = &finding.Repro{Request: p.Body, Command: r.Target.PlayCommand(p.Script)}
	}
	return outcome.Symptoms(p.Output, found...)
}

// Differences returns how what the client got differs from what the model wrote.
func Differences(p Playing) []finding.Finding {
	if p.Failed != nil {
		return outcome.One(RouteFails.Newf("it fails on valid output: %s", safetext.Head(p.Failed.Error(), 400)))
	}
	found := compare.Messages(p.Output.Expected(), p.Message)
	return append(found, compare.Finish(p.Output.Finish, p.FinishReason, len(p.Message.ToolCalls))...)
}
