// Package routes holds the checks of the routes that clients call:
// entry-point-parity, responses-stream and multi-turn-prefix.
package routes

import (
	"context"
	"errors"
	"sync"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// liveTokens bounds what a real model writes for one request.
const liveTokens = 512

// routes reaches the routes that generate. The checks cannot choose what a
// server's model writes, so they judge whatever it is. The built-in front end is
// package api, in this process, before a model that follows [scriptedTurn].
type routes struct {
	*session.Session
	poster func() (script.Poster, error)
}

func routesOf(s *session.Session) routes {
	return routes{s, sync.OnceValues(func() (script.Poster, error) { return s.Target.Routes(ScriptedModel(s)) })}
}

// refusal is the skip for a request that a server turned down.
type refusal struct{ outcome.Skip }

func (r refusal) Unwrap() error { return r.Skip }

func isRefusal(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}

// post returns a route's answer, or its events.
func (r routes) post(route string, body chat.Value) ([]chat.Value, error) {
	p, err := r.poster()
	if err != nil {
		return nil, err
	}
	answers, err := r.Target.Post(p, route, body)
	if err == nil && len(answers) == 0 {
		err = errors.New("it sent no event")
	}
	return answers, r.blame(route, body, err)
}

// blame says what a route's error means for a case. Servers differ in what they
// take, and real models are slow, so a refusal and a timeout are skips.
func (r routes) blame(route string, body chat.Value, err error) error {
	if err == nil || errors.Is(err, frontend.ErrUnavailable) || outcome.IsSkip(err) {
		return err
	}
	text := safetext.Head(err.Error(), 400)
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		return outcome.Skipf("%s", text)
	case errors.Is(err, context.DeadlineExceeded):
		return outcome.Skipf("%s did not finish generating: %s", route, text)
	case errors.Is(err, frontend.ErrRefused):
		return refusal{outcome.Skip(text)}
	}
	return &outcome.Fault{Finding: r.about(route, body, cause.RouteFails.Newf("%s fails on valid input: %s", route, text)), Err: err}
}

// about returns f with the request that shows it.
func (r routes) about(route string, body chat.Value, f finding.Finding) finding.Finding {
	f.Repro = &finding.Repro{Request: body, Command: r.Target.PostCommand(route, body)}
	return f
}
