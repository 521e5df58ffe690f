package model

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/model/internal/encoder"
)

func isDeveloper(m chat.Message) bool { return m.Role == "developer" }

// render renders a conversation in which no developer message is lost. As in vLLM, they join the system
// message if the template does not know their role. They also do if it knows the role and still leaves one out.
func (m *Model) render(c encoder.Conversation, now time.Time) (encoder.Segments, error) {
	if !slices.ContainsFunc(c.Messages, isDeveloper) {
		return m.renderAsGiven(c, now)
	}
	marked, marks := c, 0
	marked.Messages = slices.Clone(c.Messages)
	for i, message := range c.Messages {
		if isDeveloper(message) {
			marked.Messages[i].Content, marks = new(developerMark), marks+1
		}
	}
	showsAll := func() (bool, error) {
		segments, err := m.renderAsGiven(marked, now)
		return strings.Count(segments.Text(), developerMark) >= marks, err
	}
	if m.renderer.knowsDeveloper(c) {
		if shown, _ := showsAll(); shown { // if it refuses them in this place, it may take them merged
			return m.renderAsGiven(c, now)
		}
	}
	c.Messages, marked.Messages = mergeSystem(c.Messages), mergeSystem(marked.Messages)
	if shown, err := showsAll(); err != nil {
		return nil, err
	} else if !shown {
		return nil, fmt.Errorf("%w: it leaves out a developer message, even as a system message", ErrRefused)
	}
	return m.renderAsGiven(c, now)
}

const developerMark = "Developer" + probe.Mark + "Developer"

func (r *renderer) knowsDeveloper(c encoder.Conversation) bool {
	t := r.plain
	if len(c.Tools) > 0 && r.tools != nil {
		t = r.tools
	}
	return t == nil || strings.Contains(t.text, `"developer"`) || strings.Contains(t.text, `'developer'`)
}

// mergeSystem joins all system and developer messages into one system message, which comes first.
func mergeSystem(messages []chat.Message) []chat.Message {
	merged := []chat.Message{{Role: "system"}}
	var texts []string
	for _, m := range messages {
		if m.Role != "system" && !isDeveloper(m) {
			merged = append(merged, m)
		} else if m.ContentText() != "" {
			texts = append(texts, m.ContentText())
		}
	}
	merged[0].Content = new(strings.Join(texts, "\n\n"))
	return merged
}
