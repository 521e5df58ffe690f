package serve

import (
	"cmp"
	"net/http"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

func (s *Server) addRoutes() {
	add := func(method, path string, answer handler) {
		s.Handle(method+" "+path, answer)
		s.Handle(path, handler(func(x *exchange) error {
			x.writer.Header().Set("Allow", method)
			return &apiError{http.StatusMethodNotAllowed, "method_not_allowed", "this route takes " + method}
		}))
	}
	add(http.MethodGet, "/health", func(x *exchange) error { return x.answer(object{"status": "ok"}) })
	add(http.MethodGet, "/v1/models", s.listModels)
	add(http.MethodPost, openai.ChatRoute, s.withBody(s.chat))
	add(http.MethodPost, openai.BatchRoute, s.withBody(s.batch))
	add(http.MethodPost, openai.ChatRoute+"/render", s.withBody(s.render))
	add(http.MethodPost, openai.ChatRoute+"/derender", s.withBody(s.derender))
	add(http.MethodPost, openai.ResponsesRoute, s.withBody(s.respond))
	add(http.MethodPost, "/v1/sessions/{id}/reset", s.clearSession("reset"))
	add(http.MethodDelete, "/v1/sessions/{id}", s.clearSession("deleted"))
	s.Handle("/", handler(func(x *exchange) error {
		return &apiError{http.StatusNotFound, "not_found", "there is no route " + x.request.URL.Path}
	}))
}

// withBody admits a request, and reads its JSON object.
func (s *Server) withBody(answer func(*exchange, chat.Value) error) handler {
	return func(x *exchange) error {
		select {
		case s.slots <- struct{}{}:
			defer func() { <-s.slots }()
		default:
			x.writer.Header().Set("Retry-After", "1")
			const message = "too many requests are running; try again"
			return &apiError{http.StatusTooManyRequests, "rate_limit_exceeded", message}
		}
		body, err := x.readBody(s.options.MaxBodyBytes)
		if err = cmp.Or(err, s.checkModel(body)); err != nil {
			return err
		}
		return answer(x, body)
	}
}

func (s *Server) listModels(x *exchange) error {
	return x.answer(object{"object": "list", "data": []object{{
		"id": s.names[0], "object": "model", "created": s.started.Unix(), "owned_by": "tokenzero",
		"root": s.options.Model.Name(), "max_model_len": s.options.MaxModelLen,
	}}})
}

func (s *Server) clearSession(outcome string) handler {
	return func(x *exchange) error {
		id := x.request.PathValue("id")
		if err := s.sessions.Clear(id); err != nil {
			return err
		}
		return x.answer(object{"id": id, "object": "session", outcome: true})
	}
}
