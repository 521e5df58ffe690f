package transcript

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/model"
)

// findHeaders returns the texts after which the model writes: the assistant
// header and, for a template that resumes the turn after a tool's result
// without one (Gemma 4, DeepSeek V3.2), the end of that result.
func findHeaders(m *model.Model, markers family.Markers, header string) ([]string, error) {
	template := probe.Template(m.Render)
	ending, err := template.AfterQuestion(true)
	if err != nil {
		return nil, fmt.Errorf("cannot render a probe prompt: %w", err)
	}
	if header == "" {
		header = deriveHeader(template, beforeReasoning(ending, markers))
		if header == "" {
			return nil, errors.New("the template writes no assistant header")
		}
	}
	if !strings.Contains(ending, header) {
		return nil, fmt.Errorf("the template does not write the assistant header %q; its prompts end in %q",
			header, ending)
	}

	ending, _ = template.AfterResult()
	resume := strings.TrimSpace(beforeReasoning(ending, markers))
	if resume != "" && !strings.Contains(ending, header) {
		return []string{header, resume}, nil
	}
	return []string{header}, nil
}

// beforeReasoning cuts off the preamble, which depends on the request.
func beforeReasoning(ending string, markers family.Markers) string {
	if preamble, ok := probe.PreambleOf(ending); ok {
		ending = ending[:preamble.At]
	}
	for _, marker := range []string{markers.ReasoningOpen, markers.ReasoningClose} {
		if marker != "" {
			ending, _, _ = strings.Cut(ending, marker)
		}
	}
	return ending
}

// deriveHeader returns what the generation prompt adds to the end of the user's turn. A template
// without a generation prompt, such as Mistral's, ends the user's turn with the header.
func deriveHeader(template probe.Template, ending string) string {
	closing, _ := template.AfterQuestion(false)
	if header, ok := strings.CutPrefix(ending, closing); ok && strings.TrimSpace(header) != "" {
		ending = header
	}
	return strings.TrimLeft(ending, " \n")
}

// emptyMessage returns the message without text that a template writes before a call's own
// header, with its header. Most templates write none.
func emptyMessage(m *model.Model, header string) string {
	turn, _, _ := strings.Cut(probe.Template(m.Render).Call(), probe.Tool.Name)
	if at := strings.LastIndex(turn, header); at >= 0 {
		return header + turn[:at]
	}
	return ""
}

// lastHeader returns the bounds of the last header in text.
func (s *Store) lastHeader(text string) (from, to int, ok bool) {
	for _, header := range s.headers {
		if at := strings.LastIndex(text, header); at >= 0 && at+len(header) > to {
			from, to, ok = at, at+len(header), true
		}
	}
	return from, to, ok
}
