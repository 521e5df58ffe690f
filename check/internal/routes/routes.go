// Package routes reaches the routes that clients call, for the checks of those routes.
package routes

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// The questions for a real model.
const (
	AnswerQuestion = "What is 4 plus 5? Be brief."
	CallQuestion   = "When is high water in Cork? Use the tool."
)

// liveTokens bounds what a real model writes for one request.
const liveTokens = 512

// Client reaches the routes that generate. The checks cannot choose what a
// server's model writes, so they judge whatever it is. The built-in front end is
// package serve, in this process, before a model that follows [ScriptedTurn].
type Client struct {
	*pass.Pass
	poster func() (script.Poster, error)
}

// Of returns the routes of a run's front end.
func Of(p *pass.Pass) Client {
	return Client{p, sync.OnceValues(func() (script.Poster, error) { return p.Target.Routes(ScriptedModel(p)) })}
}

// refusal is the skip for a request that a server turned down.
type refusal struct{ outcome.Skip }

func (r refusal) Unwrap() error { return r.Skip }

// IsRefusal reports whether a server turned a request down.
func IsRefusal(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}

// Open returns a skip if the front end's model cannot answer freely.
func (r Client) Open() error {
	_, err := r.poster()
	return err
}

// Post returns a route's answer, or its events.
func (r Client) Post(route string, body chat.Value) ([]chat.Value, error) {
	p, err := r.poster()
	if err != nil {
		return nil, err
	}
	answers, err := r.Target.Post(p, route, body)
	if err == nil && len(answers) == 0 {
		err = errors.New("it sent no event")
	}
	return answers, r.Blame(route, body, err)
}

// Blame says what a route's error means for a case. Servers differ in what their further routes take,
// so a refusal there is only a skip. A server that does not answer a plain chat request cannot pass.
func (r Client) Blame(route string, body chat.Value, err error) error {
	if err == nil || errors.Is(err, frontend.ErrUnavailable) || outcome.IsSkip(err) {
		return err
	}
	text := safetext.Head(err.Error(), 400)
	switch {
	case errors.Is(err, script.ErrUndecided) && route == openai.ChatRoute,
		errors.Is(err, errors.ErrUnsupported) && route == openai.ChatRoute && r.Target.OnlyGenerates():
		return outcome.Undecidedf("%s", text)
	case errors.Is(err, errors.ErrUnsupported):
		return outcome.Skipf("%s", text)
	case errors.Is(err, context.DeadlineExceeded):
		return outcome.Undecidedf("%s did not finish generating: %s", route, text)
	case errors.Is(err, frontend.ErrRefused) && route == openai.ChatRoute && !body.Get("session_id").Given():
		return refusal{outcome.Skip{Kind: finding.Undecided, Reason: text}}
	case errors.Is(err, frontend.ErrRefused):
		return refusal{outcome.Skip{Kind: finding.Unsupported, Reason: text}}
	}
	return r.routeFails(route, body, err, "fails on valid input: %s", text)
}

// routeFails returns the fault of a route. The reason may be nil.
func (r Client) routeFails(route string, body chat.Value, reason error, format string, args ...any) error {
	f := RouteFails.Newf("%s %s", route, fmt.Sprintf(format, args...))
	return &outcome.Fault{Finding: r.About(route, body, f), Err: reason}
}

// About returns f with the request that shows it.
func (r Client) About(route string, body chat.Value, f finding.Finding) finding.Finding {
	f.Repro = &finding.Repro{Request: body, Command: r.Target.PostCommand(route, body)}
	return f
}
