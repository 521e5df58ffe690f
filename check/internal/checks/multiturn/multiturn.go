package multiturn

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/routes"
	"github.com/tokenzero/tokenzero/check/internal/writer"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/memo"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

// renderedTurn is a generation, and the empty one that follows its echo.
type renderedTurn struct{ this, next *generation.Generation }

func plan(p *pass.Pass) ([]pass.Job, error) {
	var turns func(i int) (renderedTurn, error)
	var known memo.Map[int, renderedTurn]
	turns = func(i int) (renderedTurn, error) {
		return known.Get(i, func() (renderedTurn, error) {
			if i == 0 {
				return renderTurn(p, p.Corpus.Opening(routes.CallQuestion, !p.Target.KnowsNoFormat))
			}
			before, err := turns(i - 1)
			if err != nil {
				return before, err
			}
			return renderTurn(p, before.next.Request)
		})
	}
	r := checker{routes.Of(p)}
	inSession := sync.OnceValues(func() ([]routes.Served, error) {
		return r.converse(p.Corpus.Opening(routes.CallQuestion, !p.Target.KnowsNoFormat), len(routes.ScriptTurns)+1)
	})
	var jobs []pass.Job
	for i := range routes.ScriptTurns {
		jobs = append(jobs, pass.Job{Name: fmt.Sprint("rendered/turn-", i+1), Run: func(t *pass.Trial) error {
			turn, err := turns(i)
			if err == nil {
				judgeRenderedTurn(t, turn)
			}
			return err
		}})
	}
	for i := range routes.ScriptTurns {
		jobs = append(jobs, pass.Job{Name: fmt.Sprint("session/turn-", i+1), Run: func(t *pass.Trial) error {
			answers, err := inSession()
			if len(answers) < i+2 {
				return err
			}
			return r.judgeSessionTurn(t, answers[i], answers[i+1])
		}})
	}
	return append(jobs, r.sessionRules()...), nil
}

// renderTurn has the scripted model answer a request, and echoes the answer as the front end gives it.
func renderTurn(p *pass.Pass, request chat.Request) (renderedTurn, error) {
	if _, err := p.Target.Render(request); err != nil {
		return renderedTurn{}, err
	}
	g, err := p.Writer.Begin(request)
	if err != nil {
		return renderedTurn{}, err
	}
	message, ids, err := routes.ScriptedTurn(p, request, false)
	if err != nil {
		return renderedTurn{}, writer.BlameTemplate(err)
	}
	if prompt, err := p.Model.Prompt(request); err != nil || !writer.EndAlike(g.PromptIDs, prompt.IDs) {
		return renderedTurn{}, writer.ErrOtherPrompt
	}
	g = g.With(ids)
	g.Message = &message
	echo := message
	// A wrong parse is for other checks to report.
	if reply, _, err := p.Target.Parse(g); err == nil && !compare.Differ(message, reply.Message) {
		echo = p.Corpus.WithCallIDs(request.Messages, reply.Message)
		echo.Role, echo.Extra = "assistant", chat.Value{}
		for i, call := range echo.ToolCalls { // random IDs would make each run's report differ
			if !strings.Contains(g.Text(), call.ID) {
				echo.ToolCalls[i].ID = message.ToolCalls[i].ID
			}
		}
	}
	next, err := p.Writer.Begin(corpus.Continued(request, echo))
	return renderedTurn{g, next}, err
}

// resident returns what an engine holds after a turn. The stop token is never fed back, so it is no part.
func resident(p *pass.Pass, promptIDs, ids []int) []int {
	body, _ := tokens.CutStop(ids, p.StopIDs)
	return slices.Concat(promptIDs, body)
}

