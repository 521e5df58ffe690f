package engaged

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/judge"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/controls/unknowntool"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/replay"
)

func plan(p *pass.Pass) ([]pass.Job, error) {
	jobs := p.Diagnose(p.Corpus.Where(canBeBroken), p.Writer.Write, examine)
	for i, job := range jobs {
		e := job.Example
		// Only these decide whether there is a grammar, and when it starts.
		jobs[i].Kind = fmt.Sprint(e.Choice, e.Strict(), e.Request.Parallel(),
			e.Choice == corpus.Named && len(e.Request.Tools) > 1,
			e.Choice == corpus.Required && !e.Strict() && e.Turn().Has(corpus.Thinks))
		if e.Varies >= corpus.Neighbour {
			jobs[i].Kind = e.Kind + string(e.Choice)
		}
		if slices.ContainsFunc(jobs[:i], func(earlier pass.Job) bool { return earlier.Kind == jobs[i].Kind }) {
			jobs[i].Tier = corpus.Default
		}
	}
	return slices.Concat(jobs, planOverruns(), planRoutes(p), []pass.Job{{Name: "none/call", Run: examineNone}}), nil
}

func canBeBroken(e *corpus.Example) bool {
	switch e.Varies {
	case corpus.Neighbour, corpus.Recording:
		return true
	case corpus.UserTool:
		return !e.Repeats || e.Choice == corpus.Required && !e.Base.Repeats
	}
	return e.HasPlainValues() && (e.Turn().Has(corpus.Calls) || e.Choice == corpus.JSONAnswer)
}

// asksForGrammar reports whether the request obliges a server to constrain its calls.
func asksForGrammar(request chat.Request) bool {
	return requests.ForcesCall(request) || slices.ContainsFunc(request.Tools, requests.IsStrict)
}

func examine(p *pass.Pass, g *generation.Generation) ([]outcome.Symptom, error) {
	admitted, _, err := p.Writer.Steer(g)
	if errors.Is(err, judge.ErrNoGrammar) && asksForGrammar(g.Request) && !requests.ForcesCall(g.Request) {
		f := cause.NoGrammar.With("strict").
			Newf("a tool is strict, yet there is no grammar, so its calls are unconstrained")
		return outcome.Symptoms(g, f), err
	}
	if admitted == nil || err != nil {
		return nil, cmp.Or(err, errProvesNothing)
	}
	g = admitted
	var found []outcome.Symptom
	judged := false
	inOwnFormat := p.Family != nil && !p.Writer.ForcesJSON(g.Request.Mode()) || g.Example.Recorded != nil
	if inOwnFormat && g.OnXGrammar() {
		result, err := renameCalls(p, g)
		if err != nil {
			return nil, err
		}
		found, judged = outcome.Symptoms(g, result.Findings...), result.Skipped == ""
	}
	anyCallPasses := len(found) > 0
	for _, c := range controlsOf(g) {
		if anyCallPasses && len(c.message.ToolCalls) > 0 {
			continue
		}
		broken, err := p.Writer.WriteMessage(g.Request, c.message)
		if outcome.IsSkip(err) || err == nil && slices.Equal(broken.IDs, g.IDs) { // a named call in JSON shows no name
			continue
		} else if err != nil {
			return found, err
		}
		out, err := letsOut(p, broken, g)
		if err != nil {
			return found, err
		}
		judged = true
		if out == nil {
			continue
		}
		symptoms := admittedControl(p, c, out)
		if c.cause == cause.CallUnconstrained {
			if culprit := keywordThatUnconstrains(p, out); culprit != "" { // whatever else gets out follows from that
				symptoms[0].Message = "calls are not constrained, because of " + culprit + ": " + symptoms[0].Message
				return append(found, symptoms...), nil
			}
		}
		found = append(found, symptoms...)
	}
	if !judged {
		return nil, outcome.Skipf("the request rules out nothing that can be written in place of this output")
	}
	return found, nil
}

