// Package target resolves a front end once, into what it can do, and makes
// every call to it. No check asks what kind of front end it has.
package target

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/memo"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
	"github.com/tokenzero/tokenzero/model"
)

// Ability is a set of things that a front end lets a check see or do.
type Ability uint

// The abilities.
const (
	SeesPrompt  Ability = 1 << iota // it shows the prompt's token IDs
	SeesGrammar                     // it shows the grammar, so a request without one is known to be unconstrained
	Parses                          // it parses token IDs of our choice, whole
	Streams                         // it parses them as a stream
	SetsChunks                      // a stream's chunk borders are ours to choose
	SetsPrompt                      // its parser takes prompt IDs that no request of ours rendered
	Generates                       // it answers on the routes that clients call
	Plays                           // those routes deliver token IDs of our choice, by a puppet or because we are the engine
	Masks                           // its hidden grammar lets those token IDs out or bends them, as with a puppet
)

// abilityWords names an ability in a listing, and says in a skip that it is missing.
type abilityWords struct {
	ability       Ability
	name, missing string
}

var words = []abilityWords{
	{SeesPrompt, "prompt", "does not show its prompt"},
	{SeesGrammar, "grammar", "does not show its grammar"},
	{Parses, "parser", "does not derender"},
	{Streams, "stream", "does not stream"},
	{SetsChunks, "chunk borders", "chooses its own chunk borders"},
	{SetsPrompt, "prompt IDs for the parser", "takes no prompt IDs for its parser"},
	{Generates, "generation", "does not generate: it is no server"},
	{Plays, "puppet or engine", "does not let us choose what its routes deliver"},
	{Masks, "puppet", "runs no puppet"},
}

// String lists the abilities as alternatives, such as "parser or stream".
func (a Ability) String() string {
	var names []string
	for _, w := range words {
		if a&w.ability != 0 {
			names = append(names, w.name)
		}
	}
	return strings.Join(names, " or ")
}

// Target is a front end as one check sees it. It is safe for concurrent use.
type Target struct {
	*frontEnd
	visible Ability // what the check declared
}

// frontEnd is what all checks share of it.
type frontEnd struct {
	// KnowsNoFormat says that the front end is ours and the model's family is unknown, so it reads neither calls nor reasoning.
	KnowsNoFormat bool
	// RefusesTools says that it turns down even the simplest request with a tool.
	RefusesTools bool

	can        Ability
	whyNot     map[Ability]error // for an ability that it seemed to have until it was tried
	renderer   frontend.Renderer
	derenderer frontend.Derenderer
	streamer   frontend.Streamer
	poster     script.Poster
	player     script.Player
	commands   commander
	builtin    *frontend.Builtin

	ctx     context.Context
	timeout time.Duration
	model   *model.Model
	renders memo.Map[string, frontend.Rendered]
	hangs   atomic.Int32 // calls in a row
}

// commander is a front end that can spell its calls as shell lines, as a server does with curl.
type commander interface {
	RenderCommand(chat.Request) string
	// DerenderCommand is for a whole parse if chunkLengths is nil.
	DerenderCommand(output frontend.Output, chunkLengths []int) string
}

// Resolve finds the interfaces that value implements. A call to it has hung after the timeout.
func Resolve(ctx context.Context, value any, m *model.Model, timeout time.Duration) (*Target, error) {
	f := &frontEnd{ctx: ctx, timeout: cmp.Or(timeout, defaultTimeout), model: m, whyNot: map[Ability]error{}}
	switch builtin := value.(type) {
	case frontend.Builtin:
		f.builtin = &builtin
	case *frontend.Builtin:
		f.builtin = builtin
	}
	f.KnowsNoFormat = f.builtin != nil && m.Family() == nil
	f.commands, _ = value.(commander)
	var ok bool
	if f.renderer, ok = value.(frontend.Renderer); ok {
		f.can |= SeesPrompt | SeesGrammar
	}
	if f.derenderer, ok = value.(frontend.Derenderer); ok {
		f.can |= Parses | SetsPrompt
	}
	if f.streamer, ok = value.(frontend.Streamer); ok {
		f.can |= Streams | SetsChunks | SetsPrompt
	}
	if f.poster, ok = value.(script.Poster); ok || f.builtin != nil {
		f.can |= Generates
	}
	if player, ok := value.(script.Player); ok {
		f.usePlayer(player)
	}
	if f.can == 0 {
		return nil, fmt.Errorf("the front end, a %T, is no frontend.Renderer, Derenderer or Streamer", value)
	}
	return &Target{f, f.can}, nil
}

// Only returns the target as a check sees it that declares these abilities.
func (t *Target) Only(declared Ability) *Target { return &Target{t.frontEnd, declared} }

// Withdraw records that the front end implements an interface and does not
// serve it, as a server without a derender route. Only the start of a run may call it.
func (t *Target) Withdraw(abilities Ability, why error) {
	for _, w := range words {
		if t.can&abilities&w.ability != 0 {
			t.whyNot[w.ability] = why
		}
	}
	t.can &^= abilities
}

// Need returns nil if the front end has any of the abilities, and otherwise a skip that says what is missing.
func (t *Target) Need(anyOf Ability) error {
	if anyOf&t.visible&t.can != 0 {
		return nil
	}
	if anyOf&t.can != 0 {
		return fmt.Errorf("the check uses the front end's %v without declaring it", anyOf)
	}
	for _, w := range words {
		if why := t.whyNot[anyOf&w.ability]; why != nil {
			return outcome.Skip(why.Error())
		}
	}
	first := slices.IndexFunc(words, func(w abilityWords) bool { return anyOf&w.ability != 0 })
	return outcome.Skipf("the front end %s", words[first].missing)
}

// Idle returns an error if the front end neither renders, parses nor generates.
func (t *Target) Idle() error {
	if t.can&(SeesPrompt|SeesGrammar|Parses|Streams|Generates) != 0 {
		return nil
	}
	return fmt.Errorf("the front end neither renders nor parses: %w", cmp.Or(t.whyNot[Parses], t.whyNot[SeesPrompt], t.Need(Parses)))
}

// Command returns the shell line that repeats g's call to the front end, or "" if it has none.
func (t *Target) Command(g *generation.Generation) string {
	switch {
	case t.player != nil && g.Step != generation.RenderStep:
		return t.player.Command(ScriptOf(g, openai.ChatRoute, g.ChunkLengths))
	case t.commands == nil:
		return ""
	case g.Step == generation.RenderStep:
		return t.commands.RenderCommand(g.Request)
	}
	return t.commands.DerenderCommand(g.Output(), g.ChunkLengths)
}
