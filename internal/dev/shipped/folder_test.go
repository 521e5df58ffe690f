package shipped

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

func TestVerifyFailsOnAModifiedMissingOrStaleSnapshot(t *testing.T) {
	edit := func(change func(*cases.File)) func(*Folder, string) error {
		return func(_ *Folder, path string) error {
			f, _ := cases.Read(path)
			change(f)
			return f.Write(path)
		}
	}
	for _, c := range []struct {
		want       string
		needsModel bool
		spoil      func(s *Folder, path string) error
	}{
		{`-      "grammar": {"format": {"type": "any_text"`, false, edit(func(f *cases.File) { f.Cases[0].Grammar.Format = grammar.Text() })},
		{`-    "gone": {`, false, edit(func(f *cases.File) {
			f.Cases = append(f.Cases, f.Cases[0])
			f.Cases[len(f.Cases)-1].Variant = "gone"
		})},
		{"old.json is stale", false, func(s *Folder, path string) error { return os.Link(path, filepath.Join(s.Dir, "old.json")) }},
		{"auto is missing", true, edit(func(f *cases.File) { f.Cases = f.Cases[1:] })},
		{"another conversation", true, edit(func(f *cases.File) { f.Cases[0].Message.Content = nil })},
		{"tiny-model.json is missing", true, func(_ *Folder, path string) error { return os.Remove(path) }},
	} {
		qwen3, _ := family.Lookup("qwen3")
		tiny := *qwen3
		tiny.Models = []string{"tiny-model"}
		s := Folder{Dir: t.TempDir(), Families: []*family.Family{&tiny}}
		withModel := s
		withModel.Models = filepath.Dir(testenv.TinyModel())
		if err := withModel.Update(t.Context()); err != nil {
			t.Fatal(err)
		}
		if err := s.Verify(t.Context()); err != nil {
			t.Fatal(err)
		}
		if err := c.spoil(&s, filepath.Join(s.Dir, "tiny-model.json")); err != nil {
			t.Fatal(err)
		}
		if err := s.Verify(t.Context()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
		if err := s.Update(t.Context()); (err != nil) != c.needsModel {
			t.Errorf("%s: an update without the model gives %v", c.want, err)
		} else if err == nil && withModel.Verify(t.Context()) != nil {
			t.Errorf("%s: an update without the model differs from one with it", c.want)
		}
	}
}

func TestAFamilyThatNoLongerBuildsAGrammarMakesItsFileStale(t *testing.T) {
	files, _ := cases.Shipped()
	plain, _ := family.Lookup("plain")
	for _, f := range files {
		if f.Family == "llama3_json" { // whose conversations, like those of plain, have no reasoning
			noBuilder := *plain
			llama, _ := family.Lookup(f.Family)
			noBuilder.Limits = llama.Limits
			if _, err := rebuild(f, &noBuilder); err == nil || !strings.Contains(err.Error(), "auto is stale") {
				t.Errorf("got %v", err)
			}
			return
		}
	}
	t.Fatal("there is no file for Llama")
}
