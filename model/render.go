package model

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/cespare/xxhash/v2"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/model/internal/encoder"
)

// k2Template stands in for K2 Horizon's template where a folder has none.
//
//go:embed k2_horizon.jinja
var k2Template string

// A renderer is a native encoder, or one or two templates.
type renderer struct {
	native       encoder.Func
	plain, tools *template
	standIn      bool // the template is ours, and no witness of the model
	hash         uint64
}

func newRenderer(m *Model, named *family.Family, s sources, overridden bool) *renderer {
	r := &renderer{}
	missing := s.plain.text == "" && s.tools.text == ""
	// As in vLLM, the encoder wins over a template that the folder holds. Under
	// --family, a model with no template keeps the encoder of its own type.
	name := m.config.modelType()
	if named != nil && (named.Encoder != "" || !missing) {
		name = named.Encoder
	}
	if native := encoder.Lookup(name); native != nil && !overridden {
		return &renderer{native: native, hash: xxhash.Sum64String(name)}
	}
	if missing && m.config.modelType() == "k2_horizon" {
		s.plain, r.standIn = source{k2Template, "tokenzero's stand-in template for K2 Horizon"}, true
	}
	if s.plain.text != "" {
		r.plain = newTemplate(s.plain, m.config)
	}
	if s.tools.text != "" {
		r.tools = newTemplate(s.tools, m.config)
	}
	r.hash = xxhash.Sum64String(strings.ReplaceAll(s.plain.text+"\x00"+s.tools.text, "\r\n", "\n"))
	return r
}

// isVendors reports whether the model's own template renders, and so can show what the model writes.
func (r *renderer) isVendors() bool { return !r.standIn && (r.plain != nil || r.tools != nil) }

func (r *renderer) close() {
	for _, t := range []*template{r.plain, r.tools} {
		if t != nil {
			t.compiled.close()
		}
	}
}

// A Prompt is what the model reads.
type Prompt struct {
	Text string
	IDs  []int
}

// Render returns a request's prompt as text, which takes no tokenizer.
func (m *Model) Render(request chat.Request) (string, error) {
	segments, err := m.renderRequest(request)
	return segments.Text(), err
}

// Prompt renders a request as transformers and vLLM do, and encodes it. The IDs
// need not be those of Encode(Text): Kimi K3 encodes a prompt piece by piece.
func (m *Model) Prompt(request chat.Request) (Prompt, error) {
	segments, err := m.renderRequest(request)
	if err != nil {
		return Prompt{}, err
	}
	ids, err := m.encodeSegments(segments)
	return Prompt{segments.Text(), ids}, err
}

func (m *Model) renderRequest(request chat.Request) (encoder.Segments, error) {
	c := conversation(request)
	if !request.ContinueFinalMessage || len(c.Messages) == 0 {
		return m.render(c, time.Now())
	}
	// As transformers does, mark the end of the last content and cut there.
	// The space after the mark shows whether the template trims.
	c.Messages, c.Generate = slices.Clone(c.Messages), false
	last := &c.Messages[len(c.Messages)-1]
	last.Content = new(last.ContentText() + probe.Mark + " ")
	segments, err := m.render(c, time.Now())
	if err != nil {
		return nil, err
	}
	text := segments.Text()
	end := strings.LastIndex(text, probe.Mark)
	if end < 0 {
		return nil, fmt.Errorf("%w: it leaves out the final message, so that cannot be continued", ErrRefused)
	}
	if !strings.HasPrefix(text[end:], probe.Mark+" ") {
		end = len(strings.TrimRightFunc(text[:end], unicode.IsSpace))
	}
	return segments.Slice(0, end), nil
}

// conversation folds reasoning_effort into the template's arguments, as vLLM does.
func conversation(r chat.Request) encoder.Conversation {
	if r.ReasoningEffort != "" {
		r.TemplateArgs = r.TemplateArgs.With("reasoning_effort", chat.String(r.ReasoningEffort))
		if r.TemplateArgs.Get("enable_thinking").IsZero() {
			r.TemplateArgs = r.TemplateArgs.With("enable_thinking", chat.Bool(r.ReasoningEffort != "none"))
		}
	}
	return encoder.Conversation{Request: r, Generate: r.AddGenerationPrompt == nil || *r.AddGenerationPrompt}
}

func (m *Model) renderAsGiven(c encoder.Conversation, now time.Time) (encoder.Segments, error) {
	r := m.renderer
	if len(c.Messages) == 0 {
		return nil, fmt.Errorf("%w: there are no messages", ErrRefused)
	}
	if r.native != nil {
		segments, err := r.native(c)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrRefused, err)
		}
		return segments, nil
	}
	t := r.plain
	if len(c.Tools) > 0 {
		t = cmp.Or(r.tools, t)
	}
	if t == nil {
		return nil, fmt.Errorf("%s: no chat template: want %s, or a default chat_template in %s",
			m.folder, templateFile, tokenizerConfig)
	}
	text, err := t.render(c, now)
	return encoder.Segments{{Text: text}}, err
}

func (m *Model) encodeSegments(segments encoder.Segments) ([]int, error) {
	var ids []int
	for _, s := range segments {
		more, err := m.tokenizer.encode(s.Text, s.Ordinary)
		if err != nil {
			return nil, err
		}
		ids = append(ids, more...)
	}
	return ids, nil
}
