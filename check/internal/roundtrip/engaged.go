package roundtrip

import (
	"cmp"
	"slices"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/grammars"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/controls/unknowntool"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/replay"
)

// PlanEngaged lists the cases of the engaged check.
func PlanEngaged(s *session.Session) ([]session.Job, error) {
	return append(s.Diagnose(s.Corpus.Where(func(e *corpus.Example) bool {
		return !e.VariesValue && (len(e.Message.ToolCalls) > 0 || e.Recorded != nil || e.Request.ResponseSchema().Given())
	}), judgeEngaged), planOverruns()...), nil
}

func judgeEngaged(s *session.Session, e *corpus.Example) ([]outcome.Symptom, error) {
	g, err := s.Witness.Generate(e)
	if err != nil {
		return nil, err
	}
	if _, err := s.Target.Render(e.Request); err != nil {
		return nil, err // a front end that does not render is not one without a grammar
	}
	if g.Rendered.Grammar == nil && !requests.ForcesCall(g.Request) && slices.ContainsFunc(g.Request.Tools, requests.IsStrict) {
		return outcome.Symptoms(g, cause.NoGrammar.With("strict").Newf("a tool is strict, yet there is no grammar, so its calls are unconstrained")), grammars.ErrNoGrammar
	}
	if g, _, err = s.Witness.Steer(g); g == nil || err != nil {
		return nil, cmp.Or(err, errProvesNothing)
	}

	var found []outcome.Symptom
	judged := false
	if s.Family != nil && !s.Witness.ForcesJSON(g.Request.Mode()) || e.Recorded != nil {
		result, err := renameCalls(s, e, g)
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
		broken, err := s.Witness.GenerateFrom(g.Request, c.message)
		if outcome.IsSkip(err) || err == nil && slices.Equal(broken.IDs, g.IDs) { // a named call in JSON shows no name
			continue
		} else if err != nil {
			return nil, err
		}
		if broken, _, err = s.Witness.Steer(broken); err != nil {
			return nil, err
		}
		if judged = true; broken != nil {
			found = append(found, admittedControl(s, c, broken)...)
		}
	}
	if !judged {
		return nil, outcome.Skipf("found no way to break this output")
	}
	return found, nil
}

var errProvesNothing = outcome.Skipf("the grammar does not accept the legitimate output, so a refusal would prove nothing")

// renameCalls changes each call's name among the tokens, which shows where and why a grammar lets go.
func renameCalls(s *session.Session, e *corpus.Example, g *generation.Generation) (finding.Result, error) {
	c := s.CaseOf(e.Name, g)
	c.Completion = g.Text()
	file := s.EmptyFile(g)
	file.Cases = []cases.Case{c}
	result, err := unknowntool.Check(&file, c, s.Vocab, func(generations [][]int) (admitted []bool, err error) {
		verdicts, err := s.Grammars.WalkAll(g, generations)
		for _, v := range verdicts {
			admitted = append(admitted, v.Outcome == replay.Accepted)
		}
		return admitted, err
	})
	return result, grammars.Blame(g, err)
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
	renamed[len(calls)-1].Name = "zzz"
	if _, exists := request.Tool("zzz"); !exists {
		add(cause.CallUnconstrained, `a call of "zzz", which is no tool`, g.Message.Content, renamed...)
	}
	if requests.ForcesCall(request) {
		add(cause.NoCall, "a turn without a call, though tool_choice is "+string(request.Mode()), new(corpus.Content))
	}
	if i := slices.IndexFunc(request.Tools, func(t chat.Tool) bool { return t.Name == corpus.OtherTool }); i >= 0 && request.Mode() == chat.Named {
		add(cause.WrongTool, "a call of another tool than tool_choice names", nil, corpus.OtherCall)
	}
	if !request.Parallel() {
		add(cause.TooManyCalls, "a second call, though parallel_tool_calls is false", g.Message.Content, calls[0], calls[0])
	}
	return controls
}

// admittedControl returns the finding for a control that the grammar accepts.
func admittedControl(s *session.Session, c control, broken *generation.Generation) []outcome.Symptom {
	f := c.cause.Newf("the grammar accepts %s: %s", c.what, outcome.Quoted(broken.Text()))
	f.Expected, f.Actual = "rejected", string(replay.Accepted)
	if c.cause == cause.TooManyCalls {
		// A front end may instead drop the second call when it parses.
		if reply, _, err := s.Target.Parse(broken); err != nil {
			f = cause.CallsUnconfirmed.With("two-calls").Recast(f)
			f.Message += "; the parser, which may drop it, could not be asked"
		} else if len(reply.Message.ToolCalls) <= 1 {
			return nil
		}
	}
	return outcome.Symptoms(broken, f)
}
