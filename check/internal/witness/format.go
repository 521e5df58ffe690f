package witness

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/probe"
	"github.com/tokenzero/tokenzero/model"
)

// LearnFormat takes the markup from the model's family or, without one, from turns that the template writes.
func LearnFormat(c *corpus.Corpus) (corpus.Format, error) {
	m := c.Model
	prompt, err := m.Prompt(c.Ask())
	if err != nil {
		return corpus.Format{}, err
	}
	if m.Family() == nil {
		return formatOfTemplate(c), nil
	}
	p, err := m.Start(family.Setup{Request: c.Thinking(c.Ask(), true), PromptIDs: prompt.IDs})
	if err != nil {
		return corpus.Format{}, err
	}
	markers := p.Markers()
	return corpus.Format{Markers: markers.All, Closer: markers.ReasoningClose, AlwaysReasons: m.Family().Limits.AlwaysThinks}, nil
}

var closingTag = regexp.MustCompile(`</[^<>\n]+>`)

// formatOfTemplate watches the template write an answer and a call.
func formatOfTemplate(c *corpus.Corpus) (format corpus.Format) {
	request := c.Thinking(c.Ask(c.Tide()), true)
	answer := chat.Message{Role: "assistant", Content: new(corpus.Content)}
	_, err := c.Model.Completion(c.Ask(), answer)
	format.AlwaysReasons = errors.Is(err, model.ErrNoSplit)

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
