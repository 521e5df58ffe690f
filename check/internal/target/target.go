// Package target resolves a front end once, into what it can do and what that costs, and makes every call to it.
// Each way in has a constructor in open.go. No check asks what kind of front end it has.
package target

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/judge"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/memo"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/snapshot"
	"github.com/tokenzero/tokenzero/internal/target/promptview"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
	"github.com/tokenzero/tokenzero/model"
)

// Target is a front end as one check sees it. It is safe for concurrent use.
type Target struct {
	*frontEnd
	visible Ability // what the check declared
	check   string  // its name
}

// frontEnd is what all checks share of it. It does not change once its constructor has returned.
type frontEnd struct {
	// Judge answers for the front end's grammar.
	Judge judge.Judge
	// XGrammar runs the grammars that it shows, and any schema alone.
	XGrammar *judge.XGrammar
	// KnowsNoFormat says that the front end is ours and the model's family is unknown,
	// so it reads neither calls nor reasoning.
	KnowsNoFormat bool
	// RefusesStrict says that it turns down a tool with strict: true, and takes one without.
	RefusesStrict bool

	can          Ability
	runsModel    Ability           // those for which each output is a run of a model
	slow         Ability           // those, and a stream that takes a request for each chunk
	whyNot       map[Ability]error // for an ability that it seemed to have until it was tried
	refusesTools bool              // it turns down even the simplest request with a tool

	renderer   frontend.Renderer
	derenderer frontend.Derenderer
	streamer   frontend.Streamer
	player     script.Player
	commands   commander
	viewer     *promptview.Viewer
	routes     func(engine.Engine) (script.Poster, error)

	ctx      context.Context
	timeout  time.Duration
	model    *model.Model
	recorder *snapshot.Recorder
	renders  memo.Map[string, frontend.Rendered]
	hangs    atomic.Int32 // calls in a row
	alone    sync.RWMutex // calls share it, but for one that is asked again after a hang
}

// commander is a front end that can spell its calls as shell lines, as a server does with curl.
type commander interface {
	RenderCommand(chat.Request) string
	// DerenderCommand is for a whole parse if chunkLengths is nil.
	DerenderCommand(output frontend.Output, chunkLengths []int) string
}

// Close frees the grammars.
func (t *Target) Close() { t.XGrammar.Close() }

// Forget frees what was kept of the calls so far. Nothing may call the front end meanwhile.
func (t *Target) Forget() {
	t.renders.Clear()
	t.XGrammar.Forget()
	if route, ok := t.derenderer.(*chatRoute); ok {
		route.wholes.Clear()
	}
}

// Only returns the target as a check sees it that declares these abilities.
func (t *Target) Only(check string, declared Ability) *Target {
	return &Target{t.frontEnd, declared, check}
}

// Can reports whether the front end has any of the abilities, and the check has declared it.
func (t *Target) Can(anyOf Ability) bool { return t.Need(anyOf) == nil }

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
			return outcome.Skipf("%v", why)
		}
	}
	first := slices.IndexFunc(words, func(w abilityWords) bool { return anyOf&w.ability != 0 })
	return outcome.Skipf("the front end %s", words[first].missing)
}

// slowCost is about how many times longer a server takes to generate an output, or to be sent it token by token,
// than to parse it whole.
const slowCost = 25

// Cost returns what it costs to try one output by the cheapest of these abilities. A plain call costs 1.
func (t *Target) Cost(anyOf Ability) int {
	if offered := anyOf & t.can; offered != 0 && offered&^t.slow == 0 {
		return slowCost
	}
	return 1
}

// Idle returns an error if the front end neither renders, parses nor generates.
func (t *Target) Idle() error {
	if t.can&(SeesPrompt|TriesGrammar|AnyParser|Generates) != 0 {
		return nil
	}
	var reasons []string
	for _, part := range []Ability{SeesGrammar, Parses} {
		if why := t.whyNot[part]; why != nil {
			reasons = append(reasons, why.Error())
		}
	}
	return fmt.Errorf("the front end offers nothing that can be checked: %s", strings.Join(reasons, "; "))
}

// OnlyGenerates reports whether all that the front end offers is its own model's answers.
func (t *Target) OnlyGenerates() bool { return t.can&^(SetsPrompt|SeesPromptText) == Generates }

// Command returns the shell line that repeats g's call to the front end, or "" if it has none.
func (t *Target) Command(g *generation.Generation) string {
	switch {
	case t.player != nil && g.Step != generation.RenderStep, t.runsModel != 0 && len(g.IDs) > 0:
		return t.player.Command(ScriptOf(g, openai.ChatRoute, g.ChunkLengths))
	case t.commands == nil:
		return ""
	case g.Step == generation.RenderStep:
		return t.commands.RenderCommand(g.Request)
	}
	return t.commands.DerenderCommand(g.Output(), g.ChunkLengths)
}
