package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/judge"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/server/serve"
	"github.com/tokenzero/tokenzero/internal/snapshot"
	"github.com/tokenzero/tokenzero/internal/target/puppeteer"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
	"github.com/tokenzero/tokenzero/replay"
)

// Options say how a front end is called.
type Options struct {
	Worker  *replay.Worker // nil runs XGrammar in this process
	Timeout time.Duration  // after which a call has hung; 0 means two minutes
	// Recorder, if set, is told of each answer, for a snapshot.
	Recorder *snapshot.Recorder
}

// Open returns the target for a front end that serves the corpus's model. The caller closes it.
func Open(ctx context.Context, value any, c *corpus.Corpus, o Options) (*Target, error) {
	replayed := &judge.XGrammar{Model: c.Model, Vocab: c.Model.Vocab(), Closer: c.Markup.Closer, Worker: o.Worker}
	t := &Target{visible: ^Ability(0), frontEnd: &frontEnd{
		Judge: replayed, XGrammar: replayed, whyNot: map[Ability]error{},
		ctx: ctx, timeout: cmp.Or(o.Timeout, defaultTimeout), model: c.Model, recorder: o.Recorder,
	}}
	switch value := value.(type) {
	case frontend.Builtin:
		return t, t.openBuiltin(value, c)
	case *frontend.Builtin:
		return t, t.openBuiltin(*value, c)
	case *frontend.HTTP:
		err := t.openServer(value, c)
		if err == nil && t.can&SeesPrompt == 0 {
			t.findViewer(value, c)
		}
		return t, err
	case script.Player:
		return t, t.openEngine(value, c)
	}
	return t, t.openParts(value, c)
}

// openParts is the way in for a Go value or an adapter, which may have any of the parts of a front end.
func (t *Target) openParts(value any, c *corpus.Corpus) error {
	var ok bool
	t.commands, _ = value.(commander)
	if t.renderer, ok = value.(frontend.Renderer); ok {
		t.can |= SeesPrompt | AnyGrammar
	}
	if t.derenderer, ok = value.(frontend.Derenderer); ok {
		t.can |= Parses | SetsPrompt
	}
	if t.streamer, ok = value.(frontend.Streamer); ok {
		t.can |= Streams | SetsChunks | SetsPrompt
	}
	if t.can == 0 {
		return fmt.Errorf("the front end, a %T, is no frontend.Renderer, Derenderer or Streamer", value)
	}
	return t.settle(c)
}

// openBuiltin is the way in for our own front end, whose routes run in this process.
func (t *Target) openBuiltin(builtin frontend.Builtin, c *corpus.Corpus) error {
	t.can, t.KnowsNoFormat = Generates, c.Model.Family() == nil
	t.routes = func(model engine.Engine) (script.Poster, error) {
		return serve.New(serve.Options{Model: builtin.Model, Engine: model, MaxBodyBytes: math.MaxInt32})
	}
	return t.openParts(builtin, c)
}

// errRealModel skips what cannot be checked on a server that only answers in its model's own words.
var errRealModel = outcome.Skipf("the server has no render route and runs no puppet of this model, so its output " +
	"cannot be chosen: serve what `tokenzero puppet --model M --out PATH` writes, and check that")

// openServer is the way in for a URL: by its puppet if it runs one, and otherwise by its render and derender routes.
func (t *Target) openServer(server *frontend.HTTP, c *corpus.Corpus) error {
	puppet, err := puppeteer.Find(t.ctx, server, c.Model)
	if err != nil {
		return err
	} else if puppet != nil {
		return t.openPuppet(puppet, c)
	}
	t.can, t.slow = Generates, Streams
	t.routes = func(engine.Engine) (script.Poster, error) { return server, nil }
	if err := t.openParts(server, c); err != nil {
		return err
	}
	if t.OnlyGenerates() {
		for _, w := range words {
			t.whyNot[w.ability] = errRealModel
		}
		return t.failsToGenerate(server, c)
	}
	return nil
}

// failsToGenerate returns the error of a server that cannot run its model at all, which may well be a puppet.
func (t *Target) failsToGenerate(server *frontend.HTTP, c *corpus.Corpus) error {
	_, err := t.Post(server, openai.ChatRoute, c.Simplest().Value().With("max_tokens", chat.Int(1)))
	if status, ok := errors.AsType[*httpjson.StatusError](err); ok && status.Status == http.StatusInternalServerError {
		return fmt.Errorf("the server fails on the simplest chat request: %w", err)
	}
	return nil
}

// openPuppet is the way in for a server that runs a puppet. Its own grammar holds the puppet's script to the request.
func (t *Target) openPuppet(puppet *puppeteer.Player, c *corpus.Corpus) error {
	t.usePlayer(puppet)
	t.renderer, t.commands, t.Judge = puppet, puppet, &puppetJudge{t: t}
	t.can |= SeesPrompt | TriesGrammar
	if puppet.ShowsGrammar() {
		t.can |= SeesGrammar
	}
	t.runsModel = CountsPrompt | TriesGrammar | AnyParser | Plays
	t.slow = t.runsModel
	err := t.settle(c)
	if t.can&SeesPrompt == 0 {
		t.can |= CountsPrompt
	}
	return err
}

// openEngine is the way in for a server whose engine we stand in for. It hands us each request's prompt and grammar.
func (t *Target) openEngine(player script.Player, c *corpus.Corpus) error {
	t.usePlayer(player)
	t.commands, _ = player.(commander)
	var ok bool
	if t.renderer, ok = player.(frontend.Renderer); ok {
		t.can |= SeesPrompt | AnyGrammar
	}
	if host, ok := player.(script.Host); ok {
		t.can |= Generates
		t.routes = func(model engine.Engine) (script.Poster, error) { return host.Before(model), nil }
	}
	return t.settle(c)
}
