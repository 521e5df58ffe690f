package prompt

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/check/internal/witness"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// padding lengthens a text by several tokens in any tokenizer.
const padding = " Mind the spring tide and the harbour bar."

// PlanHidden lists the cases of the prompt check for a server that runs a puppet. Without a route that shows
// the prompt, only its number of tokens is known: where the template's prompt grows with a text, so must the server's.
func PlanHidden(s *session.Session) ([]session.Job, error) {
	if s.Target.Need(target.SeesPrompt) == nil {
		return Plan(s)
	}
	afterResult := s.Corpus.Named("auto/tool-result")
	message := func(i int) func(*chat.Request) {
		return func(r *chat.Request) { r.Messages[i].Content = new(r.Messages[i].ContentText() + padding) }
	}
	var jobs []session.Job
	for _, place := range []struct {
		name     string
		example  *corpus.Example
		lengthen func(*chat.Request)
	}{
		{"system-message", s.Corpus.Named("auto/system-message"), message(0)},
		{"earlier-question", afterResult, message(0)},
		{"earlier-answer", s.Corpus.Named("auto/earlier-answer"), message(1)},
		{"text-before-call", afterResult, message(1)},
		{"earlier-arguments", afterResult, func(r *chat.Request) {
			r.Messages[1].ToolCalls = slices.Clone(r.Messages[1].ToolCalls)
			r.Messages[1].ToolCalls[0].Arguments = corpus.TideCall(corpus.Value + padding).Arguments
		}},
		{"tool-result", afterResult, message(2)},
		{"tool-description", afterResult, func(r *chat.Request) { r.Tools[0].Description += padding }},
		{"parameter-description", afterResult, func(r *chat.Request) {
			r.Tools[0].Parameters = chat.MustParse(corpus.ObjectOf(`{"type":"string","description":"` + padding + `"}`))
		}},
	} {
		jobs = append(jobs, session.Job{Name: "token-count/" + place.name, Example: place.example, Run: func(t *session.Trial) error {
			short, long := place.example.Request, place.example.Request
			long.Messages, long.Tools = slices.Clone(long.Messages), slices.Clone(long.Tools)
			place.lengthen(&long)
			return judgeGrowth(t, place.name, short, long)
		}})
	}
	return jobs, nil
}

func judgeGrowth(t *session.Trial, place string, short, long chat.Request) error {
	t.Notef("only the prompt's number of tokens")
	var want, got [2]int
	var g *generation.Generation
	for i, request := range []chat.Request{short, long} {
		prompt, err := t.Model.Prompt(request)
		if err != nil {
			return witness.BlameTemplate(err)
		}
		if g, err = t.Witness.Begin(request); err != nil {
			return err
		}
		word, err := t.Model.Encode(corpus.Value)
		if err != nil {
			return err
		}
		g = g.With(word[:1]).Parsed() // every script is as long as any other
		played, err := t.Target.Try(g)
		if err != nil {
			return err
		} else if played.PromptTokens == 0 {
			return outcome.Skipf("the server does not count the prompt's tokens")
		}
		want[i], got[i] = len(prompt.IDs), played.PromptTokens
	}
	if want[1] <= want[0] {
		return outcome.Skipf("the template does not write this text")
	}
	if got[1] <= got[0] {
		t.Report(g, cause.PromptLosesText.Newf("%s more in the %s add %d tokens to the template's prompt and none to the server's",
			outcome.Quoted(padding), strings.ReplaceAll(place, "-", " "), want[1]-want[0]))
	}
	return nil
}
