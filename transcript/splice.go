package transcript

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
)

// maxFraming bounds the tokens that a template writes around a turn's text.
const maxFraming = 96

// opening returns the end of a generation prompt, from the token in which its header starts.
func (s *Store) opening(promptIDs []int) ([]int, bool) {
	end := tokens.Spell(s.model.Vocab(), promptIDs[max(0, len(promptIDs)-maxFraming):])
	from, to, ok := s.lastHeader(end.Text)
	if !ok {
		return nil, false
	}
	// After a stop token, the header would be an earlier turn's, or a quotation.
	return end.IDs[end.Index(from):], !slices.ContainsFunc(end.IDs[end.Index(to):], s.isStop)
}

func (s *Store) isStop(id int) bool { return slices.Contains(s.model.StopIDs(), id) }

// splice renders the request once, with a skeleton for each matched message,
// and puts the stored IDs in each skeleton's place. All other IDs are the model's own encoding.
func (s *Store) splice(request chat.Request, matches []match) ([]int, error) {
	nonce := "Zq" + rand.Text()[:12] // no text of the client's can hold it
	skeletons := make([]skeleton, len(matches))
	request.Messages = slices.Clone(request.Messages)
	for i, m := range matches {
		skeletons[i] = newSkeleton(request.Messages[m.message], fmt.Sprint(nonce, "T", i))
		request.Messages[m.message] = skeletons[i].Message
	}
	rendered, err := s.model.Prompt(request)
	if err != nil {
		return nil, err
	}
	prompt := tokens.Spell(s.model.Vocab(), rendered.IDs)
	var ids []int
	done, sentinels := 0, 0
	for i, m := range matches {
		from, to, err := s.locate(prompt, done, request, skeletons[i], m.ids)
		if err != nil {
			return nil, fmt.Errorf("assistant message %d: %w", m.turn, err)
		}
		ids = append(append(ids, prompt.IDs[done:from]...), m.ids...)
		done = to
		sentinels += len(skeletons[i].sentinels)
	}
	if strings.Count(prompt.Text, nonce) != sentinels {
		return nil, errors.New("the template repeats an assistant message")
	}
	return append(ids, prompt.IDs[done:]...), nil
}

// skeleton is an assistant message with sentinels for its text. It keeps its
// calls, because templates need them to write the results and to end the turn.
type skeleton struct {
	chat.Message
	sentinels []string
}

func newSkeleton(m chat.Message, name string) skeleton {
	k := skeleton{Message: chat.Message{Role: "assistant", Reasoning: new("")}}
	for i, call := range m.ToolCalls {
		k.sentinels = append(k.sentinels, fmt.Sprint(name, "C", i, "q"))
		call.Arguments = `{"x": "` + k.sentinels[i] + `"}`
		k.ToolCalls = append(k.ToolCalls, call)
	}
	if len(m.ToolCalls) == 0 {
		k.sentinels, k.Content = []string{name + "q"}, new(name+"q")
	}
	return k
}

// locate returns the tokens that a skeleton takes, from its header up to the
// turn's terminator, at or after the token done.
func (s *Store) locate(
	prompt tokens.Spelled, done int, request chat.Request, k skeleton, stored []int,
) (from, to int, err error) {
	base := prompt.Offset(done)
	rest, last := prompt.Text[base:], k.sentinels[len(k.sentinels)-1]
	firstAt, lastAt := strings.Index(rest, k.sentinels[0]), strings.Index(rest, last)
	if firstAt < 0 || lastAt < firstAt {
		return 0, 0, errors.New("the template leaves it out")
	}
	headerFrom, headerTo, ok := s.lastHeader(rest[:firstAt])
	if !ok {
		return 0, 0, errors.New("no assistant header precedes it")
	}
	if k.Content == nil && strings.HasSuffix(rest[:headerFrom], s.emptyMessage) {
		headerFrom, headerTo = headerFrom-len(s.emptyMessage), headerTo-len(s.emptyMessage)
	}
	from = prompt.Index(base + headerFrom)
	header := prompt.Text[prompt.Offset(from) : base+headerTo]
	opening := s.model.Vocab().Decode(stored[:min(len(stored), maxFraming)])
	if !strings.HasPrefix(opening, header) {
		return 0, 0, errors.New("it was generated after another header")
	}

	// The turn ends at a stop token or, where history has another terminator (gpt-oss), with its text.
	textEnd := base + lastAt + len(last)
	after := prompt.Index(textEnd-1) + 1
	var ends []int
	if i := slices.IndexFunc(prompt.IDs[after:min(after+maxFraming, len(prompt.IDs))], s.isStop); i >= 0 {
		ends = append(ends, after+i)
	}
	if k.Content != nil && prompt.Offset(after) == textEnd {
		ends = append(ends, after)
	}
	headerIDs := prompt.IDs[from : prompt.Index(base+headerTo-1)+1]
	for _, to := range ends {
		if s.spells(prompt.Text[base+headerTo:prompt.Offset(to)], k, headerIDs, request, opening[len(header):]) {
			return from, to, nil
		}
	}
	return 0, 0, errors.New("the text between its header and its end is not the template's framing alone")
}

// spells reports whether span, the text after a header, is the skeleton and its
// framing and nothing else. The model's parser is the judge: if the header was a
// quotation, the user's text is in the span and comes out as content.
func (s *Store) spells(span string, k skeleton, headerIDs []int, request chat.Request, generated string) bool {
	if k.Content != nil {
		// A tail that the stored turn begins with is its preamble. So is an
		// open or empty reasoning block, in any family.
		tail, ok := strings.CutSuffix(span, *k.Content)
		preamble, isPreamble := probe.PreambleOf(tail)
		if ok && (strings.HasPrefix(generated, tail) || isPreamble && preamble.At == 0) {
			return true
		}
	}
	// History may be framed as this request asks, or always in the default way (K2's efforts).
	for _, framing := range []chat.Request{
		{TemplateArgs: request.TemplateArgs, ReasoningEffort: request.ReasoningEffort},
		{TemplateArgs: request.TemplateArgs.Without("reasoning_effort")},
	} {
		p, err := s.model.Start(family.Setup{Request: framing, PromptIDs: headerIDs, AnyTool: true})
		if err != nil {
			continue
		}
		parser := p.NewParser()
		// GLM-4.7 closes a block that it never opened.
		parser.FeedText(strings.TrimPrefix(span, p.Markers().ReasoningClose))
		parser.Finish("stop")
		m := parser.Message()
		if strings.TrimSpace(m.ReasoningText()+m.ContentText()) == k.ContentText() &&
			len(m.ToolCalls) == len(k.ToolCalls) {
			return true
		}
	}
	return false
}
