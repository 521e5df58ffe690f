package target

import (
	"context"
	"fmt"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/memo"
	"github.com/tokenzero/tokenzero/internal/base/worded"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// usePlayer has a player's chat route stand for the parser. Its prompt is always the request's own.
func (t *Target) usePlayer(player script.Player) {
	parser := &chatRoute{player: player}
	parser.wholes.RetriesTimeouts = true
	t.player, t.derenderer, t.streamer = player, parser, parser
	t.can |= AnyParser | Plays
	if player.SetsChunks() {
		t.can |= SetsChunks
	}
	t.whyNot[Generates] = outcome.Skipf("the server's model writes only what a script tells it, " +
		"and this case needs a free answer")
}

// ScriptOf returns the script that plays g on a route: whole if chunkLengths is nil, and otherwise streamed.
func ScriptOf(g *generation.Generation, route string, chunkLengths []int) script.Script {
	return scriptOf(g.Output(), route, chunkLengths)
}

func scriptOf(output frontend.Output, route string, chunkLengths []int) script.Script {
	return script.Script{
		Request: output.Request, IDs: output.IDs, Cut: output.FinishReason == "length",
		Route: route, Stream: chunkLengths != nil, ChunkLengths: chunkLengths,
	}
}

// Play plays a script, and turns a panic or a hang into an error.
func (t *Target) Play(s script.Script) (script.Played, error) {
	if err := t.Need(Plays); err != nil {
		return script.Played{}, err
	}
	return call(t, func(ctx context.Context) (script.Played, error) { return t.player.Play(ctx, s) })
}

// PlayCommand returns the shell line that repeats a Play, or "" if there is none.
func (t *Target) PlayCommand(s script.Script) string { return t.player.Command(s) }

// chatRoute is a player as a [frontend.Derenderer] and [frontend.Streamer].
type chatRoute struct {
	player script.Player
	wholes memo.Map[string, frontend.Reply] // several checks start from the same whole parse
}

func (c *chatRoute) Derender(ctx context.Context, output frontend.Output) (frontend.Reply, error) {
	key := fmt.Sprint(output.Request.Value().String(), output.IDs, output.FinishReason)
	return c.wholes.Get(key, func() (frontend.Reply, error) {
		played, err := c.play(ctx, scriptOf(output, openai.ChatRoute, nil))
		return frontend.Reply{Message: played.Message, FinishReason: played.FinishReason}, err
	})
}

func (c *chatRoute) DerenderStream(
	ctx context.Context, output frontend.Output, chunkLengths []int,
) (frontend.Stream, error) {
	played, err := c.play(ctx, scriptOf(output, openai.ChatRoute, append([]int{}, chunkLengths...)))
	if err == nil && c.player.SetsChunks() && !played.Chunked {
		err = worded.Unsupported("the stream does not show that the server read the chunks one by one")
	}
	return frontend.Stream{Deltas: played.Deltas, FinishReason: played.FinishReason, Problems: played.Problems}, err
}

func (c *chatRoute) play(ctx context.Context, s script.Script) (script.Played, error) {
	played, err := c.player.Play(ctx, s)
	if err == nil && !played.Followed {
		err = &script.NotFollowed{Written: played.Written}
	}
	return played, err
}
