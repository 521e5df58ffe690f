package check

import (
	"errors"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/finding"
)

func init() {
	register(Check{
		Name: "prompt-state",
		Doc:  "The parser starts where the prompt left off, whoever supplies its IDs and however few.",
		plan: planPromptState,
	})
}

var tailLengths = []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 16, 24, 32}

const (
	stateReasoning, stateReasoningRest = "I add the", " two numbers."
	stateContent, stateContentRest     = "It is", " nine."
)

// promptState is a generation that starts at one place of a turn.
type promptState struct {
	*generation
	// madeUp says that no request is known to give this prompt, so that ignoring it may harm nobody.
	madeUp bool
}

func planPromptState(s *session) ([]job, error) {
	if err := s.needFamily(); err != nil {
		return nil, err
	}
	p, err := s.model.Start(family.Setup{Request: s.thinking(s.ask(), true)})
	if err != nil {
		return nil, err
	}
	opener := p.Markers().ReasoningOpen
	if opener == "" || s.closer == "" {
		return nil, skipf("the format has no reasoning block that a prompt could leave open")
	}
	var jobs []job
	for _, name := range []string{"left-to-open", "just-opened", "part-way", "closed"} {
		jobs = append(jobs, job{"reasoning/" + name, func(t *trial) error {
			state, err := s.stateAt(name, opener)
			if err != nil {
				return err
			}
			return judgePromptState(t, state, opener)
		}})
	}
	return jobs, nil
}

// stateAt moves the border between prompt and output to a place in a turn with reasoning.
func (s *session) stateAt(place, opener string) (promptState, error) {
	request := s.thinking(s.ask(), true)
	message := chat.Message{Role: "assistant", Reasoning: new(stateReasoning + stateReasoningRest), Content: new(stateContent + stateContentRest)}
	g, err := s.generateFrom(request, message)
	if isSkip(err) && s.family.Limits.ReasoningOnlyWithCalls {
		if g, err = s.begin(request); err == nil {
			c, failure := s.reasoned(request, message)
			g, err = g.with(c.IDs), blameTemplate(failure)
		}
	}
	if err != nil {
		return promptState{}, err
	}
	if place == "just-opened" && strings.Contains(s.text(g), opener) { // Gemma's template opens it after a result
		tools := s.opening(sampleQuestion, true)
		later, err := s.generateFrom(continued(tools, s.withCallIDs(nil, calling(tideCall(sampleValue)))), message)
		if err == nil && !strings.Contains(s.text(later), opener) {
			g = later
		}
	}
	all := slices.Concat(g.promptIDs, g.ids)
	text := s.vocab.Decode(all)
	offset := strings.LastIndex(text, stateReasoning)
	if offset < 0 {
		return promptState{}, skipf("the template drops this turn's reasoning")
	}
	switch place {
	case "left-to-open":
		offset = strings.LastIndex(text[:offset], opener)
	case "part-way":
		offset, message.Reasoning = offset+len(stateReasoning), new(stateReasoningRest)
	case "closed":
		offset, message.Reasoning, message.Content = strings.LastIndex(text, stateContentRest), nil, new(stateContentRest)
	}
	border := s.tokenAt(all, offset)
	if offset < 0 || len(s.vocab.Decode(all[:border])) != offset {
		return promptState{}, skipf("no token starts at that place of the turn")
	}
	state := promptState{g.with(all[border:]), border != len(g.promptIDs)}
	state.promptIDs, state.message = all[:border], &message
	if place == "closed" {
		request.ContinueFinalMessage, request.AddGenerationPrompt = true, new(false)
		request.Messages = append(slices.Clone(request.Messages),
			chat.Message{Role: "assistant", Reasoning: new(stateReasoning + stateReasoningRest), Content: new(stateContent)})
		if prompt, err := s.model.Prompt(request); err == nil && strings.HasSuffix(prompt.Text, text[strings.LastIndex(text, s.closer):offset]) {
			state.request, state.promptIDs, state.madeUp = request, prompt.IDs, false
		}
	}
	return state, nil
}

func judgePromptState(t *trial, state promptState, opener string) error {
	g, all := state.generation, state.promptIDs
	var failed error
	// parse returns the message for what the caller and the engine say of the prompt.
	parse := func(callers, engines []int) chat.Message {
		output := g.output()
		output.PromptIDs, output.EnginePromptIDs = callers, engines
		if failed != nil {
			return chat.Message{}
		}
		reply, err := t.derenderOutput(g, output)
		failed = err
		return reply.Message
	}
	report := func(callers, engines []int, got chat.Message, f finding.Finding) error {
		if failed != nil {
			return failed
		}
		output := g.output()
		output.PromptIDs, output.EnginePromptIDs = callers, engines
		if c, ok := t.frontEnd.(commander); ok {
			f.Repro = &finding.Repro{Command: c.DerenderCommand(output, nil)}
		}
		f.Expected, f.Actual = showMessage(*g.message), showMessage(got)
		t.report(g.parsed(), f)
		return nil
	}
	alike := func(a, b chat.Message) bool { return !hasError(compareMessages(a, b)) }

	full, last := parse(all, nil), all[len(all)-1:]
	if isSkip(failed) {
		return judgeStreamedState(t, state)
	}
	if !alike(*g.message, full) {
		if alike(*g.message, parse(nil, all)) {
			return report(all, nil, full, errorf("callers-prompt-ignored",
				"a whole parse reads only the engine's prompt IDs, which are normally absent, and not the caller's"))
		}
		return report(all, nil, full, state.ignored("a whole parse"))
	}
	if got := parse(last, all); !alike(full, got) {
		return report(last, all, got, errorf("engines-prompt-ignored", "the caller's last ID outweighs the engine's whole prompt"))
	}
	blind := parse(nil, nil)
	if isFault(failed) { // a front end may demand the prompt
		failed, blind = nil, full
		t.notef("a parse without a prompt fails")
	}
	for _, n := range tailLengths {
		tail := all[max(0, len(all)-n):]
		got, text := parse(tail, nil), t.vocab.Decode(tail)
		switch {
		case alike(full, got):
		case !alike(blind, got):
			return report(tail, nil, got, errorf("third-result",
				"the last %s of the prompt, %s, give neither the parse of the whole prompt nor that of none", count(n, "ID"), quoted(text)))
		case strings.Contains(text, opener) || strings.Contains(text, t.closer):
			return report(tail, nil, got, errorf("marker-in-tail-ignored",
				"the last %s of the prompt, %s, hold the whole marker, and are read as no prompt", count(n, "ID"), quoted(text)))
		}
	}
	if failed != nil {
		return failed
	}
	if err := judgeStreamedState(t, state); !isSkip(err) {
		return err
	}
	return nil
}

func isFault(err error) bool {
	_, ok := errors.AsType[*fault](err)
	return ok
}

func judgeStreamedState(t *trial, state promptState) error {
	g := state.generation
	stream, err := t.stream(g, perToken(g))
	if got := stream.Reply().Message; err == nil && hasError(compareMessages(*g.message, got)) {
		f := state.ignored("a stream")
		f.Expected, f.Actual = showMessage(*g.message), showMessage(got)
		t.report(g.streamed(perToken(g)), f)
	}
	return err
}

func (state promptState) ignored(way string) finding.Finding {
	if state.madeUp {
		return warningf("made-up-prompt-ignored", "%s does not start where the prompt left off; the template never ends a prompt there, but a client that sends IDs may", way)
	}
	return errorf("prompt-ignored", "%s does not start where the prompt left off", way)
}
