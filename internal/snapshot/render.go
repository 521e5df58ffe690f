// Package snapshot makes a model's case file from the fixtures, and compares it with the one that is stored.
package snapshot

import (
	"fmt"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/internal/fixture"
	"github.com/tokenzero/tokenzero/model"
)

// tailTokens is enough of a prompt to hold any family's generation header.
const tailTokens = 16

// NewFile returns a case file for a model, with no case yet. Call its Embed once it has them.
func NewFile(m *model.Model) *cases.File {
	f := &cases.File{ModelID: m.Name(), VocabSize: m.Vocab().Size(), StopIDs: m.StopIDs(), Fidelity: m.Fidelity(), Fingerprint: m.Fingerprint()}
	if m.Family() != nil {
		f.Family = m.Family().Name
	}
	return f
}

// Record renders a fixture through the model's template. The case has no grammar yet.
func Record(m *model.Model, x fixture.Fixture) (cases.Case, error) {
	completion, err := m.Completion(x.Request, x.Message)
	if err != nil {
		return cases.Case{}, fmt.Errorf("%s: %w", x.Variant, err)
	}
	return cases.Case{
		Variant: x.Variant, Origin: cases.Rendered, StrictLevel: x.StrictLevel, Request: &x.Request, Message: &x.Message,
		Completion: completion.Text, IDs: completion.IDs, PromptTail: completion.PromptIDs[max(0, len(completion.PromptIDs)-tailTokens):],
	}, nil
}

// Render returns the case file of a model of a known family, with our grammars.
func Render(m *model.Model) (*cases.File, error) {
	f := NewFile(m)
	for _, x := range fixture.WithGrammar(m.Family()) {
		c, err := Record(m, x)
		if err != nil {
			return nil, fmt.Errorf("%s/%w", f.Model(), err)
		}
		f.Cases = append(f.Cases, c)
	}
	f.Vocab = m.Vocab() // the builders look up markers in it
	if err := buildGrammars(f, m.Family()); err != nil {
		return nil, err
	}
	f.Embed(m.Vocab())
	return f, nil
}
