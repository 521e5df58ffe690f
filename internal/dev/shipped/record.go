package shipped

import (
	"fmt"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/model"
)

// tailTokens is enough of a prompt to hold any family's generation header.
const tailTokens = 16

// Record renders a conversation through the model's template. The case has no grammar yet.
func Record(m *model.Model, x Conversation) (cases.Case, error) {
	completion, err := m.Completion(x.Request, x.Message)
	if err != nil {
		return cases.Case{}, fmt.Errorf("%s: %w", x.Variant, err)
	}
	return cases.Case{
		Variant: x.Variant, Origin: cases.Rendered, StrictLevel: x.StrictLevel, Request: &x.Request,
		Message: &x.Message, Completion: completion.Text, IDs: completion.IDs,
		PromptTail: completion.PromptIDs[max(0, len(completion.PromptIDs)-tailTokens):],
	}, nil
}
