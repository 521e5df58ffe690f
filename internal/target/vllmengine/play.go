package vllmengine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/worded"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

const (
	// echoPatience is how long a chunk's IDs may take to show in the stream before the next chunk goes out regardless.
	echoPatience = 5 * time.Second
	// stepTime parts the chunks of a stream that shows no IDs, as a model's steps would.
	stepTime = 10 * time.Millisecond
)

// SetsChunks implements [script.Player].
func (*FrontEnd) SetsChunks() bool { return true }

// Command implements [script.Player]. No request alone can script the engine, so the command that ran the checks names
// its own line.
func (*FrontEnd) Command(script.Script) string { return "" }

// Play implements [script.Player]. It masks no token: the caller gets the request's grammar, and judges the script by
// it.
func (f *FrontEnd) Play(ctx context.Context, s script.Script) (script.Played, error) {
	return f.play(ctx, s, f.merges)
}

// learnMerging sends a few outputs at once, and sees whether they stay apart.
func (f *FrontEnd) learnMerging(ctx context.Context) error {
	ids, err := f.model.Encode(strings.Repeat("one two ", 8))
	if err != nil {
		return err
	}
	request := chat.Request{Messages: []chat.Message{{Role: "user", Content: new("Count.")}}}
	s := script.Script{
		Request: request, IDs: ids, Cut: true, Route: openai.ChatRoute,
		Stream: true, ChunkLengths: slices.Repeat([]int{1}, len(ids)),
	}
	played, err := f.play(ctx, s, false)
	f.merges = !played.Chunked
	if errors.Is(err, frontend.ErrUnavailable) {
		return err
	}
	return ctx.Err() // any other failure is for a check to report
}

func (f *FrontEnd) play(ctx context.Context, s script.Script, inStep bool) (script.Played, error) {
	limit := max(len(s.IDs), 1)
	if !s.Cut {
		limit++
	}
	body, err := s.Body(openai.VLLM, limit)
	if err != nil {
		return script.Played{}, err
	}
	lengths := s.ChunkLengths
	if lengths == nil {
		lengths = slices.Repeat([]int{1}, len(s.IDs))
	}
	p := &playback{echoed: make(chan struct{}, 1), inStep: inStep && s.Stream}
	if p.chunks, err = tokens.Chunks(s.IDs, lengths); err != nil {
		return script.Played{}, fmt.Errorf("%w: %w", frontend.ErrRefused, err)
	}
	p.echoes = s.Stream && s.Route == openai.ChatRoute && !requests.HidesReasoning(s.Request)
	if p.echoes {
		body = body.With("return_token_ids", chat.Bool(true))
	}
	post := func(ctx context.Context, route string, body chat.Value) ([]chat.Value, error) {
		return f.post(ctx, route, body, p.observe, p.generate)
	}
	played, err := s.Send(ctx, script.PostFunc(post), body)
	r := p.asked.Load()
	if r == nil || errors.Is(err, frontend.ErrUnavailable) {
		return played, err
	}
	if written, finishReason := r.ending(s.IDs); len(written) < len(s.IDs) || s.Cut != (finishReason == "length") {
		return played, worded.Unsupported("the engine's stop tokens or token limit end this output elsewhere")
	}
	if rendered, err := f.rendered(*r); err == nil {
		played.Rendered = &rendered
	}
	played.Followed, played.Written = true, s.IDs
	played.Chunked = len(p.chunks) == 1 || slices.Equal(echoedLengths(played.Events), lengths)
	return played, err
}

// ending returns the part of ids that the engine writes, and why it ends there: at a stop token, or else at the limit.
func (r request) ending(ids []int) (written []int, finishReason string) {
	ids = ids[:min(len(ids), r.maxTokens)]
	if i := slices.IndexFunc(ids, func(id int) bool { return slices.Contains(r.stopIDs, id) }); i >= 0 {
		return ids[:i+1], "stop"
	}
	return ids, "length"
}

// playback delivers chunks to one request.
type playback struct {
	chunks [][]int
	inStep bool // each chunk waits until the front end has taken the last
	echoes bool // the stream shows each chunk's IDs

	asked  atomic.Pointer[request]
	seen   atomic.Int64 // IDs that the stream has shown
	echoed chan struct{}
}

func (p *playback) generate(ctx context.Context, r request, send sender) {
	p.asked.Store(&r)
	written, finishReason := r.ending(slices.Concat(p.chunks...))
	var chunks [][]int
	for _, chunk := range p.chunks {
		n := min(len(chunk), len(written))
		chunks = append(chunks, written[:n])
		written = written[n:]
		if len(written) == 0 {
			break
		}
	}
	for sent, echoes := 0, p.echoes; p.inStep && len(chunks) > 1; chunks = chunks[1:] {
		send(chunks[:1], "")
		sent += len(chunks[0])
		if echoes {
			echoes = p.await(ctx, sent)
		} else {
			time.Sleep(stepTime)
		}
	}
	send(chunks, finishReason) // with the stop token: the front end drops the last token of a finishing output
}

// await reports whether the stream came to show a number of IDs.
func (p *playback) await(ctx context.Context, sent int) bool {
	ctx, cancel := context.WithTimeout(ctx, echoPatience)
	defer cancel()
	for p.seen.Load() < int64(sent) {
		select {
		case <-p.echoed:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func (p *playback) observe(event chat.Value) {
	p.seen.Add(int64(echoedLength(event)))
	select {
	case p.echoed <- struct{}{}:
	default:
	}
}

func echoedLength(event chat.Value) (n int) {
	for _, choice := range event.Get("choices").Items() {
		n += len(choice.Get("token_ids").Items())
	}
	return n
}

// echoedLengths returns the chunks as the front end read them.
func echoedLengths(events []chat.Value) (lengths []int) {
	for _, event := range events {
		if n := echoedLength(event); n > 0 {
			lengths = append(lengths, n)
		}
	}
	return lengths
}