// letsOut returns broken as the grammar lets the model write it, or nil. In a grammar that we see,
// it also tries other whitespace, since one refusal of that would hide all that follows.
func letsOut(p *pass.Pass, broken, like *generation.Generation) (*generation.Generation, error) {
	if broken.Rendered.Grammar == nil {
		return p.Writer.LetsOut(broken, like)
	}
	out, _, err := p.Writer.Steer(broken)
	return out, err
}

var errProvesNothing = outcome.Coveredf(
	"the grammar does not accept the legitimate output, so a refusal would prove nothing",
)

// renameCalls changes each call's name among the tokens, which shows where and why a grammar lets go.
func renameCalls(p *pass.Pass, g *generation.Generation) (finding.Result, error) {
	c := p.CaseOf(g.Example.Name, g)
	c.Completion = g.Text()
	file := p.EmptyFile(g)
	file.Cases = []cases.Case{c}
	result, err := unknowntool.Check(&file, c, p.Vocab, func(generations [][]int) (admitted []bool, err error) {
		verdicts, err := p.Masks.WalkAll(g, generations)
		for _, v := range verdicts {
			admitted = append(admitted, v.Outcome == replay.Accepted)
		}
		return admitted, err
	})
	return result, judge.Blame(g, err)
}

// control is a message that breaks a request. The template writes it, so it needs no family.
type control struct {
	cause   *cause.Cause
	what    string
	message chat.Message
}

func controlsOf(g *generation.Generation) []control {
	if g.Message == nil {
		return nil
	}
	var controls []control
	add := func(admitted *cause.Cause, what string, content *string, calls ...chat.ToolCall) {
		m := *g.Message
		m.Content, m.ToolCalls = content, slices.Clone(calls)
		for i := range m.ToolCalls {
			m.ToolCalls[i].ID = "" // some formats spell the name in it
		}
		controls = append(controls, control{admitted, what, m})
	}
	request, calls := g.Request, g.Message.ToolCalls
	if len(calls) == 0 {
		if request.ResponseSchema().Given() {
			add(cause.NoCall, "prose where response_format asks for JSON", new(corpus.Content))
		}
		return controls
	}
	renamed := slices.Clone(calls)
	renamed[len(calls)-1].Name = corpus.UnknownTool
	_, exists := request.Tool(corpus.UnknownTool)
	if !exists && (g.Rendered.Grammar != nil || asksForGrammar(request)) {
		add(cause.CallUnconstrained, `a call of "zzz", which is no tool`, g.Message.Content, renamed...)
	}
	if requests.ForcesCall(request) {
		add(cause.NoCall, "a turn without a call, though tool_choice is "+string(request.Mode()), new(corpus.Content))
	}
	if _, offered := request.Tool(corpus.OtherTool); offered && request.Mode() == chat.Named {
		add(cause.WrongTool, "a call of another tool than tool_choice names", nil, corpus.OtherCall)
	}
	if !request.Parallel() {
		const what = "a second call, though parallel_tool_calls is false"
		add(cause.TooManyCalls, what, g.Message.Content, calls[0], calls[0])
	}
	return controls
}

// admittedControl returns the finding for a control that the grammar accepts.
func admittedControl(p *pass.Pass, c control, broken *generation.Generation) []outcome.Symptom {
	f := c.cause.Newf("the grammar accepts %s: %s", c.what, safetext.Quoted(broken.Text()))
	f.Expected, f.Actual = "rejected", string(replay.Accepted)
	if c.cause == cause.TooManyCalls {
		// A front end may instead drop the second call when it parses.
		if reply, _, err := p.Target.Parse(broken); err != nil {
			f = cause.CallsUnconfirmed.With("two-calls").Recast(f)
			f.Message += "; the parser, which may drop it, could not be asked"
		} else if len(reply.Message.ToolCalls) <= 1 {
			return nil
		}
	}
	return outcome.Symptoms(broken, f)
}
