package corpus

import (
	"errors"
	"regexp"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/model"
)

// Markup is what the examples need to know of how the model marks up a turn.
type Markup struct {
	Markers       []string // such as <tool_call>
	Closer        string   // ends reasoning, such as </think>; "" if none is known
	AlwaysReasons bool     // the model cannot answer without reasoning first

	firstPrompt string // as the template wrote it when the run began
}

// Simplest returns the simplest request that the template renders. Some render none without tools.
func (c *Corpus) Simplest() chat.Request {
	if _, err := c.Model.Render(c.Ask()); errors.Is(err, model.ErrRefused) {
		return c.Ask(Tide())
	}
	return c.Ask()
}

// learnMarkup takes the markup from the model's family or, without one, from turns that the template writes.
func (c *Corpus) learnMarkup() (Markup, error) {
	m := c.Model
	request := c.Simplest()
	prompt, err := m.Prompt(request)
	if errors.Is(err, model.ErrRefused) {
		return Markup{}, nil // each case is skipped with the template's reason
	} else if err != nil {
		return Markup{}, err
	}
	if m.Family() == nil {
		markup := c.markupOfTemplate(request)
		markup.firstPrompt = probePrompt(m)
		return markup, nil
	}
	p, err := m.Start(family.Setup{Request: c.Thinking(request, true), PromptIDs: prompt.IDs})
	if err != nil {
		return Markup{}, err
	}
	markers := p.Markers()
	always := m.Family().Limits.AlwaysThinks || needsReasoning(m, request)
	return Markup{markers.All, markers.ReasoningClose, always, probePrompt(m)}, nil
}

func probePrompt(m *model.Model) string {
	text, _ := m.Render(probe.Question(probe.Tool))
	return text
}

// PromptHasChanged reports whether the template now writes another prompt than when
// the run began, as one does that prints the time. Two renderings then prove nothing by differing.
func (c *Corpus) PromptHasChanged() bool { return probePrompt(c.Model) != c.Markup.firstPrompt }

// needsReasoning reports whether, even with thinking off, only an answer with reasoning continues the prompt.
func needsReasoning(m *model.Model, request chat.Request) bool {
	_, err := m.Completion(request, chat.Message{Content: new(Content)})
	return errors.Is(err, model.ErrNoSplit)
}

// closingTag finds markup that is no added token, such as </parameter> or [/THINK].
var closingTag = regexp.MustCompile(`</[^<>\n]+>|\[/[A-Z_]+\]`)

// markupOfTemplate watches the template write an answer and a call.
func (c *Corpus) markupOfTemplate(simplest chat.Request) (markup Markup) {
	request := c.Thinking(c.Ask(Tide()), true)
	answer := chat.Message{Role: "assistant", Content: new(Content)}
	markup.AlwaysReasons = needsReasoning(c.Model, simplest)

	for _, message := range []chat.Message{answer, c.WithCallIDs(nil, Calling(TideCall(Value)))} {
		message.Reasoning = new(Reasoning)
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
		markup.Markers = lo.Union(markup.Markers, shown, closingTag.FindAllString(completion.Text, -1))
		if between, ok := probe.Between(completion.Text, Reasoning, Content); ok {
			markup.Closer = strings.TrimSpace(between)
		}
	}
	return markup
}
