package infer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cgo/xgrammar"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

// modeOf returns how a family switches reasoning. For one with no switch it is the
// usual way, since a template that does have one must fit with reasoning on and off.
func modeOf(f *family.Family) mode {
	if f.Limits.AlwaysThinks || f.Limits.NeverThinks {
		f = &family.Family{}
	}
	on, _ := f.Thinking(true)
	off, _ := f.Thinking(false)
	return mode{on, off}
}

var usualMode = modeOf(&family.Family{})

// turnsFor returns the turns of a shape that a family must fit: under the usual switch of reasoning, and under its own.
func (w *witness) turnsFor(f *family.Family, s shape) []turn {
	turns := w.turns(usualMode, s)
	if own := modeOf(f); !own.on.Equal(usualMode.on) {
		turns = append(turns, w.turns(own, s)...)
	}
	for i, t := range turns {
		// Whitespace that the template does not show is no reason to refuse a family.
		if t.reasons() && opensReasoning(t.prompt) {
			if _, text, err := w.Write(t.request, t.asked, f.Spec().Reasoning); err == nil {
				turns[i].text = text
			}
		}
	}
	return turns
}

// fit returns the first of the template's turns that does not pass a family's parser and grammar, and where.
func (w *witness) fit(f *family.Family, of ...shape) error {
	var turns []turn
	for _, s := range of { // the parser first: it is quicker, and rules out most families at the first turn
		for _, t := range w.turnsFor(f, s) {
			// A family may know that its own models' template writes content beside a call as something else.
			if s == contentCall && f.Limits.NoContentBesideCalls && f == w.ofType {
				continue
			}
			if err := parses(f, w.alphabet, t); err != nil {
				return fmt.Errorf("%s: %w", t, err)
			}
			turns = append(turns, t)
		}
	}
	if !slices.ContainsFunc(turns, func(t turn) bool { return len(t.message.ToolCalls) > 0 }) {
		return nil // without calls, any grammar takes the turns
	}
	grammars, err := newGrammars(w.alphabet)
	if err != nil {
		return err
	}
	defer grammars.close()
	for _, t := range turns {
		for _, choice := range []chat.Mode{chat.Auto, chat.Required} {
			if choice == chat.Required && t.message.Content != nil {
				continue
			}
			if err := grammars.accept(f, t, choice); err != nil {
				return fmt.Errorf("%s: %w", t, err)
			}
		}
	}
	return nil
}

func start(f *family.Family, a *alphabet, t turn, choice chat.Mode) (*family.Processor, error) {
	t.request.ToolChoice.Mode = choice
	return f.Start(family.Setup{Request: t.request, PromptIDs: a.encode(t.prompt), Vocab: a.vocab, StopIDs: a.stopIDs})
}

func parses(f *family.Family, a *alphabet, t turn) error {
	p, err := start(f, a, t, chat.Auto)
	if err != nil {
		return err
	}
	parser := p.NewParser()
	parser.FeedText(t.text)
	parser.Finish("stop")
	if differences := compare.Messages(t.message, parser.Message()); len(differences) > 0 {
		return fmt.Errorf("the parser reads %q as %s", t.text, compare.Show(parser.Message()))
	}
	return nil
}

// grammars compiles each distinct grammar once.
type grammars struct {
	alphabet *alphabet
	compiler *xgrammar.Vocab
	compiled map[string]*xgrammar.Grammar
}

func newGrammars(a *alphabet) (*grammars, error) {
	var data []byte
	var ends []int32
	for token := range a.vocab.All() {
		data = append(data, token.Text...)
		ends = append(ends, int32(len(data)))
	}
	compiler, err := xgrammar.NewVocab(data, ends)
	return &grammars{a, compiler, map[string]*xgrammar.Grammar{}}, err
}

func (g *grammars) close() {
	for _, compiled := range g.compiled {
		compiled.Close()
	}
	g.compiler.Close()
}

func (g *grammars) compile(p *family.Processor) (*xgrammar.Grammar, error) {
	built, err := p.Grammar()
	if err != nil {
		return nil, err
	}
	tag := built.StructuralTag().String()
	if g.compiled[tag] == nil {
		compiled, err := g.compiler.Compile([]byte(tag), false)
		if err != nil {
			return nil, err
		}
		g.compiled[tag] = compiled
	}
	return g.compiled[tag], nil
}

// accept walks a turn and its stop token through the family's grammar for a tool choice.
func (g *grammars) accept(f *family.Family, t turn, choice chat.Mode) error {
	p, err := start(f, g.alphabet, t, choice)
	if err != nil {
		return err
	}
	compiled, err := g.compile(p)
	if err != nil {
		return err
	}
	stop := g.alphabet.stopIDs[0]
	matcher, err := compiled.NewMatcher([]int32{int32(stop)})
	if err != nil {
		return err
	}
	defer matcher.Close()
	var taken strings.Builder
	for _, id := range append(g.alphabet.encode(t.text), stop) {
		if ok, err := matcher.Accept(int32(id)); err != nil {
			return err
		} else if !ok {
			return fmt.Errorf("the grammar for tool_choice %q takes %q, and then refuses %q",
				choice, taken.String(), t.text[taken.Len():]+g.alphabet.vocab.Text(stop))
		}
		taken.WriteString(g.alphabet.vocab.Text(id))
	}
	return nil
}
