// Package generation holds one output of the model, with the request that it answers.
package generation

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/bridge/grammarwalk"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
	"github.com/tokenzero/tokenzero/vocab"
)

// Generation is an output of the model, with the request that it answers. It is never changed: copy it.
type Generation struct {
	Example         *corpus.Example // that it was made from, if any
	Vocab           *vocab.Vocab
	Request         chat.Request
	Rendered        frontend.Rendered // without a grammar if the front end does not render
	NotRendered     error             // why it does not, if so
	PromptIDs       []int             // the front end's, or else the template's
	OwnPrompt       bool              // a check has chosen PromptIDs, which may not be the request's
	EnginePromptIDs []int             // as an engine reports them beside its output, which it seldom does
	IDs             []int             // with the stop token, if it ended on one
	Finish          string            // the engine's reason: "stop" or "length"

	Message     *chat.Message // what the IDs mean, if that is known
	Reasons     bool          // IDs begin with reasoning
	TemplateIDs bool          // the IDs are as the template and the tokenizer wrote them

	// Which call to the front end a reproduction repeats.
	Step         Step
	ChunkLengths []int
}

// Step is a call to the front end.
type Step int

// The steps.
const (
	RenderStep Step = iota
	DerenderStep
	StreamStep
)

// With returns g with other tokens, whose meaning is not known. Without a final stop token they count as cut off.
func (g *Generation) With(ids []int) *Generation {
	other := *g
	other.IDs, other.Message, other.TemplateIDs, other.Finish = ids, nil, false, "length"
	if len(ids) > 0 && slices.Contains(g.Rendered.StopIDs, ids[len(ids)-1]) {
		other.Finish = "stop"
	}
	return &other
}

// Respelled returns g with other tokens that mean the same.
func (g *Generation) Respelled(ids []int) *Generation {
	other := g.With(ids)
	other.Message = g.Message
	return other
}

// Spelled returns g's text, stop token included, with the border of each token.
func (g *Generation) Spelled() tokens.Spelled { return tokens.Spell(g.Vocab, g.IDs) }

// AfterBlanks returns the index of the first token from at on that is not whitespace, or else of the last.
func (g *Generation) AfterBlanks(at int) int {
	for at < len(g.IDs)-1 && grammarwalk.IsBlank(g.Vocab.Text(g.IDs[at])) {
		at++
	}
	return at
}

// WithPrompt returns g with what the caller and the engine tell the parser of the prompt.
func (g *Generation) WithPrompt(callers, engines []int) *Generation {
	other := *g
	other.PromptIDs, other.EnginePromptIDs = callers, engines
	other.OwnPrompt = g.OwnPrompt || !slices.Equal(callers, g.PromptIDs)
	return &other
}

// Parsed returns g for a finding about its whole parse.
func (g *Generation) Parsed() *Generation {
	other := *g
	other.Step = DerenderStep
	return &other
}

// Streamed returns g for a finding about its stream.
func (g *Generation) Streamed(chunkLengths []int) *Generation {
	other := *g
	other.Step, other.ChunkLengths = StreamStep, chunkLengths
	return &other
}

// Output returns g as a front end takes it.
func (g *Generation) Output() frontend.Output {
	return frontend.Output{
		Request: g.Request, PromptIDs: g.PromptIDs, EnginePromptIDs: g.EnginePromptIDs,
		IDs: g.IDs, FinishReason: g.Finish,
	}
}

// Case returns g as a case, without its grammar.
func (g *Generation) Case(variant string) cases.Case {
	c := cases.Case{
		Variant: variant, IDs: g.IDs, Request: &g.Request, Message: g.Message,
		PromptTail: tokens.PromptTail(g.PromptIDs),
	}
	if g.TemplateIDs {
		c.Origin = cases.Rendered
	}
	return c
}

// Text returns the bytes of g without its stop token.
func (g *Generation) Text() string {
	if g.Finish == "stop" && len(g.IDs) > 0 {
		return g.Vocab.Decode(g.IDs[:len(g.IDs)-1])
	}
	return g.Vocab.Decode(g.IDs)
}

// Expected returns the message that the client of g should get.
func (g *Generation) Expected() chat.Message { return requests.Delivered(g.Request, *g.Message) }

// Owed names what the request obliges the model to write, for a message.
func (g *Generation) Owed() string {
	if len(g.Message.ToolCalls) > 0 {
		return "the call"
	}
	return "the JSON answer"
}

// PerToken returns the chunk lengths that deliver g one token at a time.
func (g *Generation) PerToken() []int { return slices.Repeat([]int{1}, len(g.IDs)) }

// Waits reports whether the engine holds g's grammar back until reasoning closes.
func (g *Generation) Waits() bool {
	if ended := g.Rendered.ReasoningEnded; ended != nil {
		return !*ended
	}
	return g.Rendered.Grammar.Coverage == grammar.FinalOutputOnly && g.Reasons
}

// Mark returns f with the layer and the delivery that it takes to see it on g, which may be nil.
func (g *Generation) Mark(f finding.Finding) finding.Finding {
	if g == nil {
		return f
	}
	switch g.Step {
	case DerenderStep:
		f.Layer = layer.Parser
	case StreamStep:
		f.Layer, f.Delivery = layer.Stream, cmp.Or(f.Delivery, finding.Streamed)
	}
	return f
}

// After quotes the end of what g's first n tokens spell, for a message.
func (g *Generation) After(n int) string {
	if n == 0 {
		return "at the start"
	}
	return fmt.Sprintf("after %q", safetext.Tail(g.Vocab.Decode(g.IDs[:n]), 48))
}

// OnXGrammar reports whether g's grammar is one that XGrammar runs on the server too, so that what XGrammar makes
// of it needs no confirmation. Any other grammar is hidden, or only a guide to what the server may do.
func (g *Generation) OnXGrammar() bool {
	if g.Rendered.Grammar == nil {
		return false
	}
	_, gbnf := tokens.GBNF(g.Rendered.Grammar.Format)
	return !gbnf
}
