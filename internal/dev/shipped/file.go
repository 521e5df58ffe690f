package shipped

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/model"
)

// Render returns the case file of a model of a known family, with our grammars.
func Render(m *model.Model) (*cases.File, error) {
	f := cases.New(m)
	for _, x := range WithGrammar(m.Family()) {
		c, err := Record(m, x)
		if err != nil {
			return nil, fmt.Errorf("%s/%w", f.Model(), err)
		}
		c.Message = new(carried(*c.Message, c.Completion))
		f.Cases = append(f.Cases, c)
	}
	f.Vocab = m.Vocab() // the builders look up markers in it
	if err := buildGrammars(f, m.Family()); err != nil {
		return nil, err
	}
	f.Embed(m.Vocab())
	return f, nil
}

// carried returns a message without its reasoning, if the template leaves that out of this turn.
func carried(m chat.Message, completion string) chat.Message {
	if !strings.Contains(completion, m.ReasoningText()) {
		m.Reasoning = nil
	}
	return m
}

// errNeedsModel means that a recording is missing or outdated, and only the model's files can make it.
var errNeedsModel = errors.New("needs the model's files")

// rebuild returns what [Render] would, from a stored file's recordings and without the model.
// It leaves out a case that is no longer a conversation.
func rebuild(stored *cases.File, of *family.Family) (*cases.File, error) {
	f := *stored
	f.Family, f.Cases = of.Name, nil
	for _, x := range WithGrammar(of) {
		c, ok := stored.Case(x.Variant)
		if !ok || f.Vocab == nil {
			return nil, fmt.Errorf("%s/%s is missing, and recording it %w", f.Model(), x.Variant, errNeedsModel)
		}
		if c.Request == nil || c.Message == nil || c.Request.Value().String() != x.Request.Value().String() ||
			!c.Message.Value().Equal(carried(x.Message, c.Completion).Value()) {
			const message = "%s was recorded from another conversation, and recording it again %w"
			return nil, fmt.Errorf(message, f.Name(c), errNeedsModel)
		}
		c.StrictLevel = x.StrictLevel
		f.Cases = append(f.Cases, c)
	}
	return &f, buildGrammars(&f, of)
}

// buildGrammars needs f's cases in the order of the conversations.
func buildGrammars(f *cases.File, of *family.Family) error {
	for i, x := range WithGrammar(of) {
		c := &f.Cases[i]
		p, err := of.Start(f.Setup(*c))
		if err != nil {
			return fmt.Errorf("%s: %w", f.Name(*c), err)
		}
		build := p.Grammar
		if x.FinalOutputOnly {
			build = p.FinalOutputGrammar
		}
		g, err := build()
		if err != nil {
			return fmt.Errorf("%s is stale: %w", f.Name(*c), err)
		}
		c.Grammar = &g
	}
	return nil
}
