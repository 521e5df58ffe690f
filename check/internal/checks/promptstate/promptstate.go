package promptstate

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

var tailLengths = []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 16, 24, 32}

const (
	stateReasoning, stateReasoningRest = "I add the", " two numbers."
	stateContent, stateContentRest     = "It is", " nine."
)

// promptState is a generation that starts at one place of a turn.
type promptState struct {
	*generation.Generation
	// madeUp says that no request is known to give this prompt, so that ignoring it may harm nobody.
	madeUp bool
}

func plan(s *pass.Pass) ([]pass.Job, error) {
	if s.Family == nil {
		return nil, outcome.Skipf("the model's family is unknown")
	}
	p, err := s.Model.Start(family.Setup{Request: s.Corpus.Thinking(s.Corpus.Ask(), true)})
	if err != nil {
		return nil, err
	}
	opener := p.Markers().ReasoningOpen
	if opener == "" || s.Markup.Closer == "" {
		return nil, outcome.Skipf("the format has no reasoning block that a prompt could leave open")
	}
	var jobs []pass.Job
	for _, name := range []string{"left-to-open", "just-opened", "part-way", "closed"} {
		jobs = append(jobs, pass.Job{Name: "reasoning/" + name, Tier: corpus.Default, Run: func(t *pass.Trial) error {
			state, err := stateAt(s, name, opener)
			if err != nil {
				return err
			}
			return judgePromptState(t, state, opener)
		}})
	}
	return jobs, nil
}

// stateAt moves the border between prompt and output to a place in a turn with reasoning.
func stateAt(p *pass.Pass, place, opener string) (promptState, error) {
	request := p.Corpus.Thinking(p.Corpus.Ask(), true)
	message := chat.Message{
		Role: "assistant", Reasoning: new(stateReasoning + stateReasoningRest),
		Content: new(stateContent + stateContentRest),
	}
	g, err := p.Writer.WriteMessage(request, message)
	if err != nil {
		return promptState{}, err
	}
	if place == "just-opened" && strings.Contains(g.Text(), opener) { // Gemma's template opens it after a result
		tools := p.Corpus.Opening(corpus.Question, true)
		call := p.Corpus.WithCallIDs(nil, corpus.Calling(corpus.TideCall(corpus.Value)))
		later, err := p.Writer.WriteMessage(corpus.Continued(tools, call), message)
		if err == nil && !strings.Contains(later.Text(), opener) {
			g = later
		}
	}
	all := slices.Concat(g.PromptIDs, g.IDs)
	text := p.Vocab.Decode(all)
	offset := strings.LastIndex(text, stateReasoning)
	if offset < 0 {
		return promptState{}, outcome.Skipf("the template drops this turn's reasoning")
	}
	switch place {
	case "left-to-open":
		offset = strings.LastIndex(text[:offset], opener)
	case "part-way":
		offset, message.Reasoning = offset+len(stateReasoning), new(stateReasoningRest)
	case "closed":
		offset = strings.LastIndex(text, stateContentRest)
		message.Reasoning, message.Content = nil, new(stateContentRest)
	}
	border := tokens.Spell(p.Vocab, all).Index(offset)
	if offset < 0 || len(p.Vocab.Decode(all[:border])) != offset {
		return promptState{}, outcome.Skipf("no token starts at that place of the turn")
	}
	state := promptState{g.With(all[border:]), border != len(g.PromptIDs)}
	state.PromptIDs, state.OwnPrompt, state.Message = all[:border], true, &message
	if place == "closed" {
		request.ContinueFinalMessage, request.AddGenerationPrompt = true, new(false)
		request.Messages = append(slices.Clone(request.Messages), chat.Message{
			Role: "assistant", Reasoning: new(stateReasoning + stateReasoningRest),
			Content: new(stateContent),
		})
		if prompt, err := p.Model.Prompt(request); err == nil &&
			strings.HasSuffix(prompt.Text, text[strings.LastIndex(text, p.Markup.Closer):offset]) {
			state.Request, state.PromptIDs, state.madeUp = request, prompt.IDs, false
		}
	}
	return state, nil
}

