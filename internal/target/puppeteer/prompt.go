package puppeteer

import (
	"context"
	"errors"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/target/promptview"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// tokenizeRoute is llama.cpp's.
const tokenizeRoute = "/tokenize"

// Render returns the prompt of a request without a script, where the server has a route for it.
func (p *Player) Render(ctx context.Context, request chat.Request) (frontend.Rendered, error) {
	text, err := promptview.LlamaCpp(p.server).Text(ctx, request)
	if errors.Is(err, frontend.ErrUnavailable) {
		err = promptview.ErrNotShown // if it is down, the next script finds that out
	}
	if err != nil {
		return frontend.Rendered{}, err
	}
	encoded, err := p.server.Post(ctx, tokenizeRoute,
		chat.Object().With("content", chat.String(text)).With("add_special", chat.Bool(true)))
	if err != nil {
		return frontend.Rendered{}, err
	}
	ids, err := openai.TokenIDs(encoded[0], "tokens")
	return frontend.Rendered{PromptIDs: ids, Grammar: p.grammarOf(ctx, request, ids)}, err
}

// RenderCommand returns the curl line that does what Render does.
func (p *Player) RenderCommand(request chat.Request) string {
	return promptview.LlamaCpp(p.server).Command(request)
}

// DerenderCommand returns the curl line that played an output on the chat route.
func (p *Player) DerenderCommand(output frontend.Output, chunkLengths []int) string {
	return p.Command(script.Script{
		Request: output.Request, IDs: output.IDs, Cut: output.FinishReason == "length",
		Route: openai.ChatRoute, Stream: chunkLengths != nil,
	})
}
