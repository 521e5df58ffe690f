package frontend

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/bridge/rendering"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

const (
	renderRoute   = "/v1/chat/completions/render"
	derenderRoute = "/v1/chat/completions/derender"
)

// Render implements [Renderer].
func (h *HTTP) Render(ctx context.Context, request chat.Request) (Rendered, error) {
	answer, err := h.post(ctx, renderRoute, h.named(request))
	if err != nil {
		return Rendered{}, err
	}
	if len(answer.Get("token_ids").Items()) == 0 || answer.Get("sampling_params").Kind() != chat.KindObject {
		return Rendered{}, h.nonsense(renderRoute, "no token_ids and sampling_params in "+answer.String())
	}
	rendered, err := rendering.DecodeVLLM(answer, h.stopIDs)
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		err = h.nonsense(renderRoute, err.Error())
	}
	return Rendered(rendered), err
}

// Derender implements [Derenderer].
func (h *HTTP) Derender(ctx context.Context, output Output) (Reply, error) {
	answer, err := h.post(ctx, derenderRoute, h.wholeBody(output))
	if err != nil {
		return Reply{}, err
	}
	a, err := openai.ReadChat(0, answer)
	if len(answer.Get("choices").Items()) != 1 || err == nil && !a.HasMessage {
		err = errors.New("want one choice with a message, got " + answer.String())
	}
	if err != nil {
		return Reply{}, h.nonsense(derenderRoute, err.Error())
	}
	return Reply{a.Message, a.FinishReason}, nil
}

// DerenderStream implements [Streamer], with one HTTP request for each chunk.
func (h *HTTP) DerenderStream(ctx context.Context, output Output, chunkLengths []int) (Stream, error) {
	chunks, err := generateChunks(output, chunkLengths)
	if err != nil {
		return Stream{}, err
	}
	var events []chat.Value
	body, state := h.streamBody(output), chat.Null()
	for _, chunk := range chunks {
		answer, err := h.postChunk(ctx, body.With("generate_chunk", chunk).With("stream_state", state))
		if err != nil {
			return Stream{}, err
		}
		choices := answer.Get("chunk").Get("choices")
		state = answer.Get("stream_state")
		if choices.Kind() != chat.KindArray || !state.Given() {
			return Stream{}, h.nonsense(derenderRoute, "no chunk and stream_state in "+answer.String())
		}
		events = append(events, answer.Get("chunk"))
	}
	a, err := openai.ReadChat(0, events...)
	if err != nil && !errors.Is(err, openai.ErrNoChoice) { // a parser that never speaks is for a check to report
		return Stream{}, h.nonsense(derenderRoute, err.Error())
	}
	return Stream{a.Deltas, a.FinishReason, a.Problems}, nil
}

// keptChunks bounds the answers that postChunk remembers.
const keptChunks = 4096

// postChunk asks for each step of a stream once. The route keeps no state of its own, and most outputs for one
// request begin alike, so this spares a server most of its requests.
func (h *HTTP) postChunk(ctx context.Context, body chat.Value) (chat.Value, error) {
	key := sha256.Sum256([]byte(body.String()))
	if answer, known := h.chunks.Get(key); known {
		return answer, nil
	}
	answer, err := h.post(ctx, derenderRoute, body)
	if err == nil {
		h.chunks.Add(key, answer)
	}
	return answer, err
}

// RenderCommand returns the curl line that does what Render does.
// It is low level: checks use it for their reproductions.
func (h *HTTP) RenderCommand(request chat.Request) string {
	return h.server.Curl(renderRoute, h.named(request))
}

// DerenderCommand returns the shell line that does what Derender does or,
// given chunk lengths, what DerenderStream does. The second needs jq.
// It is low level: checks use it for their reproductions.
func (h *HTTP) DerenderCommand(output Output, chunkLengths []int) string {
	chunks, err := generateChunks(output, chunkLengths)
	if len(chunkLengths) == 0 || err != nil {
		return h.server.Curl(derenderRoute, h.wholeBody(output))
	}
	var words []string
	for _, chunk := range chunks {
		words = append(words, httpjson.ShellWord(chunk.String()))
	}
	head := strings.TrimSuffix(h.streamBody(output).String(), "}") + `,"generate_chunk":`
	curl := h.server.CurlWord(derenderRoute, httpjson.ShellWord(head)+`"$chunk"',"stream_state":'"$state}"`)
	return fmt.Sprintf(`state=null; for chunk in %s; do answer=$(%s); `+
		`printf %%s "$answer" | jq -c '.chunk.choices[0] // .'; `+
		`state=$(printf %%s "$answer" | jq -c .stream_state); done`, strings.Join(words, " "), curl)
}

func (h *HTTP) derenderBody(output Output) chat.Value {
	return chat.Value{}.
		With("model", chat.String(h.served)).
		With("chat_request", h.named(output.Request)).
		With("prompt_token_ids", optionalIDs(output.PromptIDs)).
		With("prompt_tokens", chat.Int(max(len(output.PromptIDs), len(output.EnginePromptIDs))))
}

func (h *HTTP) wholeBody(output Output) chat.Value {
	response := generateResponse(output.IDs, output.finishReason()).
		With("prompt_token_ids", optionalIDs(output.EnginePromptIDs))
	return h.derenderBody(output).With("generate_response", response)
}

func (h *HTTP) streamBody(output Output) chat.Value {
	return h.derenderBody(output).With("stream", chat.Bool(true))
}

func generateChunks(output Output, chunkLengths []int) ([]chat.Value, error) {
	pieces, err := output.chunks(chunkLengths)
	var chunks []chat.Value
	for i, ids := range pieces {
		var reason string
		if i == len(pieces)-1 {
			reason = output.finishReason()
		}
		chunks = append(chunks, generateResponse(ids, reason))
	}
	return chunks, err
}

// generateResponse is what the engine would have answered, whole or as one event.
func generateResponse(ids []int, finishReason string) chat.Value {
	choice := chat.MustParse(`{"index": 0}`).With("token_ids", chat.ArrayOf(ids, chat.Int))
	if finishReason != "" {
		choice = choice.With("finish_reason", chat.String(finishReason))
	}
	return chat.MustParse(`{"request_id": "tokenzero"}`).With("choices", chat.Array(choice))
}