func judgeRenderedTurn(t *pass.Trial, turn renderedTurn) {
	g := turn.this
	held, next := resident(t.Pass, g.PromptIDs, g.IDs), turn.next.PromptIDs
	f, kept := comparePrefix(t, held, next, len(g.PromptIDs), turn.next.Request)
	if kept {
		return
	}
	// The template is the control: what it does by design is the vendor's choice. But it also wrote this
	// generation, so a front end that spells a turn otherwise may be closer to the real model, as vLLM is for gpt-oss.
	spelling := f.Cause == TurnReframed.Name && f.Trigger == "" || f.Cause == ArgumentsRespelled.Name
	own, ownErr := t.Model.Prompt(g.Request)
	ownNext, nextErr := t.Model.Prompt(turn.next.Request)
	templateKeeps := ownErr == nil && nextErr == nil && lo.HasPrefix(ownNext.IDs, resident(t.Pass, own.IDs, g.IDs))
	if !spelling && templateKeeps && !t.Corpus.PromptHasChanged() {
		f = PrefixNotReused.Prefixed("the model's own template keeps the prefix and the front end does not: ", f)
	}
	f.Repro = &finding.Repro{Request: turn.next.Request.Value(), Command: t.Target.Command(turn.next)}
	t.Report(g, f)
}

// comparePrefix notes whether held, a prompt of some length and its generation,
// starts the next prompt, and if not returns a warning with the first difference and its cause.
func comparePrefix(
	t *pass.Trial, held, next []int, promptLength int, request chat.Request,
) (f finding.Finding, kept bool) {
	heldText, nextText := t.Vocab.Decode(held), t.Vocab.Decode(next)
	at, offset := tokens.CommonPrefix(held, next), tokens.CommonPrefix([]byte(heldText), []byte(nextText))
	answer := map[bool]string{true: "yes", false: "no"}
	t.Detailf("text prefix: %s", answer[offset == len(heldText)])
	t.Detailf("ID prefix: %s", answer[at == len(held)])
	if at == len(held) {
		return f, true
	}
	miss, why := TurnReframed, "the template frames a past turn otherwise than the model wrote it"
	dropped := func(m chat.Message) bool {
		text := strings.TrimSpace(m.ReasoningText())
		return text != "" && strings.Contains(heldText[max(0, offset-len(text)):], text) &&
			!strings.Contains(nextText, text)
	}
	switch generation := heldText[len(t.Vocab.Decode(held[:promptLength])):]; {
	case offset == len(heldText):
		miss, why = TurnReframed.With("merged-tokens"), "the text is the same, and its tokens merge differently"
	case slices.ContainsFunc(request.Messages, dropped):
		miss, why = ReasoningDropped, "the template drops reasoning"
	case len(heldText)-offset > len(generation):
		miss, why = TurnReframed.With("earlier-turns"), "the template writes the earlier prompt anew"
	case insideArguments(generation[:len(generation)-(len(heldText)-offset)], request):
		miss, why = ArgumentsRespelled, "the arguments are spelled anew"
	}
	f = miss.Newf("%s: the next prompt departs at token %d of %d, so %s must be prefilled again", why, at, len(held),
		safetext.Count(len(held)-at, "token"))
	f.Expected, f.Actual = showFrom(t.Pass, held, at), showFrom(t.Pass, next, at)
	if at >= promptLength {
		f = f.At(at-promptLength, held[at])
	}
	return f, false
}

// insideArguments reports whether a generation's beginning has reached the first key of the last answer's call.
func insideArguments(begun string, request chat.Request) bool {
	for _, m := range slices.Backward(request.Messages) {
		if m.Role != "assistant" {
			continue
		}
		return slices.ContainsFunc(m.ToolCalls, func(call chat.ToolCall) bool {
			_, afterName, named := strings.Cut(begun, call.Name)
			arguments, _ := chat.Parse([]byte(call.Arguments))
			return named && len(arguments.Members()) > 0 && strings.Contains(afterName, arguments.Members()[0].Key)
		})
	}
	return false
}

// showFrom spells a few tokens, one by one.
func showFrom(p *pass.Pass, ids []int, at int) string {
	var shown []string
	for _, id := range ids[min(at, len(ids)):min(at+6, len(ids))] {
		shown = append(shown, fmt.Sprintf("%q", safetext.Head(p.Vocab.Text(id), 40)))
	}
	return strings.Join(shown, " ")
}
