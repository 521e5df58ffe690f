package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/vocab"
)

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
	if len(message.ToolCalls) > 0 && s.forcesJSON(request.Mode()) {
		return s.writeAsJSON(request, message, lenient)
	}
	return s.writeNatively(request, message, lenient)
}

func (s *session) writeNatively(request chat.Request, message chat.Message, lenient bool) (*generation, error) {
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
		return nil, skipf("the template does not write %s", count(n, "call"))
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
