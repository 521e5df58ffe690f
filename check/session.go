package check

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/replay"
	"github.com/tokenzero/tokenzero/vocab"
)

// session is what all checks of one run share. It is safe for concurrent use.
type session struct {
	ctx      context.Context
	options  Options
	frontEnd any
	seed     uint64
	effort   int // at least 1

	model   *model.Model
	vocab   *vocab.Vocab
	name    string // the model's, without its organisation
	stopIDs []int
	notes   []string // what every result is worth

	family        *family.Family // nil if it is unknown
	markers       []string       // the format's markup: the family's, or else what the template shows
	closer        string         // ends reasoning; "" if none is known
	alwaysReasons bool           // the model cannot answer without reasoning first
	blind         bool           // the front end is ours, and does not know the format
	refusesTools  bool           // the front end takes no request with tools
	strict        *bool          // what the corpus's tools ask for

	examples []*example
	unusable []unusable

	renders     memo[string, frontend.Rendered]
	generations memo[*example, *generation]
	compilers   memo[string, *replay.Compiler]
	grammars    memo[string, *replay.Grammar]
	verdicts    memo[string, replay.Verdict]
	jsonModes   memo[chat.Mode, bool]
	hangs       atomic.Int32 // calls in a row
}

func newSession(ctx context.Context, options Options) (*session, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	m := options.Model
	s := &session{
		ctx: ctx, options: options, frontEnd: options.FrontEnd, seed: options.Seed, effort: max(options.Effort, 1),
		model: m, vocab: m.Vocab(), name: path.Base(m.Name()), stopIDs: m.StopIDs(), family: m.Family(), strict: new(true),
	}
	_, builtin := s.frontEnd.(frontend.Builtin)
	s.blind = builtin && s.family == nil
	s.notes = []string{"full vocabulary"}
	if fidelity := m.Fidelity(); fidelity != "original" {
		s.notes = append(s.notes, fidelity+" tokenizer")
	}
	if err := s.learnFormat(); err != nil {
		return nil, err
	}
	if err := s.greet(); err != nil {
		return nil, err
	}
	s.buildCorpus()
	return s, nil
}

func (s *session) close() { s.compilers.each((*replay.Compiler).Close) }

// thinking returns the request with reasoning switched on or off, as far as the model has a switch.
func (s *session) thinking(request chat.Request, on bool) chat.Request {
	if s.family == nil {
		request.TemplateArgs = chat.Object().With("thinking", chat.Bool(on)).With("enable_thinking", chat.Bool(on))
	} else {
		request.TemplateArgs, _ = s.family.Thinking(on)
	}
	return request
}

// needFamily returns a skip if the model's family is unknown.
func (s *session) needFamily() error {
	if s.family == nil {
		return skipf("the model's family is unknown")
	}
	return nil
}

// learnFormat finds the markers and the closer of reasoning.
func (s *session) learnFormat() error {
	request := s.thinking(s.ask(s.tide()), true)
	prompt, err := s.model.Prompt(s.ask())
	if err != nil {
		return err
	}
	if s.family == nil {
		s.learnFromTemplate(request)
		return nil
	}
	p, err := s.model.Start(family.Setup{Request: s.thinking(s.ask(), true), PromptIDs: prompt.IDs})
	if err != nil {
		return err
	}
	markers := p.Markers()
	s.markers, s.closer, s.alwaysReasons = markers.All, markers.ReasoningClose, s.family.Limits.AlwaysThinks
	return nil
}

var closingTag = regexp.MustCompile(`</[^<>\n]+>`)

// learnFromTemplate watches the template write an answer and a call.
func (s *session) learnFromTemplate(request chat.Request) {
	answer := chat.Message{Role: "assistant", Content: new(sampleContent)}
	_, err := s.model.Completion(s.ask(), answer)
	s.alwaysReasons = errors.Is(err, model.ErrNoSplit)

	for _, message := range []chat.Message{answer, s.withCallIDs(nil, calling(tideCall(sampleValue)))} {
		message.Reasoning = new(sampleReasoning)
		completion, err := s.model.Completion(request, message)
		if err != nil {
			continue
		}
		var shown []string
		for _, id := range completion.IDs[:len(completion.IDs)-1] {
			if token, _ := s.vocab.Token(id); token.Added && strings.TrimSpace(token.Text) != "" {
				shown = append(shown, token.Text)
			}
		}
		for _, marker := range append(shown, closingTag.FindAllString(completion.Text, -1)...) {
			if !slices.Contains(s.markers, marker) {
				s.markers = append(s.markers, marker)
			}
		}
		_, rest, reasons := strings.Cut(completion.Text, sampleReasoning)
		if between, _, answers := strings.Cut(rest, sampleContent); reasons && answers {
			s.closer = strings.TrimSpace(between)
		}
	}
}
