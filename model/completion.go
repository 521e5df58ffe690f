package model

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/probe"
	"github.com/tokenzero/tokenzero/internal/tokens"
	"github.com/tokenzero/tokenzero/model/internal/encoder"
)

// A Completion is what the model writes, going by its template, to answer a request with a message.
type Completion struct {
	PromptIDs []int
	Text      string // without the stop token
	IDs       []int  // of Text, and then the stop token
}

// Completion renders message as the turn after request's, and cuts out the part
// that follows the prompt. It needs no family. What a template leaves out of
// history, such as a second call, is missing from the completion too.
func (m *Model) Completion(request chat.Request, message chat.Message) (Completion, error) {
	if request.ContinueFinalMessage {
		return Completion{}, fmt.Errorf("%w: the request continues its final message", ErrNoSplit)
	}
	request.AddGenerationPrompt = nil
	s := splitter{model: m, request: request, now: time.Now()}
	prompt, err := m.render(conversation(request), s.now)
	if err != nil {
		return Completion{}, err
	}
	promptIDs, err := m.encodeSegments(prompt)
	if err != nil {
		return Completion{}, err
	}
	turn, err := s.turn(prompt.Text(), promptIDs, message)
	if err != nil {
		return Completion{}, err
	}
	end, stop, err := s.stop(turn.Text())
	if err != nil {
		return Completion{}, err
	}
	body := turn.Slice(0, end)
	ids, err := m.encodeSegments(body)
	return Completion{promptIDs, body.Text(), append(ids, stop)}, err
}

// A splitter finds one turn in a rendered conversation. It knows nothing of
// any format: where it must, it renders a probe turn and watches the template.
type splitter struct {
	model   *Model
	request chat.Request
	now     time.Time // one for all renderings, which midnight would otherwise part
}

// with renders the history and then messages, with no generation prompt.
func (s splitter) with(messages ...chat.Message) (encoder.Segments, error) {
	return s.model.render(conversation(probe.History(s.request, messages...)), s.now)
}

// answer renders a plain answer with the reasoning, and returns the text on both sides of its content.
func (s splitter) answer(reasoning string) (before, after string, err error) {
	return probe.Template(func(r chat.Request) (string, error) {
		full, err := s.model.render(conversation(r), s.now)
		return full.Text(), err
	}).Answer(s.request, reasoning)
}

// turn returns the part of the rendered message that the model would write, with the template's ending.
func (s splitter) turn(prompt string, promptIDs []int, message chat.Message) (encoder.Segments, error) {
	if message.Role == "" {
		message.Role = "assistant"
	}
	full, err := s.with(message)
	if err != nil {
		return nil, err
	}
	text := full.Text()
	if strings.HasPrefix(text, prompt) {
		return full.Slice(len(prompt), len(text)), nil
	}

	ids, err := s.model.encodeSegments(full)
	if err != nil {
		return nil, err
	}
	v := s.model.vocab
	switch from, to, fits := aroundControl(promptIDs, ids); {
	case fits > 1:
		return nil, fmt.Errorf("%w: %d cuts fit", ErrNoSplit, fits)
	case fits == 1 && v.Decode(ids) == text:
		return full.Slice(len(v.Decode(ids[:from])), len(v.Decode(ids[:to]))), nil
	}

	if opening, ok := s.opening(prompt, message); ok && strings.HasPrefix(text, opening) {
		return full.Slice(len(opening), len(text)), nil
	}
	at := tokens.CommonPrefix([]byte(prompt), []byte(text))
	return nil, fmt.Errorf("%w: after %q the prompt has %q and the rendered turn has %q", ErrNoSplit,
		strings.ToValidUTF8(prompt[max(0, at-24):at], ""), head(prompt[at:]), head(text[at:]))
}

func head(s string) string { return strings.ToValidUTF8(s[:min(len(s), 24)], "") }

