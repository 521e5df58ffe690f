package model

import (
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
	"github.com/tokenzero/tokenzero/model/internal/encoder"
	"github.com/tokenzero/tokenzero/model/internal/infer"
)

// inferOnly, as Options.Family, switches the shipped families off.
const inferOnly = "infer"

// Family returns the family that Options named, or else the shipped family that the
// template's turns fit, or else one that is inferred from them. It is nil if none fits.
func (m *Model) Family() *family.Family { return m.choice().Family }

// FamilyNote says in a sentence how the family was found, or why there is none.
func (m *Model) FamilyNote() string { return m.choice().Note }

// chooseFamily renders probe turns, so it runs once, when the family is first needed.
// The family that option names, if it does, is already loaded.
func (m *Model) chooseFamily(option string, named *family.Family) infer.Choice {
	probed := infer.Model{
		Name: m.name, Type: m.config.modelType(), Vocab: m.vocab, StopIDs: m.StopIDs(), Render: m.Render,
		Write: func(request chat.Request, message chat.Message, known syntax.Reasoning) (string, string, error) {
			t, err := m.writeTurn(request, message, known)
			return t.prompt.Text(), t.body.Text(), err
		},
	}
	if option == inferOnly {
		return infer.Choose(probed, nil)
	}
	if _, err := family.Lookup(option); named != nil && err != nil { // a file has no dialects
		return infer.Given(probed, named, nil)
	} else if named != nil {
		return infer.Given(probed, named, family.All())
	}
	// With no template of the vendor's, there are no turns to judge by.
	if f := family.OfModelType(probed.Type); f != nil && !m.renderer.isVendors() {
		const note = "the model has no chat template of its own, and its model_type is of the shipped family "
		return infer.Choice{Family: f, Note: note + f.Name}
	}
	return infer.Choose(probed, family.All())
}

// Start returns the processor of the model's family for a request, after filling in the parts of
// s that are the model's. For a model of no known family, all of the output is content.
func (m *Model) Start(s family.Setup) (*family.Processor, error) {
	f := m.Family()
	if f == nil {
		f, _ = family.Lookup(syntax.Plain)
	}
	s.Vocab, s.StopIDs, s.ResponseTemplate = m.vocab, m.StopIDs(), m.config.tokenizer.Get("response_template")
	return f.Start(s)
}

// spellTurn has the family write a message. The template gives the prompt, and the stop token of a plain answer.
func (m *Model) spellTurn(request chat.Request, message chat.Message, known syntax.Reasoning) (turn, error) {
	t, err := m.writeTurn(request, chat.Message{Reasoning: message.Reasoning, Content: new("Done.")}, known)
	if err != nil {
		return t, err
	}
	promptIDs, err := m.encodeSegments(t.prompt)
	if err != nil {
		return t, err
	}
	p, err := m.Start(family.Setup{Request: request, PromptIDs: promptIDs})
	if err != nil {
		return t, err
	}
	text, err := p.Spell(m.Family().Limits.Fit(message))
	t.body = encoder.Segments{{Text: text}}
	return t, err
}
