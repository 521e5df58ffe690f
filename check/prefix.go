package check

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/safetext"
	"github.com/tokenzero/tokenzero/internal/tokens"
)

func init() {
	register(Check{
		Name: "multi-turn-prefix",
		Doc:  "Each prompt and generation is a prefix of the next prompt, as rendered and in a session.",
		plan: planPrefix,
	})
}

// renderedTurn is a generation, and the empty one that follows its echo.
type renderedTurn struct{ this, next *generation }

func planPrefix(s *session) ([]job, error) {
	var turns func(i int) (renderedTurn, error)
	var known memo[int, renderedTurn]
	turns = func(i int) (renderedTurn, error) {
		return known.get(i, func() (renderedTurn, error) {
			if i == 0 {
				return s.renderTurn(s.opening(callQuestion, !s.blind))
			}
			before, err := turns(i - 1)
			if err != nil {
				return before, err
			}
			return s.renderTurn(before.next.request)
		})
	}
	r := s.routes()
	inSession := sync.OnceValues(func() ([]served, error) { return r.converse(s.opening(callQuestion, !s.blind), len(scriptTurns)+1) })
	var jobs []job
	for i := range scriptTurns {
		jobs = append(jobs, job{fmt.Sprint("rendered/turn-", i+1), func(t *trial) error {
			turn, err := turns(i)
			if err == nil {
				judgeRenderedTurn(t, turn)
			}
			return err
		}})
	}
	for i := range scriptTurns {
		jobs = append(jobs, job{fmt.Sprint("session/turn-", i+1), func(t *trial) error {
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
func (s *session) renderTurn(request chat.Request) (renderedTurn, error) {
	if _, err := s.render(request); err != nil {
		return renderedTurn{}, err
	}
	g, err := s.begin(request)
	if err != nil {
		return renderedTurn{}, err
	}
	message, ids, err := s.script(request)
	if err != nil {
		return renderedTurn{}, blameTemplate(err)
	}
	if prompt, err := s.model.Prompt(request); err != nil || !endAlike(g.promptIDs, prompt.IDs) {
		return renderedTurn{}, skipf("the front end's prompt ends otherwise than the template's, so the template does not show what follows it")
	}
	g = g.with(ids)
	g.message = &message
	echo := message
	// A wrong parse is for other checks to report.
	if reply, _, err := s.parse(g); err == nil && !hasError(compareMessages(message, reply.Message)) {
		echo = s.withCallIDs(request.Messages, reply.Message)
		echo.Role, echo.Extra = "assistant", chat.Value{}
		for i, call := range echo.ToolCalls { // random IDs would make each run's report differ
			if !strings.Contains(s.text(g), call.ID) {
				echo.ToolCalls[i].ID = message.ToolCalls[i].ID
			}
		}
	}
	next, err := s.begin(continued(request, echo))
	return renderedTurn{g, next}, err
}

// resident returns what an engine holds after a turn. The stop token is never fed back, so it is no part.
func (s *session) resident(promptIDs, ids []int) []int {
	body, _ := tokens.CutStop(ids, s.stopIDs)
	return slices.Concat(promptIDs, body)
}

func judgeRenderedTurn(t *trial, turn renderedTurn) {
	g := turn.this
	held, next := t.resident(g.promptIDs, g.ids), turn.next.promptIDs
	f, kept := t.comparePrefix(held, next, len(g.promptIDs), turn.next.request)
	if kept {
		return
	}
	// The template is the control: what it does by design is the vendor's choice. But it also wrote this
	// generation, so a front end that spells a turn otherwise may be closer to the real model, as vLLM is for gpt-oss.
	spelling := f.Cause == "turn-reframed" || f.Cause == "arguments-respelled"
	own, ownErr := t.model.Prompt(g.request)
	ownNext, nextErr := t.model.Prompt(turn.next.request)
	if ownHeld := t.resident(own.IDs, g.ids); !spelling && ownErr == nil && nextErr == nil && tokens.CommonPrefix(ownHeld, ownNext.IDs) == len(ownHeld) {
		f.Severity, f.Cause = finding.Error, "prefix-lost-by-front-end"
		f.Message = "the model's own template keeps the prefix and the front end does not: " + f.Message
	}
	f.Repro = &finding.Repro{Request: turn.next.request.Value()}
	if c, ok := t.frontEnd.(commander); ok {
		f.Repro.Command = c.RenderCommand(turn.next.request)
	}
	t.report(g, f)
}

// comparePrefix notes whether held, a prompt of some length and its generation,
// starts the next prompt, and if not returns a warning with the first difference and its cause.
func (t *trial) comparePrefix(held, next []int, promptLength int, request chat.Request) (f finding.Finding, kept bool) {
	heldText, nextText := t.vocab.Decode(held), t.vocab.Decode(next)
	at, offset := tokens.CommonPrefix(held, next), tokens.CommonPrefix([]byte(heldText), []byte(nextText))
	answer := map[bool]string{true: "yes", false: "no"}
	t.detailf("text prefix: %s", answer[offset == len(heldText)])
	t.detailf("ID prefix: %s", answer[at == len(held)])
	if at == len(held) {
		return f, true
	}
	cause, why := "turn-reframed", "the template frames a past turn otherwise than the model wrote it"
	dropped := func(m chat.Message) bool {
		text := strings.TrimSpace(m.ReasoningText())
		return text != "" && strings.Contains(heldText[max(0, offset-len(text)):], text) && !strings.Contains(nextText, text)
	}
	switch generation := heldText[len(t.vocab.Decode(held[:promptLength])):]; {
	case offset == len(heldText):
		cause, why = "tokens-merge-differently", "the text is the same, and its tokens merge differently"
	case slices.ContainsFunc(request.Messages, dropped):
		cause, why = "reasoning-dropped", "the template drops reasoning"
	case len(heldText)-offset > len(generation):
		cause, why = "prompt-rewritten", "the template writes the earlier prompt anew"
	case insideArguments(generation[:len(generation)-(len(heldText)-offset)], request):
		cause, why = "arguments-respelled", "the arguments are spelled anew"
	}
	f = warningf(cause, "%s: the next prompt departs at token %d of %d, so %s must be prefilled again", why, at, len(held), count(len(held)-at, "token"))
	f.Expected, f.Actual = t.showFrom(held, at), t.showFrom(next, at)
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
func (s *session) showFrom(ids []int, at int) string {
	var shown []string
	for _, id := range ids[min(at, len(ids)):min(at+6, len(ids))] {
		shown = append(shown, fmt.Sprintf("%q", safetext.Head(s.vocab.Text(id), 40)))
	}
	return strings.Join(shown, " ")
}
