// Package puppeteer finds out that a server runs a puppet, and plays scripts on it.
// It sends only the fields that each API documents, chat_template_kwargs, and to llama.cpp a few of its own.
package puppeteer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/base/memo"
	"github.com/tokenzero/tokenzero/internal/base/worded"
	"github.com/tokenzero/tokenzero/internal/target/puppet"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
	"github.com/tokenzero/tokenzero/model"
)

// spareTokens lets a turn end on its stop token well before the limit, which some servers would report as "length".
const spareTokens = 2

// Player is a server that runs a model's puppet. It is a [script.Player].
type Player struct {
	server *frontend.HTTP
	model  *model.Model
	puppet *puppet.Puppet
	// takesLogprobs says that the chat route does not refuse them. They show which tokens were written.
	takesLogprobs bool
	dialect       openai.Dialect
	llamaCpp      bool // it can show tokens without the cost of logprobs
	verbose       bool // it runs with -v, and so shows its grammar and the very tokens
	harmless      int  // a token that the server takes as a whole answer

	stages   memo.Map[string, stage]       // by route and request
	measured memo.Map[string, measurement] // by route and how a request ends
	plays    memo.Map[string, script.Played]

	grammars memo.Map[string, *grammar.Grammar]
	evidence evidence

	ollamaSlot sync.Mutex

	mu       sync.Mutex
	commands map[string]string // of the scripts that were played
}

// Find returns a player if the server runs m's puppet, and otherwise nil.
// A server with a render route shows more than a puppet can, so it gets none.
func Find(ctx context.Context, server *frontend.HTTP, m *model.Model) (*Player, error) {
	request := chat.Request{Messages: []chat.Message{{Role: "user", Content: new("Hello.")}}}
	if _, err := server.Render(ctx, request); !errors.Is(err, errors.ErrUnsupported) &&
		!errors.Is(err, frontend.ErrUnavailable) {
		return nil, nil
	}
	design, noPuppet := puppet.New(m)
	if noPuppet != nil {
		return nil, ctx.Err()
	}
	p, found := findSize(ctx, server, m, design, request)
	if p == nil {
		return nil, ctx.Err()
	}
	// Tokenizers often share their first tokens, and those are all that counting takes.
	if answer, err := p.sampleAnswer(ctx, openai.ChatRoute, request, request, found.tail); err == nil &&
		!strings.Contains(answer.ReasoningText()+answer.ContentText(), p.sample()) {
		return nil, fmt.Errorf("the server runs a puppet, but not that of %s: told to write %q, it wrote %q",
			m.Name(), p.sample(), answer.ReasoningText()+answer.ContentText())
	}
	p.recognise(ctx, request)
	oneToken := script.Script{Request: request, IDs: []int{p.harmless}, Cut: true, Route: openai.ChatRoute}
	_, err := p.send(ctx, oneToken, found.tail, true)
	p.takesLogprobs = err == nil
	return p, ctx.Err()
}

// SetsChunks implements [script.Player]. The server streams as it always does.
func (*Player) SetsChunks() bool { return false }

// Play implements [script.Player].
func (p *Player) Play(ctx context.Context, s script.Script) (script.Played, error) {
	return p.plays.Get(keyOf(s), func() (script.Played, error) { return p.play(ctx, s) })
}

func (p *Player) play(ctx context.Context, s script.Script) (script.Played, error) {
	stage, err := p.stage(ctx, s.Route, s.Request)
	if err != nil {
		return script.Played{}, err
	}
	if s.Route == openai.ChatRoute && !s.Stream {
		return p.playWhole(ctx, s, stage)
	}
	// Only chat's whole answers show their tokens on every server, so they say what the grammar allows.
	inChat, err := script.Played{Followed: true}, error(nil)
	if !p.evidence.hasFollowed(s) {
		inChat, err = p.Play(ctx, script.Script{Request: s.Request, IDs: s.IDs, Cut: s.Cut, Route: openai.ChatRoute})
	}
	if !inChat.Followed && (err != nil || s.Route == openai.ChatRoute || s.Stream) {
		return script.Played{Written: inChat.Written}, err
	}
	played, err := p.perform(ctx, s, stage, false)
	if inChat.Followed {
		played.Followed = err != nil || countFits(s, played)
	} else if isCrash(err) {
		err = nil // on what the grammar bent
	} else { // this route may have another grammar, or none
		played.Followed = err == nil && spellsScript(p.model, s, played)
	}
	return played, err
}

// playWhole asks for logprobs, which triple the time, only if the answer alone does not show that the script came out.
func (p *Player) playWhole(ctx context.Context, s script.Script, stage stage) (script.Played, error) {
	known := p.evidence.hasFollowed(s)
	if known || !p.takesLogprobs || !s.Cut && !p.llamaCpp && p.evidence.hasSeen(s.Request) {
		played, err := p.perform(ctx, s, stage, false)
		if known || err == nil && p.evidence.explains(p.model, s, played) {
			played.Followed, played.Written = true, s.IDs
			p.evidence.add(s, played, false)
			return played, err
		} else if !p.takesLogprobs {
			return p.judge(ctx, s, stage, played, err)
		}
	}
	played, err := p.perform(ctx, s, stage, true)
	return p.judge(ctx, s, stage, played, err)
}

