package frontend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/base/worded"
	"github.com/tokenzero/tokenzero/internal/bridge/rendering"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

func (a *Adapter) offers(op string) error {
	if !slices.Contains(a.ops, op) {
		return worded.Unsupported("the adapter does not offer %s", op)
	}
	return nil
}

func (a *Adapter) nonsense(op string, err error) error {
	return a.unavailable(fmt.Errorf("%s answered nonsense: %s", op, quote(err.Error())))
}

// Render implements [Renderer]. A program that gives no prompt is taken to use the model's template.
func (a *Adapter) Render(ctx context.Context, request chat.Request) (Rendered, error) {
	if err := a.offers("render"); err != nil {
		return Rendered{}, err
	}
	answer, err := a.ask(ctx, operation("render").With("request", request.Value()))
	if err != nil {
		return Rendered{}, err
	}
	if answer.Get("structured_outputs").IsZero() {
		err := fmt.Errorf("want structured_outputs, which may be null, got %s", answer)
		return Rendered{}, a.nonsense("render", err)
	}
	rendered, err := rendering.Decode(answer, answer, a.model.StopIDs())
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		err = a.nonsense("render", err)
	}
	return Rendered(rendered), err
}

// Derender implements [Derenderer].
func (a *Adapter) Derender(ctx context.Context, output Output) (Reply, error) {
	if err := a.offers("derender"); err != nil {
		return Reply{}, err
	}
	output.PromptIDs = output.prompt()
	answer, err := a.ask(ctx, a.question("derender", output).
		With("token_ids", chat.ArrayOf(output.IDs, chat.Int)).
		With("text", chat.String(a.texts(output, [][]int{output.IDs})[0])))
	if err != nil {
		return Reply{}, err
	}
	message, err := openai.Message(answer.Get("message"))
	if err != nil {
		return Reply{}, a.nonsense("derender", fmt.Errorf("message: %w", err))
	}
	return Reply{message, clientReason(answer, output, message)}, nil
}

// DerenderStream implements [Streamer].
func (a *Adapter) DerenderStream(ctx context.Context, output Output, chunkLengths []int) (Stream, error) {
	pieces, err := output.chunks(chunkLengths)
	if err = cmp.Or(a.offers("stream"), err); err != nil {
		return Stream{}, err
	}
	var chunks []chat.Value
	for i, text := range a.texts(output, pieces) {
		ids := chat.ArrayOf(pieces[i], chat.Int)
		chunks = append(chunks, chat.Value{}.With("token_ids", ids).With("text", chat.String(text)))
	}
	answer, err := a.ask(ctx, a.question("stream", output).With("chunks", chat.Array(chunks...)))
	if err != nil {
		return Stream{}, err
	}
	if answer.Get("deltas").Kind() != chat.KindArray {
		return Stream{}, a.nonsense("stream", fmt.Errorf("want a list of deltas, got %s", answer))
	}
	var stream Stream
	deltas := openai.DeltaReader{Bare: true}
	for i, item := range answer.Get("deltas").Items() {
		delta, err := deltas.Read(item)
		if err != nil {
			return Stream{}, a.nonsense("stream", fmt.Errorf("deltas[%d]: %w", i, err))
		}
		stream.Deltas = append(stream.Deltas, delta)
	}
	if len(stream.Deltas) > 0 { // the role is the server's to send, and an adapter is often a bare parser
		stream.Deltas[0].Role = cmp.Or(stream.Deltas[0].Role, "assistant")
	}
	stream.FinishReason, stream.Problems = clientReason(answer, output, chat.Join(stream.Deltas)), deltas.Problems
	return stream, nil
}

func (a *Adapter) question(op string, output Output) chat.Value {
	return operation(op).
		With("request", output.Request.Value()).
		With("prompt_token_ids", chat.ArrayOf(output.PromptIDs, chat.Int)).
		With("prompt", chat.String(a.model.Vocab().Decode(output.PromptIDs))).
		With("finish_reason", chat.String(output.finishReason()))
}

// texts returns each chunk's text as a server's detokenizer hands it to a
// parser: without the final stop token, and with a character that is cut in
// two held back for the next chunk.
func (a *Adapter) texts(output Output, chunks [][]int) []string {
	var texts []string
	var held string
	for i, ids := range chunks {
		last := i == len(chunks)-1
		if last && output.finishReason() == "stop" {
			ids, _ = tokens.CutStop(ids, a.model.StopIDs())
		}
		text := held + a.model.Vocab().Decode(ids)
		end := len(text)
		if !last {
			end = safetext.WholeCharacters(text)
		}
		texts = append(texts, strings.ToValidUTF8(text[:end], "\ufffd"))
		held = text[end:]
	}
	return texts
}

// clientReason returns the program's finish reason or, if it gave none, the one that a server would.
func clientReason(answer chat.Value, output Output, message chat.Message) string {
	reason := output.finishReason()
	if reason == "stop" && len(message.ToolCalls) > 0 && output.Request.Mode() != chat.Named {
		reason = "tool_calls"
	}
	return cmp.Or(answer.Get("finish_reason").Text(), reason)
}
