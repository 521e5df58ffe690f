package family

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family/internal/builder"
	"github.com/tokenzero/tokenzero/family/internal/speller"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/format/responsetemplate"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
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
	spec     syntax.Spec // with the request's variants and the vocabulary's marker suffix
	start    syntax.Start
	template *responsetemplate.Template
}

// Start returns the processor for a request, or says why a server must refuse it.
func (f *Family) Start(s Setup) (*Processor, error) {
	if s.Vocab == nil {
		return nil, errors.New("a processor needs a vocabulary")
	}
	if !s.AnyTool {
		if err := s.Request.Validate(); err != nil {
			return nil, err
		}
	}
	spec, err := f.specFor(s)
	if err != nil {
		return nil, err
	}
	p := &Processor{family: f, setup: s, spec: *spec}
	if spec.ResponseTemplate {
		if p.template, err = loadTemplate(f.Name, s.ResponseTemplate); err != nil {
			return nil, err
		}
		// The grammar of a response format must leave room for reasoning.
		if open, end := p.template.Markers(responsetemplate.Reasoning); open != "" && end != "" {
			p.spec.Reasoning = syntax.Reasoning{Open: open, Close: end}
		}
	}
	p.start = p.spec.StartAfter(s.PromptIDs, s.Vocab)
	if p.start.Phase == syntax.Unknown && thinkingOff(s.Request) && !f.Limits.AlwaysThinks {
		p.start.Phase = syntax.Before
	}
	return p, nil
}

func loadTemplate(family string, source chat.Value) (*responsetemplate.Template, error) {
	if !source.Given() {
		return nil, fmt.Errorf("the family %s needs a response_template in the model's tokenizer_config.json", family)
	}
	template, err := responsetemplate.Load(source)
	if err != nil {
		return nil, fmt.Errorf("response_template: %w", err)
	}
	return template, nil
}

func (p *Processor) builder() builder.Builder {
	level := p.setup.StrictLevel
	strictOnly := level != "" && level != StrictParameter
	return builder.Builder{Spec: &p.spec, Request: p.setup.Request, Start: p.start, StrictOnly: strictOnly}
}

// needsGrammar returns why the request gets no grammar, or nil.
func (p *Processor) needsGrammar() error {
	request, mode := p.setup.Request, p.setup.Request.Mode()
	forced := requests.ForcesCall(request)
	narrowed := mode == chat.Auto && len(request.CallableTools()) < len(request.Tools) // by allowed_tools
	someStrict := slices.ContainsFunc(request.Tools, requests.IsStrict)
	if p.spec.Grammar.Arguments == "" && mode != chat.None {
		if forced || narrowed || someStrict || !request.Parallel() || request.ResponseSchema().Given() {
			return fmt.Errorf(`the family %s has no builder, `+
				`so with tools it cannot enforce a required or named tool choice, `+
				`"allowed_tools", "strict", "parallel_tool_calls": false or a response format`, p.family.Name)
		}
		return fmt.Errorf("%w: the family %s has no builder", ErrNoGrammar, p.family.Name)
	}
	switch {
	case forced, narrowed, request.ResponseSchema().Given(), mode == chat.Auto && !request.Parallel():
		return nil
	case len(request.Tools) == 0:
		return fmt.Errorf("%w: the request has neither tools nor a response format", ErrNoGrammar)
	case mode == chat.None:
		return fmt.Errorf(`%w: tool_choice is "none", and there is no response format`, ErrNoGrammar)
	case p.setup.StrictLevel == StrictAuto && !someStrict:
		return fmt.Errorf(`%w: tool_choice is "auto" and no tool is strict, at the strict level "auto"`, ErrNoGrammar)
	}
	return nil
}

// Grammar returns the request's grammar, which covers the generation from token zero.
func (p *Processor) Grammar() (grammar.Grammar, error) {
	if err := p.needsGrammar(); err != nil {
		return grammar.Grammar{}, err
	}
	return grammar.Grammar{Format: p.builder().Turn(), Coverage: grammar.FromTokenZero}, nil
}

// FinalOutputGrammar returns the grammar of what follows reasoning, in a family that has such a form.
func (p *Processor) FinalOutputGrammar() (grammar.Grammar, error) {
	if p.spec.Grammar.Blocks == nil {
		return grammar.Grammar{}, fmt.Errorf("the family %s has no %s form: %w",
			p.family.Name, grammar.FinalOutputOnly, errors.ErrUnsupported)
	}
	if err := p.needsGrammar(); err != nil {
		return grammar.Grammar{}, err
	}
	return grammar.Grammar{Format: p.builder().FinalOutput(), Coverage: grammar.FinalOutputOnly}, nil
}

// NewParser returns a parser in the state that the prompt leaves.
func (p *Processor) NewParser() *parser.Parser {
	s := p.setup
	config := parser.Config{
		Format: p.spec.Format, Start: p.start, Request: s.Request, Vocab: s.Vocab, StopIDs: s.StopIDs,
		AnyTool: s.AnyTool, CutIsReasoning: s.CutIsReasoning,
	}
	if p.template != nil {
		config.Template, config.Prompt = p.template, s.Vocab.Decode(s.PromptIDs)
	}
	return parser.New(config)
}

// Spell returns the output, without a stop token, in which the family's models would give a message
// after the prompt. It is our idea of the format: where a chat template writes the turn, prefer that.
func (p *Processor) Spell(m chat.Message) (string, error) {
	output, err := speller.Turn(&p.spec, p.start, m)
	if err != nil {
		return "", fmt.Errorf("the family %s cannot write this message: %w", p.family.Name, err)
	}
	return output, nil
}

// ReasoningEnded is the prompt's verdict on whether the generation starts after reasoning.
// It is nil in a family that does not reason.
func (p *Processor) ReasoningEnded() *bool {
	off := thinkingOff(p.setup.Request)
	switch {
	case p.template != nil && p.template.Has(responsetemplate.Reasoning):
		return new(p.template.ReasoningEnded(p.setup.Vocab.Decode(p.setup.PromptIDs), off))
	case p.spec.Reasoning.Close == "" && p.spec.Channels == nil:
		return nil
	case p.start.Phase == syntax.Before:
		return new(off && !p.family.Limits.AlwaysThinks)
	case p.start.Phase == syntax.Unknown:
		return new(p.spec.Reasoning.ModelOpens)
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
		r := p.spec.Reasoning
		return Markers{r.Open, r.Close, p.spec.Calls.Trigger, p.spec.Markup()}
	}
	open, end := p.template.Markers(responsetemplate.Reasoning)
	trigger, callEnd := p.template.Markers(responsetemplate.Call)
	all := slices.DeleteFunc([]string{open, end, trigger, callEnd}, func(s string) bool { return s == "" })
	return Markers{open, end, trigger, all}
}
