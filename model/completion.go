package model

import (
	"fmt"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
	"github.com/tokenzero/tokenzero/model/internal/encoder"
)

// A Completion is what the model writes, going by its template, to answer a request with a message.
type Completion struct {
	PromptIDs []int
	Text      string // without the stop token
	IDs       []int  // of Text, and then the stop token
}

// Completion renders message as the turn after request's, and cuts out the part
// that follows the prompt, up to the first stop token. What a template leaves out of
// history, such as a second call, is missing from the completion too, with two exceptions.
// Reasoning is written if the prompt opens a block for it. And the model's family
// spells the calls of a template that writes none, which [Model.FamilyNote] then says.
// Under an edit, the vendor's template writes the turn wherever it can.
func (m *Model) Completion(request chat.Request, message chat.Message) (Completion, error) {
	if v := m.vendor; v != nil && (len(request.Tools)+len(message.ToolCalls) == 0 || v.writesCalls()) {
		if written, err := v.Completion(request, message); err == nil { // an edit may accept more
			return written, nil
		}
	}
	write := m.writeTurn
	if len(message.ToolCalls) > 0 && m.choice().SpellsCalls {
		write = m.spellTurn
	}
	t, err := write(request, message, m.reasoning())
	if err != nil {
		return Completion{}, err
	}
	promptIDs, err := m.encodeSegments(t.prompt)
	if err != nil {
		return Completion{}, err
	}
	ids, err := m.encodeSegments(t.body)
	return Completion{promptIDs, t.body.Text(), append(ids, t.stop)}, err
}

// A turn is a completion before it is encoded.
type turn struct {
	prompt, body encoder.Segments
	stop         int
}

// writeTurn has the template write a message. It needs no tokenizer, and of a
// family only the markup of reasoning, for the whitespace that history does not show. That may be empty.
func (m *Model) writeTurn(request chat.Request, message chat.Message, known syntax.Reasoning) (t turn, err error) {
	if request.ContinueFinalMessage {
		return t, fmt.Errorf("%w: the request continues its final message", ErrNoSplit)
	}
	request.AddGenerationPrompt = nil
	if message.Role == "" {
		message.Role = "assistant"
	}
	s := splitter{model: m, request: request, message: message, known: known, now: time.Now()}
	if t.prompt, err = m.render(conversation(request), s.now); err != nil {
		return t, err
	}
	written, err := s.write(t)
	if err != nil || len(message.ToolCalls) == 0 || strings.Contains(written.body.Text(), message.ToolCalls[0].Name) {
		return written, err
	}
	// A template may take a final message for the start of an answer, and write its calls only once results follow.
	for _, call := range message.ToolCalls {
		s.results = append(s.results, chat.Message{Role: "tool", ToolCallID: call.ID, Content: new("Done.")})
	}
	again, err := s.write(t)
	if err == nil && strings.Contains(again.body.Text(), message.ToolCalls[0].Name) && s.endsOnStop() {
		return again, nil
	}
	return written, nil
}

// write fills in the body and the stop token of a turn that has its prompt.
func (s splitter) write(t turn) (turn, error) {
	full, err := s.renderMessage()
	if err != nil {
		return t, err
	}
	rest, err := s.afterPrompt(t.prompt.Text(), full)
	if err != nil {
		return t, err
	}
	text := rest.Text()
	if !strings.HasPrefix(full.Text(), t.prompt.Text()) {
		text = s.withoutTrailer(text)
	}
	end, stop, err := s.stop(text)
	t.body, t.stop = rest.Slice(0, end), stop
	return t, err
}

// A splitter finds one turn in a rendered conversation. It knows nothing of
// any format: where it must, it renders a probe turn and watches the template.
type splitter struct {
	model   *Model
	request chat.Request
	message chat.Message
	known   syntax.Reasoning
	results []chat.Message // follow the message, if the template needs them
	now     time.Time      // one for all renderings, which midnight would otherwise part
}

// template renders requests as text, at the splitter's time.
func (s splitter) template() probe.Template {
	return func(r chat.Request) (string, error) {
		full, err := s.model.render(conversation(r), s.now)
		return full.Text(), err
	}
}

// renderMessage renders the conversation with the message. If the template leaves out
// the reasoning, it gets it again in the other places where templates look for it.
func (s splitter) renderMessage() (encoder.Segments, error) {
	render := func(m chat.Message) (encoder.Segments, error) {
		return s.model.render(conversation(probe.History(probe.History(s.request, m), s.results...)), s.now)
	}
	full, err := render(s.message)
	if err != nil || s.message.ReasoningText() == "" || s.holdsReasoning(full.Text()) {
		return full, err
	}
	other := s.message
	other.Extra = other.Extra.With("tool_plan", chat.String(other.ReasoningText()))
	other.AsWritten = chat.Object().With("content", thinkingParts(other))
	if again, err := render(other); err == nil && s.holdsReasoning(again.Text()) {
		return again, nil
	}
	return full, nil
}

func (s splitter) holdsReasoning(text string) bool {
	line, _, _ := strings.Cut(strings.TrimSpace(s.message.ReasoningText()), "\n")
	return line != "" && strings.Contains(text, line)
}
