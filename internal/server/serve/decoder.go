package serve

import (
	"math"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/bridge/reply"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/parser"
)

// decoder turns one generation's chunks into what its client gets.
type decoder struct {
	params
	model  *model.Model
	reader *reply.Reader
	gate   stopGate
	role   string

	promptIDs []int
	ids       []int
	chances   []float64 // the log probability of each ID, NaN where it is not known
	content   []parser.Event
	reasoning int // tokens, or -1 once a piece of it has ended inside one
	cached    int
	finish    string // the client's reason, once there is one
}

// step is what one chunk adds.
type step struct {
	events []parser.Event
	ids    []int
	finish string
	*decoder
}

// newDecoder starts a parser in the state that the prompt leaves, for an adjusted request.
func (s *Server) newDecoder(
	request chat.Request, returnReasoning bool, promptIDs []int, p params, cutIsReasoning bool,
) (*decoder, error) {
	m := s.options.Model
	processor, err := m.Start(family.Setup{Request: request, PromptIDs: promptIDs, CutIsReasoning: cutIsReasoning})
	if err != nil {
		return nil, invalid("%v", err)
	}
	if requests.HidesReasoning(request) && processor.ReasoningEnded() != nil {
		p.tokenIDs, p.logprobs = false, false // as in vLLM: they would give the reasoning away
	}
	if !returnReasoning {
		request.IncludeReasoning = new(false)
	}
	d := &decoder{
		params: p, model: m, reader: reply.NewReader(processor.NewParser(), request), role: "assistant",
		promptIDs: promptIDs, gate: stopGate{model: m, strings: p.stop, ids: p.stopIDs, keep: p.keepStop},
	}
	if request.ContinueFinalMessage || request.AddGenerationPrompt != nil && !*request.AddGenerationPrompt {
		d.role = request.Messages[len(request.Messages)-1].Role
	}
	return d, nil
}

func (d *decoder) read(chunk engine.Chunk) step {
	passed, taken := d.gate.pass(chunk.IDs, chunk.FinishReason != "")
	for i, id := range chunk.IDs[:taken] {
		chance := math.NaN()
		if len(chunk.Logprobs) == len(chunk.IDs) {
			chance = max(chunk.Logprobs[i], -9999) // JSON has no infinity
		}
		d.ids = append(d.ids, id)
		d.chances = append(d.chances, chance)
	}
	if chunk.Cached != nil {
		d.cached = *chunk.Cached
	}
	events := d.reader.Feed(passed...)
	if d.gate.hit {
		chunk.FinishReason = "stop"
	}
	if chunk.FinishReason != "" {
		events = append(events, d.reader.Finish(chunk.FinishReason)...)
		d.finish = d.reader.FinishReason(chunk.FinishReason)
	}
	for _, e := range events {
		switch {
		case e.Kind == parser.Content && d.logprobs:
			d.content = append(d.content, e)
		case e.Kind == parser.Reasoning && e.Text != "" && e.EndToken == 0:
			d.reasoning = -1
		case e.Kind == parser.Reasoning && d.reasoning >= 0:
			d.reasoning += e.EndToken - e.FirstToken
		}
	}
	return step{events, chunk.IDs[:taken], d.finish, d}
}

func (d *decoder) message() chat.Message {
	m := d.reader.Message()
	m.Role = d.role
	return m
}

// replayableIDs returns the generation, or nil if a stop string cut it, so that it holds text that the client lacks.
func (d *decoder) replayableIDs() []int {
	if d.gate.hit {
		return nil
	}
	return d.ids
}

func (d *decoder) reasoningTokens() int {
	if d.reasoning >= 0 {
		return d.reasoning
	}
	ids, _ := d.model.Encode(d.reader.Message().ReasoningText()) // an estimate, so a failure may count as 0
	return min(len(ids), len(d.ids))
}

// logprobsOf returns an entry for each token of the content among events, or
// nil if they were not asked for or those tokens are not known exactly.
func (d *decoder) logprobsOf(events []parser.Event) []any {
	if !d.logprobs {
		return nil
	}
	var entries []any
	for _, e := range events {
		if e.Kind != parser.Content {
			continue
		}
		if e.EndToken > len(d.ids) || d.model.Vocab().Decode(d.ids[e.FirstToken:e.EndToken]) != e.Text ||
			slices.ContainsFunc(d.chances[e.FirstToken:e.EndToken], math.IsNaN) {
			return nil
		}
		for i := e.FirstToken; i < e.EndToken; i++ {
			text := d.model.Vocab().Text(d.ids[i])
			bytes := make([]int, len(text))
			for j := range bytes {
				bytes[j] = int(text[j])
			}
			entries = append(entries, object{
				"token":        strings.ToValidUTF8(text, "\uFFFD"),
				"logprob":      d.chances[i],
				"bytes":        bytes,
				"top_logprobs": []any{},
			})
		}
	}
	return entries
}