// judge fills in whether an answer followed its script.
func (p *Player) judge(
	ctx context.Context, s script.Script, stage stage, played script.Played, err error,
) (script.Played, error) {
	hasNoGrammar := p.dialect == openai.Ollama && !s.Request.ResponseFormat.Given()
	if isCrash(err) && (hasNoGrammar || quotesScript(p.model, s, err)) {
		played.Followed, played.Written = true, s.IDs
		return played, err
	} else if isCrash(err) {
		return p.lookBeforeCrash(ctx, s, stage, played, err)
	} else if err != nil {
		played.Followed = errors.Is(err, frontend.ErrRefused) // no grammar had a say
		return played, err
	}
	played.Written, played.Followed = written(p.model.Vocab(), s, played)
	if played.Followed {
		p.evidence.add(s, played, true)
	} else if len(played.Written) == 0 || played.Written[0] != s.IDs[0] || s.Request.ResponseSchema().Given() {
		err = p.checkPlace(ctx, s, stage, played.PromptTokens)
	}
	return played, err
}

// isCrash reports whether the server answered with an error of its own, such as a 500.
func isCrash(err error) bool {
	others := []error{
		frontend.ErrRefused, frontend.ErrUnavailable, errors.ErrUnsupported, context.DeadlineExceeded, context.Canceled,
	}
	return err != nil && !slices.ContainsFunc(others, func(other error) bool { return errors.Is(err, other) })
}

// lookBeforeCrash cuts a script shorter until the server answers. If the grammar had bent it by then, the
// parser failed on text that no model would write, and that is no finding.
func (p *Player) lookBeforeCrash(
	ctx context.Context, s script.Script, stage stage, crashed script.Played, crash error,
) (script.Played, error) {
	for less := 1; less < len(s.IDs) && p.takesLogprobs; less *= 2 {
		part := script.Script{Request: s.Request, IDs: s.IDs[:len(s.IDs)-less], Cut: true, Route: s.Route}
		played, err := p.perform(ctx, part, stage, true)
		if isCrash(err) {
			continue
		}
		if written, followed := written(p.model.Vocab(), part, played); err == nil && !followed {
			return script.Played{Written: written}, nil
		}
		break
	}
	crashed.Followed = true
	return crashed, crash
}

// beyondContext matches the refusal of a prompt that is too long, which says nothing about the deployed model.
var beyondContext = regexp.MustCompile(`(?i)context (size|length|window)|maximum allowed length`)

// perform sends a script from its stage, and keeps the line that does the same.
func (p *Player) perform(ctx context.Context, s script.Script, stage stage, logprobs bool) (script.Played, error) {
	key := keyOf(s)
	s.Request = stage.request
	played, err := p.send(ctx, s, stage.tail, logprobs)
	if played.Body.Given() {
		p.mu.Lock()
		p.commands[key] = p.server.PostCommand(s.Route,
			played.Body.Without("logprobs", "top_logprobs", "post_sampling_probs"))
		p.mu.Unlock()
	}
	if errors.Is(err, frontend.ErrRefused) && beyondContext.MatchString(err.Error()) {
		return played, worded.Unsupported("the request is longer than the context that the puppet is served with")
	} else if errors.Is(err, frontend.ErrRefused) {
		if _, without := p.sendPlain(ctx, s.Route, s.Request); without == nil {
			err = worded.Unsupported("the server refuses the request only with the puppet's script in it: %v", err)
		}
	}
	return played, err
}

// send puts a script at the end of the request's last message, and posts it.
func (p *Player) send(ctx context.Context, s script.Script, tail int, logprobs bool) (script.Played, error) {
	text, err := p.puppet.Script(s.IDs, tail)
	if err != nil {
		return script.Played{}, worded.Unsupported("%v", err)
	}
	if s.Request, err = withText(s.Request, text); err != nil {
		return script.Played{}, err
	}
	limit := len(s.IDs)
	if !s.Cut {
		limit += spareTokens
	}
	body, err := s.Body(p.dialect, limit)
	if err != nil {
		return script.Played{}, err
	}
	body = body.With("temperature", chat.Int(0))
	if logprobs {
		body = p.showingTokens(body)
	}
	if p.dialect == openai.Ollama {
		return p.sendToOllama(ctx, s, body)
	}
	return s.Send(ctx, p.server, body)
}

// sendPlain posts a request without a script, for one token.
func (p *Player) sendPlain(ctx context.Context, route string, request chat.Request) (script.Played, error) {
	s := script.Script{Request: request, Route: route}
	body, err := s.Body(p.dialect, 1)
	if err != nil {
		return script.Played{}, err
	}
	return s.Send(ctx, p.server, body)
}

// Command implements [script.Player]. Of a script that the grammar bends, it gives the request that shows this.
func (p *Player) Command(s script.Script) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return cmp.Or(p.commands[keyOf(s)],
		p.commands[keyOf(script.Script{Request: s.Request, IDs: s.IDs, Cut: s.Cut, Route: openai.ChatRoute})])
}

func keyOf(s script.Script) string {
	return fmt.Sprint(s.Route, s.Stream, s.Cut, s.IDs, s.Request.Value().String())
}
