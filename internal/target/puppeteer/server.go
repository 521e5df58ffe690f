package puppeteer

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/bridge/rendering"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// recognise learns from an answer what the server offers beyond OpenAI's API.
func (p *Player) recognise(ctx context.Context, request chat.Request) {
	p.harmless = p.puppet.Words()[0].ID
	answer, err := p.oneWord(ctx, request)
	if isCrash(err) { // a parser may fail on a word outside a message, as llama.cpp's for gpt-oss does
		if completion, unwritten := p.sampleCompletion(request); unwritten == nil {
			p.harmless = completion.IDs[0]
			answer, err = p.oneWord(ctx, request)
		}
	}
	if err != nil {
		return
	}
	p.llamaCpp = answer.Get("timings").Get("predicted_n").Given()
	p.verbose = answer.Get("__verbose").Get("generation_settings").Given()
	if answer.Get("system_fingerprint").Text() == "fp_ollama" {
		p.dialect = openai.Ollama
	}
}

// oneWord returns the chat route's answer of one token to a request without a script.
func (p *Player) oneWord(ctx context.Context, request chat.Request) (chat.Value, error) {
	body, err := script.Script{Request: request, Route: openai.ChatRoute}.Body(p.dialect, 1)
	if err != nil {
		return chat.Value{}, err
	}
	// Without a script the puppet might write half a character, on which a server may fail.
	bias := chat.Object().With(strconv.Itoa(p.harmless), chat.Int(100))
	answers, err := p.server.Post(ctx, openai.ChatRoute, body.With("logit_bias", bias))
	if err != nil {
		return chat.Value{}, err
	}
	return answers[0], nil
}

// showingTokens returns a body that asks for the tokens of the answer, in the way that costs the server least.
func (p *Player) showingTokens(body chat.Value) chat.Value {
	if p.verbose {
		return body.With("return_tokens", chat.Bool(true))
	}
	body = body.With("logprobs", chat.Bool(true)).With("top_logprobs", chat.Int(1))
	if p.llamaCpp { // this spares it a softmax over the whole vocabulary
		body = body.With("post_sampling_probs", chat.Bool(true))
	}
	return body
}

// sendToOllama sends one script at a time, and unloads the puppet after one that fails. When its parser gives up
// in the middle of an output, Ollama may never free the model's only slot, and every later request would hang.
func (p *Player) sendToOllama(ctx context.Context, s script.Script, body chat.Value) (script.Played, error) {
	p.ollamaSlot.Lock()
	defer p.ollamaSlot.Unlock()
	played, err := s.Send(ctx, p.server, body)
	if isCrash(err) || err == nil && s.Stream && played.FinishReason == "" {
		// If this fails, the next request meets the same failure, and reports it.
		_, _ = p.server.Post(ctx, "/api/generate", chat.MustParse(`{"keep_alive": 0}`))
		p.awaitUnload(ctx)
	}
	return played, err
}

// awaitUnload returns once Ollama lists no running model. It ends the puppet's process only after it has answered.
func (p *Player) awaitUnload(ctx context.Context) {
	for {
		running, err := p.server.Get(ctx, "/api/ps")
		if err != nil || len(running.Get("models").Items()) == 0 {
			return
		}
		time.Sleep(50 * time.Millisecond) // ctx ends the next request
	}
}

// ShowsGrammar reports whether [Player.Render] gives grammars. Their text does not show that the server applies them.
func (p *Player) ShowsGrammar() bool { return p.verbose }

// grammarOf returns the grammar that the server builds for a request with this prompt, or nil if it shows none.
func (p *Player) grammarOf(ctx context.Context, request chat.Request, promptIDs []int) *grammar.Grammar {
	if !p.verbose || len(request.Tools) == 0 && !request.ResponseFormat.Given() {
		return nil
	}
	const headerTokens = 8 // of the messages, only how the prompt ends bears on the grammar
	key := fmt.Sprint(request.Value().Without("messages"), promptIDs[max(0, len(promptIDs)-headerTokens):])
	shown, _ := p.grammars.Get(key, func() (*grammar.Grammar, error) {
		answer, err := p.oneWord(ctx, request) // a script meets any failure again
		return rendering.DecodeGBNF(answer.Get("__verbose").Get("generation_settings")), err
	})
	return shown
}
