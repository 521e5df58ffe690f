package snapshot

import (
	"context"
	"slices"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/fixture"
	"github.com/tokenzero/tokenzero/model"
)

// TakeLike returns [Take] for a comparison with the snapshot in dir. The fixtures depend on the model's
// family, and a later release may find another family for the same files. The front end then gets
// the stored requests and outputs, so that only a change of its own fails the comparison.
func TakeLike(dir string) func(context.Context, *model.Model, any, family.StrictLevel) (*Snapshot, error) {
	return func(ctx context.Context, m *model.Model, frontEnd any, level family.StrictLevel) (*Snapshot, error) {
		fresh := &Snapshot{file: NewFile(m)}
		stored, err := cases.Read(fresh.Path(dir))
		incomplete := func(c cases.Case) bool { return c.Request == nil || c.Message == nil }
		if err != nil || stored.Family == fresh.file.Family || stored.Fingerprint != fresh.file.Fingerprint ||
			len(stored.Cases) == 0 || slices.ContainsFunc(stored.Cases, incomplete) {
			return Take(ctx, m, frontEnd, level) // Compare reports a file that is missing or broken
		}
		var fixtures []fixture.Fixture
		for _, c := range stored.Cases {
			fixtures = append(fixtures, fixture.Fixture{Variant: c.Variant, Request: *c.Request, Message: *c.Message})
		}
		s, err := take(ctx, m, frontEnd, level, fixtures, func(x fixture.Fixture) (model.Completion, error) {
			c, _ := stored.Case(x.Variant)
			prompt, err := m.Prompt(x.Request)
			return model.Completion{PromptIDs: prompt.IDs, Text: c.Completion, IDs: c.IDs}, err
		})
		if err == nil {
			s.file.Family = stored.Family
		}
		return s, err
	}
}
