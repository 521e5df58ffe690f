package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/vocab"
)

// generation is an output of the model, with the request that it answers. It is never changed: copy it.
type generation struct {
	request   chat.Request
	rendered  frontend.Rendered // without a grammar if the front end does not render
	promptIDs []int             // the front end's, or else the template's
	ids       []int             // with the stop token, if it ended on one
	finish    string            // the engine's reason: "stop" or "length"

	message     *chat.Message // what ids mean, if that is known
	reasons     bool          // ids begin with reasoning
	templateIDs bool          // ids are as the template and the tokenizer wrote them

	// Which call to the front end a reproduction repeats.
	step         step
	chunkLengths []int
}

type step int

const (
	renderStep step = iota
	derenderStep
	streamStep
)

// with returns g with other tokens, whose meaning is not known. Without a final stop token they count as cut off.
func (g *generation) with(ids []int) *generation {
	other := *g
	other.ids, other.message, other.templateIDs, other.finish = ids, nil, false, "length"
	if len(ids) > 0 && slices.Contains(g.rendered.StopIDs, ids[len(ids)-1]) {
		other.finish = "stop"
	}
	return &other
}

// parsed returns g for a finding about its whole parse.
func (g *generation) parsed() *generation {
	other := *g
	other.step = derenderStep
	return &other
}

// streamed returns g for a finding about its stream.
func (g *generation) streamed(chunkLengths []int) *generation {
	other := *g
	other.step, other.chunkLengths = streamStep, chunkLengths
	return &other
}

func (g *generation) output() frontend.Output {
	return frontend.Output{Request: g.request, PromptIDs: g.promptIDs, IDs: g.ids, FinishReason: g.finish}
}

// text returns the bytes of g without its stop token.
func (s *session) text(g *generation) string {
	if g.finish == "stop" && len(g.ids) > 0 {
		return s.vocab.Decode(g.ids[:len(g.ids)-1])
	}
	return s.vocab.Decode(g.ids)
}

// begin returns the empty generation that follows a request's prompt. Give it tokens with [generation.with].
func (s *session) begin(request chat.Request) (*generation, error) {
	rendered, err := s.render(request)
	if err != nil && (!isSkip(err) || errors.Is(err, errBlind)) {
		return nil, err
	}
	if len(rendered.StopIDs) == 0 {
		rendered.StopIDs = s.stopIDs
	}
	g := &generation{request: request, rendered: rendered, promptIDs: rendered.PromptIDs, finish: "length"}
	if len(g.promptIDs) == 0 {
		prompt, err := s.model.Prompt(request)
		if err != nil {
			return nil, blameTemplate(err)
		}
		g.promptIDs = prompt.IDs
	}
	return g, nil
}

// generate returns what the model writes for an example. It is a skip if the template cannot write it.
func (s *session) generate(e *example) (*generation, error) {
	return s.generations.get(e, func() (*generation, error) {
		if e.recorded == nil {
			g, err := s.write(e.request, e.message, e.lenient)
			if err != nil || !e.inBytes {
				return g, err
			}
			return s.respell(g, func(t vocab.Token) ([]int, error) {
				if t.Added || len(t.Text) == utf8.RuneCountInString(t.Text) {
					return []int{t.ID}, nil
				}
				return s.vocab.SpellBytes(t.Text)
			})
		}
		g, err := s.begin(e.request)
		if err != nil {
			return nil, err
		}
		g = g.with(e.recorded.IDs)
		g.message = e.recorded.Message
		g.reasons = e.message.ReasoningText() != "" || s.closer != "" && strings.Contains(s.text(g), s.closer)
		return g, nil
	})
}

// generateFrom is generate for a request and message outside the corpus. The message need not be legitimate.
func (s *session) generateFrom(request chat.Request, message chat.Message) (*generation, error) {
	return s.write(request, message, false)
}

// write has the template write a message. If it drops a part, that is a skip, unless lenient is set.
func (s *session) write(request chat.Request, message chat.Message, lenient bool) (*generation, error) {
	message = s.withCallIDs(request.Messages, message)
	if lenient && s.family != nil {
		message = s.family.Limits.Fit(message)
	}
	reasoningAsked := message.Reasoning != nil
	if !reasoningAsked && s.alwaysReasons {
		message.Reasoning = new(sampleReasoning)
	}
	completion, err := s.model.Completion(request, message)
	if err != nil {
		return nil, blameTemplate(err)
	}
	drops := func(text string) bool {
		line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
		return !strings.Contains(completion.Text, line)
	}
	if drops(message.ReasoningText()) {
		if message.Reasoning = nil; reasoningAsked && !lenient {
			return nil, skipf("the template drops this turn's reasoning")
		}
	}
	if drops(message.ContentText()) {
		if message.Content = nil; !lenient {
			return nil, skipf("the template drops this turn's content")
		}
	}
	if n := len(message.ToolCalls); n > 0 && s.dropsLastCall(request, message, completion.Text) {
		return nil, skipf("the template drops call %d", n)
	}

	g, err := s.begin(request)
	if err != nil {
		return nil, err
	}
	if s.blind && message.Reasoning != nil {
		return nil, errBlind
	}
	if !endAlike(g.promptIDs, completion.PromptIDs) {
		return nil, skipf("the front end's prompt ends otherwise than the template's, so the template does not show what follows it")
	}
	g.ids, g.finish, g.message, g.templateIDs = completion.IDs, "stop", &message, true
	g.reasons = message.Reasoning != nil
	return g, nil
}

func (s *session) dropsLastCall(request chat.Request, message chat.Message, text string) bool {
	n := len(message.ToolCalls)
	if n == 1 {
		return !strings.Contains(text, message.ToolCalls[0].Name)
	}
	message.ToolCalls = message.ToolCalls[:n-1]
	fewer, err := s.model.Completion(request, message)
	return err == nil && fewer.Text == text
}

// blameTemplate turns what a template cannot write into a skip, and a turn that cannot end into a finding.
func blameTemplate(err error) error {
	switch {
	case errors.Is(err, model.ErrStopToken):
		return &fault{Finding: errorf("turn-ends-outside-stop-set", "%v", err), err: err}
	case errors.Is(err, model.ErrRefused), errors.Is(err, model.ErrNoSplit):
		return skipf("%v", err)
	}
	return err
}

// withCallIDs gives a message's calls the IDs that they would have after history. Kimi's template needs this form.
func (s *session) withCallIDs(history []chat.Message, m chat.Message) chat.Message {
	earlier := 0
	for _, turn := range history {
		earlier += len(turn.ToolCalls)
	}
	m.ToolCalls = slices.Clone(m.ToolCalls)
	for i := range m.ToolCalls {
		if call := &m.ToolCalls[i]; call.ID == "" {
			call.ID = fmt.Sprintf("functions.%s:%d", call.Name, earlier+i)
		}
	}
	return m
}

// expected returns the message that the client of g should get.
func (g *generation) expected() chat.Message {
	m := *g.message
	if include := g.request.IncludeReasoning; include != nil && !*include {
		m.Reasoning = nil
	}
	return m
}
