package witness

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/model"
)

// Simplest returns the simplest request that the template renders. Some render none without tools.
func Simplest(c *corpus.Corpus) chat.Request {
	if _, err := c.Model.Render(c.Ask()); errors.Is(err, model.ErrRefused) {
		return c.Ask(c.Tide())
	}
	return c.Ask()
}

// LearnFormat takes the markup from the model's family or, without one, from turns that the template writes.
func LearnFormat(c *corpus.Corpus) (corpus.Format, error) {
	m := c.Model
	request := Simplest(c)
	prompt, err := m.Prompt(request)
	if errors.Is(err, model.ErrRefused) {
		return corpus.Format{}, nil // each case is skipped with the template's reason
	} else if err != nil {
		return corpus.Format{}, err
	}
	if m.Family() == nil {
		format := formatOfTemplate(c, request)
		format.FirstPrompt = probePrompt(m)
		return format, nil
	}
	p, err := m.Start(family.Setup{Request: c.Thinking(request, true), PromptIDs: prompt.IDs})
	if err != nil {
		return corpus.Format{}, err
	}
	markers := p.Markers()
	always := m.Family().Limits.AlwaysThinks || needsReasoning(m, request)
	return corpus.Format{Markers: markers.All, Closer: markers.ReasoningClose, AlwaysReasons: always, FirstPrompt: probePrompt(m)}, nil
}

func probePrompt(m *model.Model) string {
	text, _ := m.Render(probe.Question(probe.Tool))
	return text
}

// PromptHasChanged reports whether the template now writes another prompt than when
// the run began, as one does that prints the time. Two renderings then prove nothing by differing.
func (w *Witness) PromptHasChanged() bool { return probePrompt(w.Model) != w.Corpus.Format.FirstPrompt }

// needsReasoning reports whether, even with thinking off, only an answer with reasoning continues the prompt.
func needsReasoning(m *model.Model, request chat.Request) bool {
	_, err := m.Completion(request, chat.Message{Content: new(corpus.Content)})
	return errors.Is(err, model.ErrNoSplit)
}

// closingTag finds markup that is no added token, such as </parameter> or [/THINK].
var closingTag = regexp.MustCompile(`</[^<>\n]+>|\[/[A-Z_]+\]`)

// formatOfTemplate watches the template write an answer and a call.
func formatOfTemplate(c *corpus.Corpus, simplest chat.Request) (format corpus.Format) {
	request := c.Thinking(c.Ask(c.Tide()), true)
	answer := chat.Message{Role: "assistant", Content: new(corpus.Content)}
	format.AlwaysReasons = needsReasoning(c.Model, simplest)

	for _, message := range []chat.Message{answer, c.WithCallIDs(nil, corpus.Calling(corpus.TideCall(corpus.Value)))} {
		message.Reasoning = new(corpus.Reasoning)
		completion, err := c.Model.Completion(request, message)
		if err != nil {
			continue
		}
		var shown []string
		for _, id := range completion.IDs[:len(completion.IDs)-1] {
			if token, _ := c.Model.Vocab().Token(id); token.Added && strings.TrimSpace(token.Text) != "" {
				shown = append(shown, token.Text)
			}
		}
		for _, marker := range append(shown, closingTag.FindAllString(completion.Text, -1)...) {
			if !slices.Contains(format.Markers, marker) {
				format.Markers = append(format.Markers, marker)
			}
		}
		if between, ok := probe.Between(completion.Text, corpus.Reasoning, corpus.Content); ok {
			format.Closer = strings.TrimSpace(between)
		}
	}
	return format
}
