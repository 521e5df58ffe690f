package roundtrip

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// This file judges a grammar that the server does not show, by what it lets a puppet write.

// PlanHiddenTemplate lists the cases of the template check for a hidden grammar. Each output must come out.
func PlanHiddenTemplate(s *session.Session) ([]session.Job, error) {
	return append(s.Diagnose(s.Corpus.Where(func(e *corpus.Example) bool { return !e.Edited() }), judgeOutput), s.SkippedInputs()...), nil
}

// PlanHiddenEngaged lists the cases of the engaged check for a hidden grammar. What breaks the request must not come out.
func PlanHiddenEngaged(s *session.Session) ([]session.Job, error) {
	return append(s.Diagnose(s.Corpus.Where(func(e *corpus.Example) bool {
		if e.VariesValue || e.Recorded != nil || len(e.Message.ToolCalls) == 0 && !e.Request.ResponseSchema().Given() {
			return false
		}
		// Each refusal is slow, so vary only what decides whether there is a grammar, and when it starts.
		simple := len(e.Message.ToolCalls) <= 1 && len(e.Request.Messages) == 1 && e.Request.TemplateArgs.Equal(s.Corpus.Ask().TemplateArgs)
		return !s.Slow() || e.Name == "required/reasoning" ||
			simple && (len(e.Message.ToolCalls) == 0 || e.Message.Content == nil && (len(e.Request.Tools) == 1 || e.Request.Mode() == chat.Named))
	}), judgeHiddenEngaged), forcedOnRoutes(s)...), nil
}

func judgeHiddenEngaged(s *session.Session, e *corpus.Example) ([]outcome.Symptom, error) {
	g, err := s.Witness.Parsable(e) // unless this comes out, a refusal proves nothing
	if err != nil {
		return nil, err
	}
	var found []outcome.Symptom
	judged := false
	for _, c := range controlsOf(g) {
		if c.cause == cause.CallUnconstrained && !requests.ForcesCall(g.Request) && !slices.ContainsFunc(g.Request.Tools, requests.IsStrict) {
			continue // the request does not ask for a grammar
		}
		broken, err := s.Witness.GenerateFrom(g.Request, c.message)
		if outcome.IsSkip(err) || err == nil && slices.Equal(broken.IDs, g.IDs) { // a named call in JSON shows no name
			continue
		} else if err != nil {
			return found, err
		}
		out, err := s.Witness.LetsOut(broken, g)
		if err != nil {
			return found, err
		}
		if judged = true; out != nil {
			found = append(found, admittedControl(s, c, out.Parsed())...)
		}
	}
	if !judged {
		return nil, outcome.Skipf("the request rules out nothing that can be written in place of this output")
	}
	return found, nil
}

// cutsOf returns after how many tokens to cut g off: everywhere or, if that is slow, after the first token of
// reasoning, content, each call's name and its last value, and before the stop token.
func cutsOf(s *session.Session, g *generation.Generation) (cuts []int) {
	if !s.Slow() {
		for n := 1; n < len(g.IDs); n++ {
			cuts = append(cuts, n)
		}
		return cuts
	}
	spelled, at := tokens.Spell(s.Vocab, g.IDs), 0
	texts := []string{g.Message.ReasoningText(), g.Message.ContentText()}
	for _, call := range g.Message.ToolCalls {
		arguments, _ := chat.Parse([]byte(call.Arguments))
		all := corpus.Texts(arguments)
		texts = append(append(texts, call.Name), all[max(0, len(all)-1):]...)
	}
	for _, text := range texts {
		if i := strings.Index(spelled.Text[at:], text); text != "" && i >= 0 {
			cuts, at = append(cuts, spelled.Index(at+i)+1), at+i+len(text)
		}
	}
	return slices.Compact(append(cuts, len(g.IDs)-1))
}

// closedAsWhole returns a finding if a stream completes the arguments of a call that was cut off before its values were written.
// A client that parses arguments as they arrive then runs the call.
func closedAsWhole(want, got chat.Message) []finding.Finding {
	n := len(got.ToolCalls)
	if n == 0 || n > len(want.ToolCalls) {
		return nil
	}
	last, whole := got.ToolCalls[n-1], want.ToolCalls[n-1]
	arguments, err := chat.Parse([]byte(last.Arguments))
	if err != nil || len(arguments.Members()) == 0 {
		return nil
	}
	meant, _ := chat.Parse([]byte(whole.Arguments))
	for _, m := range arguments.Members() {
		if text := m.Value.Text(); text != "" && text != meant.Get(m.Key).Text() && strings.HasPrefix(meant.Get(m.Key).Text(), text) {
			f := cause.TruncationHidden.With("unfinished-call").When(finding.CutOff).Newf("the unfinished call comes back with valid arguments, %s, as if it were whole", last.Arguments)
			f.Expected, f.Actual = "no call, or unfinished JSON", compare.Show(got)
			return outcome.One(f)
		}
	}
	return nil
}

// forcedOnRoutes lists, for each further route, the case in which tool_choice must keep a plain answer from coming out.
// Each route words the choice in its own way, and a server may lose it in translation.
func forcedOnRoutes(s *session.Session) (jobs []session.Job) {
	for _, route := range []string{openai.ResponsesRoute, openai.MessagesRoute} {
		for _, mode := range []chat.Mode{chat.Required, chat.Named} {
			jobs = append(jobs, session.Job{Name: path.Base(route) + "/" + string(mode), Run: func(t *session.Trial) error {
				return judgeForcedOnRoute(t, route, mode)
			}})
		}
	}
	return jobs
}

func judgeForcedOnRoute(t *session.Trial, route string, mode chat.Mode) error {
	e := t.Corpus.Named("auto/default-thinking") // these routes have no standard switch for thinking
	answer := chat.Message{Role: "assistant", Reasoning: e.Message.Reasoning, Content: new(corpus.Content)}
	g, err := t.Witness.GenerateFrom(corpus.Forcing(e.Request, mode, "tide"), answer)
	if err != nil {
		return err
	}
	if inChat, err := t.Target.Try(g); err != nil {
		return err
	} else if inChat.Followed {
		return outcome.Skipf("the chat route does not enforce this tool_choice either, so the fault is not this route's own")
	}
	s := target.ScriptOf(g, route, nil)
	played, err := t.Target.Play(s)
	if errors.Is(err, frontend.ErrUnavailable) {
		return err
	} else if err != nil {
		return outcome.Skipf("%v", err)
	}
	if played.Followed {
		f := cause.NoCall.Newf("%s accepts a turn without a call, though tool_choice is %s and the chat route enforces it", route, mode)
		f.Repro = &finding.Repro{Command: t.Target.PlayCommand(s)}
		t.Report(g, cause.With(f, path.Base(route)+"-route"))
	}
	return nil
}