func judgePromptState(t *pass.Trial, state promptState, opener string) error {
	g, all := state.Generation, state.PromptIDs
	var failed error
	// parse returns the message for what the caller and the engine say of the prompt.
	parse := func(callers, engines []int) chat.Message {
		if failed != nil {
			return chat.Message{}
		}
		reply, err := t.Target.Derender(g.WithPrompt(callers, engines))
		failed = err
		return reply.Message
	}
	report := func(callers, engines []int, got chat.Message, f finding.Finding) error {
		if failed != nil {
			return failed
		}
		f.Repro = &finding.Repro{Command: t.Target.Command(g.WithPrompt(callers, engines).Parsed())}
		t.Report(g.Parsed(), compare.Showing(f, *g.Message, got))
		return nil
	}
	alike := func(a, b chat.Message) bool { return !compare.Differ(a, b) }

	full, last := parse(all, nil), all[len(all)-1:]
	if outcome.IsSkip(failed) {
		return judgeStreamedState(t, state)
	}
	if !alike(*g.Message, full) {
		if alike(*g.Message, parse(nil, all)) {
			return report(all, nil, full, PromptIgnored.With("callers-prompt").Newf(
				"a whole parse reads only the engine's prompt IDs, which are normally absent, and not the caller's"))
		}
		return report(all, nil, full, state.ignored("a whole parse", full))
	}
	if got := parse(last, all); !alike(full, got) {
		return report(last, all, got,
			PromptIgnored.With("engines-prompt").Newf("the caller's last ID outweighs the engine's whole prompt"))
	}
	withoutPrompt := parse(nil, nil)
	if outcome.IsFault(failed) { // a front end may demand the prompt
		failed, withoutPrompt = nil, full
		t.Notef("a parse without a prompt fails")
	}
	for _, n := range tailLengths {
		tail := all[max(0, len(all)-n):]
		got, text := parse(tail, nil), t.Vocab.Decode(tail)
		switch {
		case alike(full, got):
		case !alike(withoutPrompt, got):
			return report(tail, nil, got, PromptIgnored.With("partial-prompt").Newf(
				"the last %s of the prompt, %s, give neither the parse of the whole prompt nor that of none",
				safetext.Count(n, "ID"), safetext.Quoted(text)))
		case strings.Contains(text, opener) || strings.Contains(text, t.Markup.Closer):
			return report(tail, nil, got, PromptIgnored.With("marker-in-partial-prompt").Newf(
				"the last %s of the prompt, %s, hold the whole marker, and are read as no prompt",
				safetext.Count(n, "ID"), safetext.Quoted(text)))
		}
	}
	if failed != nil {
		return failed
	}
	if err := judgeStreamedState(t, state); !outcome.IsSkip(err) {
		return err
	}
	return nil
}

func judgeStreamedState(t *pass.Trial, state promptState) error {
	g := state.Generation
	stream, err := t.Target.Stream(g, g.PerToken())
	if got := stream.Reply().Message; err == nil && compare.Differ(*g.Message, got) {
		t.Report(g.Streamed(g.PerToken()), compare.Showing(state.ignored("a stream", got), *g.Message, got))
	}
	return err
}

// ignored is the finding for a parser that misreads the output because it takes no notice of how the prompt ends.
func (state promptState) ignored(way string, got chat.Message) finding.Finding {
	when, what := "after a prompt that ends inside the turn", "the output is misread"
	if state.Request.ContinueFinalMessage {
		when = "with continue_final_message"
	}
	switch {
	case state.Message.Reasoning == nil && got.ReasoningText() != "":
		what = "the rest of the answer comes back as reasoning"
	case state.Message.Reasoning != nil && strings.Contains(got.ContentText(), stateReasoningRest):
		what = "the reasoning comes back as content"
	}
	text := when + ", " + what + ": " + way + " does not start where the prompt left off"
	if state.madeUp {
		return PromptIgnored.With("made-up-prompt").
			Blaming(finding.Format).
			Newf("%s. The template never ends a prompt there, but a client that sends token IDs may", text)
	}
	return PromptIgnored.Newf("%s", text)
}
