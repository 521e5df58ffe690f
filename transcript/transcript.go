// Package transcript keeps each prompt of a conversation an exact token
// extension of the turn before it.
//
// Rendering a turn again rarely gives back the tokens that the model wrote:
// templates drop reasoning and respell arguments, and tokenizers merge what the
// model did not. A [Store] keeps the IDs of each finished turn and splices them
// into the next prompt. Wherever it cannot verify where a turn begins and ends,
// the prompt is the template's own.
package transcript

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/model"
)

// Errors that blame the request.
var (
	// ErrSessionID means that a session's name is not allowed.
	ErrSessionID = errors.New("session_id: want 1 to 128 printable ASCII characters without spaces")
	// ErrReturnReasoning means that the template argument return_reasoning is not a boolean.
	ErrReturnReasoning = errors.New("chat_template_kwargs.return_reasoning: want true or false")
)

// Options configure a [Store]. The zero value is ready.
type Options struct {
	// AssistantHeader is the text that opens an assistant's turn, such as
	// "<|im_start|>assistant\n". The default is derived from the template.
	AssistantHeader string
	// MaxSessions bounds the sessions; the least recently used goes first. The default is 256.
	MaxSessions int
	// MaxSessionTokens bounds the IDs that one session keeps; later turns stay text. The default is 262144.
	MaxSessionTokens int
	// Warn, if set, is called once by [New] if the template does not write the header, so that nothing can be spliced.
	Warn func(message string)
}

// A Store holds the sessions of one model. It is safe for concurrent use.
type Store struct {
	model        *model.Model
	headers      []string // none if the template has no such header
	emptyMessage string   // stands before the header of a call, in a few templates
	reasons      bool     // the model has a reasoning parser
	sessions     *lru.Cache[string, *session]
	maxTokens    int
}

// New returns an empty store, after rendering a probe conversation to check the header.
func New(m *model.Model, options Options) (*Store, error) {
	p, err := m.Start(family.Setup{AnyTool: true})
	if err != nil {
		return nil, err
	}
	s := &Store{model: m, reasons: p.ReasoningEnded() != nil}
	s.maxTokens = cmp.Or(options.MaxSessionTokens, 1<<18)
	if s.sessions, err = lru.New[string, *session](cmp.Or(options.MaxSessions, 256)); err != nil {
		return nil, fmt.Errorf("MaxSessions: %w", err)
	}
	s.headers, err = findHeaders(m, p.Markers(), options.AssistantHeader)
	if err == nil {
		s.emptyMessage = emptyMessage(m, s.headers[0])
	} else if options.Warn != nil {
		options.Warn(fmt.Sprintf("sessions will not reuse generated tokens: %v", err))
	}
	return s, nil
}

// ReturnReasoning takes the argument return_reasoning out of a request, so that
// it never reaches the template, and reports whether the client wants the
// reasoning. A model without a reasoning parser ignores its value.
func (s *Store) ReturnReasoning(request chat.Request) (chat.Request, bool, error) {
	const key = "return_reasoning"
	value := request.TemplateArgs.Get(key)
	if value.IsZero() {
		return request, true, nil
	}
	request.TemplateArgs = request.TemplateArgs.Without(key)
	if len(request.TemplateArgs.Members()) == 0 {
		request.TemplateArgs = chat.Value{}
	}
	if s.reasons && value.Kind() != chat.KindBool {
		return request, false, fmt.Errorf("%w, got %s", ErrReturnReasoning, value.Kind())
	}
	return request, !s.reasons || value.True(), nil
}

// A Turn is one request of a session, between its prompt and its answer.
type Turn struct {
	// Request and ReturnReasoning are what [Store.ReturnReasoning] gives.
	Request         chat.Request
	ReturnReasoning bool

	PromptIDs []int
	// Spliced lists the assistant messages, counted from 0, that stand in the prompt as they were generated.
	Spliced []int
	// Fallback says why the prompt is the template's own although there were turns to splice.
	Fallback string
	// Reusable is the length of the session's last prompt and generation,
	// without the stop token, if they are a proper prefix of this prompt, and otherwise 0.
	Reusable int

	store   *Store
	session *session // nil for an anonymous one
}

// Begin builds the prompt for a request. The session "" is anonymous: it stores
// nothing. An error that blames the conversation wraps [model.ErrRefused].
func (s *Store) Begin(session string, request chat.Request) (*Turn, error) {
	t := &Turn{store: s}
	var err error
	if t.Request, t.ReturnReasoning, err = s.ReturnReasoning(request); err != nil {
		return nil, err
	}
	var past history
	if session != "" {
		if !validID(session) {
			return nil, ErrSessionID
		}
		t.session = s.session(session)
		past = t.session.past()
	}
	if matches := past.match(t.Request); len(matches) > 0 {
		if t.PromptIDs, err = s.splice(t.Request, matches); err != nil {
			t.Fallback = err.Error()
		} else {
			for _, m := range matches {
				t.Spliced = append(t.Spliced, m.turn)
			}
		}
	}
	if t.Spliced == nil {
		prompt, err := s.model.Prompt(t.Request)
		if err != nil {
			return nil, err
		}
		t.PromptIDs = prompt.IDs
	}
	if n := past.resident.length; n < len(t.PromptIDs) && digestOf(t.PromptIDs[:n]) == past.resident {
		t.Reusable = n
	}
	return t, nil
}

// Record stores a finished answer: the message as the client was given it, and
// the generated IDs, or nil if a stop string cut them. It replaces the records
// from this turn on. It does nothing if the session was cleared since [Store.Begin].
func (t *Turn) Record(given chat.Message, ids []int) {
	if t.session == nil {
		return
	}
	ids, _ = tokens.CutStop(ids, t.store.model.StopIDs())
	r := &record{answer: answerOf(given), reasoning: reasoningPrint(given.ReasoningText())}
	index := len(assistantMessages(t.Request))
	var resident digest
	if ids != nil {
		resident = digestOf(slices.Concat(t.PromptIDs, ids))
		if opening, ok := t.store.opening(t.PromptIDs); ok && !t.Request.ContinueFinalMessage {
			r.ids = slices.Concat(opening, ids)
		}
	}
	if t.Request.ContinueFinalMessage { // the client's next message holds more than it was given
		r = nil
	}
	t.session.put(index, r, resident, t.store.maxTokens)
}

// Clear forgets a session. Clearing one that does not exist is no error.
func (s *Store) Clear(session string) error {
	if !validID(session) {
		return ErrSessionID
	}
	s.sessions.Remove(session)
	return nil
}

func validID(id string) bool {
	unprintable := func(b byte) bool { return b <= ' ' || b > '~' }
	return id != "" && len(id) <= 128 && !slices.ContainsFunc([]byte(id), unprintable)
}
