package family

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/responsetemplate"
	"github.com/tokenzero/tokenzero/internal/syntax"
	"github.com/tokenzero/tokenzero/parser"
	"github.com/tokenzero/tokenzero/vocab"
)

// ErrNoGrammar is wrapped, with the reason, when a request rightly leaves its generation unconstrained.
var ErrNoGrammar = errors.New("no grammar")

// Setup is what is known before a generation begins.
type Setup struct {
	Request chat.Request
	// PromptIDs decide whether the output starts inside reasoning. They may be a tail of the prompt, or missing.
	PromptIDs   []int
	Vocab       *vocab.Vocab
	StopIDs     []int
	StrictLevel StrictLevel
	// ResponseTemplate is the model's response_template, which only the family "hf" reads.
	ResponseTemplate chat.Value
	// AnyTool reads calls of any name, for output whose request is unknown.
	AnyTool bool
	// CutIsReasoning keeps text that a length limit cut off before reasoning closed out of the
	// content, in a family that would otherwise take it for the answer.
	CutIsReasoning bool
}

// A Processor builds the grammar of one request and parses its output, both
// from one reading of the prompt. It is safe for concurrent use.
type Processor struct {
	family   *Family
	setup    Setup
	syntax   syntax.Format
	start    syntax.Start
	template *responsetemplate.Template
}

// Start returns the processor for a request, or says why a server must refuse it.
func (f *Family) Start(s Setup) (*Processor, error) {
	if s.Vocab == nil {
		return nil, errors.New("a processor needs a vocabulary")
	}
	var err error
	if !s.AnyTool {
		if err = s.Request.Validate(); err != nil {
			return nil, err
		}
	}
	p := &Processor{family: f, setup: s, syntax: f.syntax}
	if f.Name == templateDriven {
		p.template, err = loadTemplate(s.ResponseTemplate)
	} else if f.adapt != nil {
		p.syntax, err = f.adapt(s)
	}
	if err != nil {
		return nil, err
	}
	if p.template != nil { // the grammar of a response format must leave room for reasoning
		if open, end := p.template.Markers(responsetemplate.Reasoning); open != "" && end != "" {
			p.syntax.Reasoning = syntax.Reasoning{Open: open, Close: end}
		}
	}
	p.start = p.syntax.StartAfter(s.PromptIDs, s.Vocab)
	if p.start.Phase == syntax.Unknown && thinkingOff(s.Request) && !f.Limits.AlwaysThinks {
		p.start.Phase = syntax.Before
	}
	return p, nil
}

// Grammar returns the request's grammar, which covers the generation from token zero.
func (p *Processor) Grammar() (grammar.Grammar, error) {
	b := builder{p}
	if err := b.applies(); err != nil {
		return grammar.Grammar{}, err
	}
	return grammar.Grammar{Format: b.wholeTurn(), Coverage: grammar.FromTokenZero}, nil
}

// FinalOutputGrammar returns the grammar of what follows reasoning, in a family that has such a form.
func (p *Processor) FinalOutputGrammar() (grammar.Grammar, error) {
	b := builder{p}
	if p.family.finalTurn == nil {
		return grammar.Grammar{}, fmt.Errorf("the family %s has no %s form: %w", p.family.Name, grammar.FinalOutputOnly, errors.ErrUnsupported)
	}
	if err := b.applies(); err != nil {
		return grammar.Grammar{}, err
	}
	return grammar.Grammar{Format: p.family.finalTurn(b), Coverage: grammar.FinalOutputOnly}, nil
}

// NewParser returns a parser in the state that the prompt leaves.
func (p *Processor) NewParser() *parser.Parser {
	s := p.setup
	config := parser.Config{
		Format: p.syntax, Start: p.start, Request: s.Request, Vocab: s.Vocab, StopIDs: s.StopIDs,
		AnyTool: s.AnyTool, CutIsReasoning: s.CutIsReasoning,
	}
	if p.template != nil {
		config.Template, config.Prompt = p.template, s.Vocab.Decode(s.PromptIDs)
	}
	return parser.New(config)
}

// ReasoningEnded is the prompt's verdict on whether the generation starts after reasoning.
// It is nil in a family that does not reason.
func (p *Processor) ReasoningEnded() *bool {
	off := thinkingOff(p.setup.Request)
	switch {
	case p.template != nil && p.template.Has(responsetemplate.Reasoning):
		return new(p.template.ReasoningEnded(p.setup.Vocab.Decode(p.setup.PromptIDs), off))
	case p.syntax.Reasoning.Close == "" && p.syntax.Channels == nil:
		return nil
	case p.start.Phase == syntax.Before:
		return new(off && !p.family.Limits.AlwaysThinks)
	case p.start.Phase == syntax.Unknown:
		return new(p.syntax.Reasoning.ModelOpens)
	}
	return new(p.start.Phase == syntax.After)
}

// Markers is the markup of a format. A field is empty where the format has no such thing.
type Markers struct {
	ReasoningOpen, ReasoningClose string
	Trigger                       string   // starts calls
	All                           []string // every piece, the above included
}

// Markers returns the markup that the model writes for this request.
func (p *Processor) Markers() Markers {
	if p.template == nil {
		r := p.syntax.Reasoning
		return Markers{r.Open, r.Close, p.syntax.Calls.Trigger, p.syntax.Markup()}
	}
	open, end := p.template.Markers(responsetemplate.Reasoning)
	trigger, callEnd := p.template.Markers(responsetemplate.Call)
	all := slices.DeleteFunc([]string{open, end, trigger, callEnd}, func(s string) bool { return s == "" })
	return Markers{open, end, trigger, all}
}
