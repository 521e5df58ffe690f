package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/wire/sse"
)

// Post is [frontend.HTTP.Post] without a socket: it returns a route's answer, or the data of each event.
func (s *Server) Post(ctx context.Context, path string, body chat.Value) (answers []chat.Value, err error) {
	var unreadable error
	keep := func(data []byte) {
		if string(data) != sse.Done {
			answer, err := chat.Parse(data)
			answers, unreadable = append(answers, answer), cmp.Or(unreadable, err)
		}
	}
	x := &Exchange{
		Context: ctx,
		Path:    path,
		Whole:   func(_ int, data []byte) { keep(data) },
		Event:   func(e sse.Event) { keep(e.Data) },
	}
	if err = s.dispatch(x, body); err == nil {
		return answers, unreadable
	}
	if classify(err).Status == http.StatusBadRequest && !x.streaming {
		return nil, fmt.Errorf("%w: %s", frontend.ErrRefused, err.Error())
	}
	return nil, errors.New(err.Error())
}

func (s *Server) dispatch(x *Exchange, body chat.Value) error {
	for _, route := range s.Routes() {
		before, after, hasID := strings.Cut(route.Path, "{id}")
		switch {
		case route.Method != http.MethodPost:
		case route.Path == x.Path:
			return route.Answer(x, body)
		case hasID && strings.HasPrefix(x.Path, before) && strings.HasSuffix(x.Path, after):
			id := strings.TrimSuffix(strings.TrimPrefix(x.Path, before), after)
			return route.Answer(x, chat.Object().With("id", chat.String(id)))
		}
	}
	return NoRoute(x.Path)
}
