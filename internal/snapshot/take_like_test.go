package snapshot

import (
	"slices"
	"testing"

	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/model"
)

func TestASnapshotOutlivesAChangeOfTheModelsFamily(t *testing.T) {
	as := func(name string) *model.Model {
		return testmodel.Open(t, testenv.TinyModel(), model.Options{Family: name})
	}
	dir, unchanged := t.TempDir(), frontend.Builtin{Model: as("qwen3")}
	earlier, err := Take(t.Context(), as("llama3_json"), unchanged, family.StrictParameter)
	if err == nil {
		_, err = earlier.Update(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	for frontEnd, wantFailure := range map[frontend.Builtin]bool{unchanged: false, {Model: as("mimo")}: true} {
		fresh, err := TakeLike(dir)(t.Context(), testmodel.Tiny(t), frontEnd, family.StrictParameter)
		if err != nil {
			t.Fatal(err)
		}
		results, err := fresh.Compare(dir)
		if failed := slices.ContainsFunc(results, finding.Result.Failed); failed != wantFailure || err != nil {
			t.Errorf("the front end of %s: got %+v, %v", frontEnd.Model.Family().Name, results, err)
		}
	}
}
