package cases_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hexops/autogold/v2"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/dev/shipped"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/replay"
)

func updating() bool { return flag.Lookup("update").Value.String() == "true" } // autogold's flag

// TestShipped locks the shipped cases, and what a reviewer reads beside each. `make update` regenerates both.
func TestShipped(t *testing.T) {
	for dir, further := range folders {
		folder := shipped.Folder{Dir: dir, Families: family.All(), Further: further}
		if updating() {
			folder.Models = os.Getenv("TOKENZERO_MODELS")
			folder.Templates = filepath.Join(folder.Models, "..", "more-models")
			if err := folder.Update(t.Context()); err != nil {
				t.Fatal(err)
			}
		} else if err := folder.Verify(t.Context()); err != nil {
			t.Fatalf("%v\nIf the change is meant, run make update and review the diff.", err)
		}
		lockReviews(t, dir)
	}
}

// folders says which holds the further families' cases. Those are not built in, so that the default replay stays quick.
var folders = map[string]bool{"shipped": false, "more": true}

// lockReviews holds each case file of a folder to the text that a reviewer reads beside it.
func lockReviews(t *testing.T, dir string) {
	files, err := cases.ReadAll(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range files {
		t.Run(f.Model(), func(t *testing.T) {
			autogold.ExpectFile(t, autogold.Raw(review(t, f)), autogold.Dir(dir), autogold.Name(f.Model()))
		})
	}
	goldens, _ := filepath.Glob(filepath.Join(dir, "*.golden"))
	for _, golden := range goldens {
		model := strings.TrimSuffix(strings.TrimSuffix(golden, ".golden"), ".controls")
		if _, err := os.Stat(model + ".json"); err != nil && (!updating() || os.Remove(golden) != nil) {
			t.Errorf("%s is stale: it has no case file", golden)
		}
	}
}

func review(t *testing.T, f *cases.File) string {
	suite, err := replay.Open(t.Context(), f, replay.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer suite.Close()
	var out strings.Builder
	for _, c := range f.Cases {
		results, err := suite.Replay(c)
		if err != nil {
			t.Fatal(err)
		}
		var passed []string
		for _, r := range results {
			if len(r.Findings) > 0 || r.Skipped != "" {
				t.Errorf("%s, %s: skipped %q, found %+v", r.Case, r.Check, r.Skipped, r.Findings)
			} else {
				passed = append(passed, r.Check)
			}
		}
		fmt.Fprintf(&out, "== %s (%s, %d tokens) passes %s\n%q then %q\n%s\n", c.Variant, c.Grammar.Coverage, len(c.IDs),
			strings.Join(passed, ", "), c.Completion, f.Vocab.Text(c.IDs[len(c.IDs)-1]), c.Grammar.Format.Outline())
	}
	return out.String()
}

func TestShippedRecordingsAreWhatTheTemplatesRender(t *testing.T) {
	if updating() {
		t.Skip("they were rendered just now")
	}
	for dir, further := range folders {
		folder := shipped.Folder{Dir: dir, Families: family.All(), Models: testenv.Models(t), Templates: testenv.MoreModels(t), Further: further}
		if err := folder.Verify(t.Context()); err != nil {
			t.Error(err)
		}
	}
}
