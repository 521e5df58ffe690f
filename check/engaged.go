package check

import (
	"slices"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/unknowntool"
	"github.com/tokenzero/tokenzero/replay"
)

func init() {
	register(Check{
		Name: unknowntool.Name,
		Doc:  "The grammar really constrains calls: it refuses an unknown tool, and whatever else breaks the request.",
		plan: func(s *session) ([]job, error) {
			return diagnose(s.where(func(e *example) bool {
				return !e.detail && (len(e.message.ToolCalls) > 0 || e.recorded != nil || e.request.ResponseSchema().Given())
			}), s.judgeEngaged), nil
		},
	})
}

func (s *session) judgeEngaged(e *example) ([]symptom, error) {
	g, err := s.generate(e)
	if err != nil {
		return nil, err
	}
	if _, err := s.render(e.request); err != nil {
		return nil, err // a front end that does not render is not one without a grammar
	}
	if g.rendered.Grammar == nil && !forced(g.request) && slices.ContainsFunc(g.request.Tools, isStrict) {
		return symptoms(g, warningf("strict-not-enforced", "a tool is strict, yet there is no grammar, so its calls are unconstrained")), errNoGrammar
	}
	// A control proves nothing unless its twin is accepted.
	if verdict, err := s.walk(g); err != nil {
		return nil, err
	} else if verdict.Outcome != replay.Accepted {
		return nil, skipf("the grammar does not accept the legitimate output, so a refusal would prove nothing")
	}

	judged := false
	if s.family != nil && !s.forcesJSON(g.request.Mode()) || e.recorded != nil {
		result, err := s.renameCalls(e, g)
		if err != nil || len(result.Findings) > 0 {
			return symptoms(g, result.Findings...), err
		}
		judged = result.Skipped == ""
	}
	var found []symptom
	for _, c := range controlsOf(g) {
		broken, err := s.generateFrom(g.request, c.message)
		if isSkip(err) || err == nil && slices.Equal(broken.ids, g.ids) { // a named call in JSON shows no name
			continue
		} else if err != nil {
			return nil, err
		}
		verdict, err := s.walk(broken)
		if err != nil {
			return nil, err
		}
		if judged = true; verdict.Outcome == replay.Accepted {
			found = append(found, s.admittedControl(c, broken)...)
		}
	}
	if !judged {
		return nil, skipf("found no way to break this output")
	}
	return found, nil
}

func isStrict(tool chat.Tool) bool { return tool.Strict != nil && *tool.Strict }

// renameCalls changes each call's name among the tokens, which shows where and why a grammar lets go.
func (s *session) renameCalls(e *example, g *generation) (finding.Result, error) {
	compiled, err := s.grammar(g)
	if err != nil {
		return finding.Result{}, err
	}
	c := s.caseOf(e.name, g)
	c.Completion = s.text(g)
	file := s.emptyFile(g)
	file.Cases = []cases.Case{c}
	result, err := unknowntool.Check(&file, c, s.vocab, func(generations [][]int) (admitted []bool, err error) {
		verdicts, err := compiled.WalkAll(generations)
		for _, v := range verdicts {
			admitted = append(admitted, v.Outcome == replay.Accepted)
		}
		return admitted, err
	})
	return result, blameGrammar(g, err)
}

// control is a message that breaks a request. The template writes it, so it needs no family.
type control struct {
	cause, what string
	message     chat.Message
}

const secondCallAdmitted = "second-call-admitted"

func controlsOf(g *generation) []control {
	if g.message == nil {
		return nil
	}
	var controls []control
	add := func(cause, what string, content *string, calls ...chat.ToolCall) {
		m := *g.message
		m.Content, m.ToolCalls = content, slices.Clone(calls)
		for i := range m.ToolCalls {
			m.ToolCalls[i].ID = "" // some formats spell the name in it
		}
		controls = append(controls, control{cause, what, m})
	}
	request, calls := g.request, g.message.ToolCalls
	if len(calls) == 0 {
		if request.ResponseSchema().Given() {
			add("prose-admitted", "prose where response_format asks for JSON", new(sampleContent))
		}
		return controls
	}
	renamed := slices.Clone(calls)
	renamed[len(calls)-1].Name = "zzz"
	if _, exists := request.Tool("zzz"); !exists {
		add("call-unconstrained", `a call of "zzz", which is no tool`, g.message.Content, renamed...)
	}
	if forced(request) {
		add("answer-admitted", "a turn without a call, though tool_choice is "+string(request.Mode()), new(sampleContent))
	}
	if i := slices.IndexFunc(request.Tools, func(t chat.Tool) bool { return t.Name == otherTool }); i >= 0 && request.Mode() == chat.Named {
		add("other-tool-admitted", "a call of another tool than tool_choice names", nil, otherCall)
	}
	if !request.Parallel() {
		add(secondCallAdmitted, "a second call, though parallel_tool_calls is false", g.message.Content, calls[0], calls[0])
	}
	return controls
}

// admittedControl returns the finding for a control that the grammar accepts.
func (s *session) admittedControl(c control, broken *generation) []symptom {
	f := errorf(c.cause, "the grammar accepts %s: %s", c.what, quoted(s.text(broken)))
	f.Expected, f.Actual = "rejected", string(replay.Accepted)
	if c.cause == secondCallAdmitted {
		// A front end may instead drop the second call when it parses.
		if reply, _, err := s.parse(broken); err != nil {
			f.Severity, f.Message = finding.Warning, f.Message+"; the parser, which may drop it, could not be asked"
		} else if len(reply.Message.ToolCalls) <= 1 {
			return nil
		}
	}
	return symptoms(broken, f)
}