// opening returns what a rendered conversation holds in the prompt's stead, where the two differ by design.
func (s splitter) opening(prompt string, message chat.Message) (string, bool) {
	plain, _, err := s.answer("")
	if err != nil {
		return "", false
	}
	// The prompt ends in an empty reasoning block that history does not show (Gemma 4 31B, thinking off).
	if block, ok := strings.CutPrefix(prompt, plain); ok {
		reasoned, _, _ := s.answer(probe.Mark)
		filled, ok := strings.CutPrefix(reasoned, plain)
		empty := withoutSpace(strings.Replace(filled, probe.Mark, "", 1))
		return plain, ok && empty != "" && empty == withoutSpace(block) && message.ReasoningText() == ""
	}
	// A final answer makes the template drop the reasoning of earlier turns (gpt-oss, Kimi K2.5).
	history, err := s.with()
	header, ok := strings.CutPrefix(prompt, history.Text())
	i := strings.LastIndex(plain, header)
	if err != nil || !ok || header == "" || i < 0 {
		return "", false
	}
	end := i + len(header)
	at, _ := s.firstStop(plain[end:])
	return plain[:end], at < 0 // a stop token would show that this header is an earlier turn's
}

func withoutSpace(s string) string { return strings.Join(strings.Fields(s), "") }

// firstStop returns the offset and ID of the first stop token in text, or -1.
func (s splitter) firstStop(text string) (at, id int) {
	at = -1
	for _, stop := range s.model.StopIDs() {
		spelling := s.model.vocab.Text(stop)
		if i := strings.Index(text, spelling); spelling != "" && i >= 0 && (at < 0 || i < at) {
			at, id = i, stop
		}
	}
	return at, id
}

// stop returns where the turn's own text ends, and the stop token that follows it.
func (s splitter) stop(turn string) (end, id int, err error) {
	stops := s.model.StopIDs()
	end = len(turn)
	for found := true; found; { // some templates write two
		found = false
		for _, stop := range stops {
			spelling := s.model.vocab.Text(stop)
			if rest, ok := strings.CutSuffix(strings.TrimRightFunc(turn[:end], unicode.IsSpace), spelling); ok && spelling != "" {
				end, id, found = len(rest), stop, true
			}
		}
	}
	if end < len(turn) {
		return end, id, nil
	}

	_, ending, _ := s.answer("")
	if !strings.HasSuffix(turn, ending) {
		ending = ""
	}
	if at, id := s.firstStop(ending); at >= 0 { // the next turn's header follows it
		return len(turn) - len(ending) + at, id, nil
	}
	for _, t := range slices.Backward(s.model.vocab.Added()) {
		if t.Special && strings.HasSuffix(strings.TrimSpace(ending), t.Text) {
			return 0, 0, fmt.Errorf("%w: the template writes %q (%d), and the stop set is %v", ErrStopToken, t.Text, t.ID, stops)
		}
	}
	return end, stops[0], nil // the template writes none (GLM, and Hy3 without calls)
}

// maxHeader bounds the search for a generation prompt, in tokens.
const maxHeader = 64

// aroundControl splits where control messages follow the history (Kimi K3).
// With history A, control messages K, generation prompt G and completion B,
// prompt is A+K+G and full is A+G+B+K. It counts the ways to choose A and K,
// and returns B's bounds in full for the last.
func aroundControl(prompt, full []int) (from, to, fits int) {
	if len(full) < len(prompt) {
		return 0, 0, 0
	}
	shared := tokens.CommonPrefix(prompt, full)
	for cut := len(prompt); cut > 0 && cut >= len(prompt)-maxHeader; cut-- {
		header := prompt[cut:]
		for k := 1; k <= cut && prompt[cut-k] == full[len(full)-k]; k++ {
			if a := cut - k; a <= shared && slices.Equal(full[a:a+len(header)], header) {
				from, to, fits = len(prompt)-k, len(full)-k, fits+1
			}
		}
	}
	return from, to, fits
}
