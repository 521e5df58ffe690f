// Package api answers the routes of our own front end, without a socket. Package
// serve puts them on HTTP, and the checks of the built-in front end call them directly.
//
// Every route passes through one pipeline, so none can skip a step that another takes.
package api

import (
	"cmp"
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/server/api/internal/responses"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/transcript"
)

// Options are those of package serve that do not concern HTTP. They are described there.
type Options struct {
	Model              *model.Model
	Engine             engine.Engine
	Names              []string
	StrictLevel        family.StrictLevel
	Sessions           transcript.Options
	MaxModelLen        int
	MaxStoredResponses int
}

// Server answers for one model.
type Server struct {
	options   Options
	names     []string
	started   time.Time
	sessions  *transcript.Store
	responses *responses.Store
}

// New returns a server. The caller keeps the model open for as long as it is used.
func New(options Options) (*Server, error) {
	options.StrictLevel = cmp.Or(options.StrictLevel, family.StrictAuto)
	options.MaxModelLen = cmp.Or(options.MaxModelLen, 1<<18)
	sessions, err := transcript.New(options.Model, options.Sessions)
	if err != nil {
		return nil, err
	}
	name := options.Model.Name()
	return &Server{
		options: options, names: slices.Concat(options.Names, []string{name, path.Base(name)}),
		started: time.Now(), sessions: sessions,
		responses: &responses.Store{MaxCount: cmp.Or(options.MaxStoredResponses, 1024), MaxBytes: 256 << 20},
	}, nil
}

// Route is one thing that the server answers.
type Route struct {
	Method, Path string // as in a pattern of [http.ServeMux]
	// TakesBody is false if Answer is given {"id": …} from the path, and not the request's JSON object.
	TakesBody bool
	// Answer replies through the exchange, or returns an error for [Exchange.Fail].
	Answer func(*Exchange, chat.Value) error
}

// Routes returns all of the server's routes.
func (s *Server) Routes() []Route {
	post := func(path string, answer func(*Exchange, chat.Value) error) Route {
		return Route{http.MethodPost, path, true, func(x *Exchange, body chat.Value) error {
			if err := s.checkModel(body); err != nil {
				return err
			}
			return answer(x, body)
		}}
	}
	return []Route{
		{
			http.MethodGet,
			"/health",
			false,
			func(x *Exchange, _ chat.Value) error { return x.answer(object{"status": "ok"}) },
		},
		{http.MethodGet, "/v1/models", false, s.listModels},
		post(openai.ChatRoute, s.chat),
		post(openai.BatchRoute, s.batch),
		post(openai.ChatRoute+"/render", s.render),
		post(openai.ChatRoute+"/derender", s.derender),
		post(openai.ResponsesRoute, s.respond),
		{http.MethodPost, "/v1/sessions/{id}/reset", false, s.clearSession("reset")},
		{http.MethodDelete, "/v1/sessions/{id}", false, s.clearSession("deleted")},
	}
}

// NoRoute returns the error for a path that is not among the routes.
func NoRoute(path string) error {
	return &Error{http.StatusNotFound, "not_found", "there is no route " + path}
}

func (s *Server) listModels(x *Exchange, _ chat.Value) error {
	return x.answer(object{"object": "list", "data": []object{{
		"id": s.names[0], "object": "model", "created": s.started.Unix(), "owned_by": "tokenzero",
		"root": s.options.Model.Name(), "max_model_len": s.options.MaxModelLen,
	}}})
}

func (s *Server) clearSession(outcome string) func(*Exchange, chat.Value) error {
	return func(x *Exchange, wildcards chat.Value) error {
		id := wildcards.Get("id").Text()
		if err := s.sessions.Clear(id); err != nil {
			return err
		}
		return x.answer(object{"id": id, "object": "session", outcome: true})
	}
}
