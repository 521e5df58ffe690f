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
	return caseOf(x, completion), nil
}

func caseOf(x fixture.Fixture, completion model.Completion) cases.Case {
	return cases.Case{
		Variant: x.Variant, Origin: cases.Rendered, StrictLevel: x.StrictLevel, Request: &x.Request, Message: &x.Message,
		Completion: completion.Text, IDs: completion.IDs, PromptTail: completion.PromptIDs[max(0, len(completion.PromptIDs)-tailTokens):],
	}
}
