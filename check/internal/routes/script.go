package routes

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/server/engine"
)

// ScriptTurns names the turns of the scripted conversation, when it has tools.
var ScriptTurns = []string{"call", "compact-call", "call-in-letters", "answer"}

// ScriptedTurn returns what the scripted model means and writes for a request. With
// tools it goes through [ScriptTurns]: a call as the template writes it, one
// with no space in its JSON, one with a word spelled letter by letter, and an
// answer. Without tools it answers, with that word in letters. The letters
// show whether a session keeps IDs. No rendered text can keep them, so they need spell.
func ScriptedTurn(p *pass.Pass, request chat.Request, spell bool) (chat.Message, []int, error) {
	turn := lo.CountBy(request.Messages, func(m chat.Message) bool { return m.Role == "assistant" })
	message := chat.Message{Role: "assistant"}
	if len(request.Tools) > 0 && turn < len(ScriptTurns)-1 && !p.Target.KnowsNoFormat {
		message = p.Corpus.WithCallIDs(request.Messages, corpus.Calling(corpus.TideCall(corpus.Value)))
	} else { // the length tells the answers to two questions apart
		minutes := len(request.Messages[0].ContentText())
		message.Content = new(fmt.Sprintf("At %s, in %d minutes.", corpus.Value, minutes))
	}
	if !p.Target.KnowsNoFormat && (p.Family == nil || !p.Family.Limits.NeverThinks) {
		message.Reasoning = new(fmt.Sprintf("Step %d needs the table of the tides.\nSo I read it.", turn+1))
	}
	completion, err := p.Model.Completion(request, message)
	if err != nil { // a template that rewrites history hides where a late turn starts, and writes it like a first one
		request.Messages = request.Messages[:1]
		completion, err = p.Model.Completion(request, message)
	}
	if err != nil {
		return message, nil, err
	}
	if !strings.Contains(completion.Text, "So I read it.") {
		message.Reasoning = nil
	}
	switch {
	case spell && (len(request.Tools) == 0 || turn == 2):
		return message, inLetters(p, completion.IDs, corpus.Value), nil
	case turn == 1 && strings.Contains(completion.Text, `"port": "`):
		message.ToolCalls[0].Arguments = strings.Replace(message.ToolCalls[0].Arguments, " ", "", 1)
		ids, err := p.Model.Encode(strings.Replace(completion.Text, `"port": "`, `"port":"`, 1))
		return message, append(ids, completion.IDs[len(completion.IDs)-1]), err
	}
	return message, completion.IDs, nil
}

// inLetters returns ids with the tokens that hold a word spelled one byte each, where the vocabulary can.
func inLetters(p *pass.Pass, ids []int, word string) []int {
	at := strings.Index(p.Vocab.Decode(ids), word)
	from, to := tokens.Spell(p.Vocab, ids).Index(at), tokens.Spell(p.Vocab, ids).Index(at+len(word)-1)+1
	if at < 0 {
		return ids
	}
	letters, err := p.Vocab.SpellBytes(p.Vocab.Decode(ids[from:to]))
	if err != nil {
		return ids
	}
	return slices.Concat(ids[:from], letters, ids[to:])
}

// ScriptedModel is an engine that follows [ScriptedTurn].
func ScriptedModel(p *pass.Pass) engine.Func {
	return func(ctx context.Context, request engine.Request) iter.Seq2[engine.Chunk, error] {
		message, ids, err := ScriptedTurn(p, request.Chat, true)
		if err != nil {
			err = fmt.Errorf("%w: %w", frontend.ErrRefused, err)
		} else if p.Target.Can(target.Plays) { // as a server's engine, we hold the model to that server's grammar
			g := &generation.Generation{
				Request: request.Chat, PromptIDs: request.PromptIDs,
				IDs: ids, Finish: "stop", Reasons: message.Reasoning != nil,
			}
			err = Client{Pass: p}.wouldWrite(g, &request.Rendered)
		}
		if err != nil {
			return func(yield func(engine.Chunk, error) bool) { yield(engine.Chunk{}, err) }
		}
		return engine.Playback{Cases: []cases.Case{{IDs: ids}}, ChunkSizes: []int{1, 3}}.Generate(ctx, request)
	}
}
