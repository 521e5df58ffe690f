package puppeteer

import (
	"context"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/target/puppet"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
	"github.com/tokenzero/tokenzero/model"
)

// findSize returns a player for the size of puppet that answers a script, or nil. A puppet of another size
// looks for its script in the wrong place, and writes nonsense.
func findSize(
	ctx context.Context, server *frontend.HTTP, m *model.Model, design *puppet.Puppet, request chat.Request,
) (*Player, measurement) {
	for _, size := range design.Sizes() {
		p := &Player{server: server, model: m, puppet: size, commands: map[string]string{}}
		p.stages.RetriesTimeouts, p.measured.RetriesTimeouts, p.plays.RetriesTimeouts = true, true, true
		// Whatever goes wrong here, the checks meet it again and say so.
		found, err := p.measure(ctx, openai.ChatRoute, request, request)
		if found.counted || found.answers {
			return p, found
		} else if err != nil || found.refused { // a longer script would fare no better
			break
		}
	}
	return nil, measurement{}
}
