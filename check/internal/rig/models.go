package rig

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/base/memo"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/model"
)

// TinyWithTemplate returns the committed model with each old text of its template replaced by the new one.
func TinyWithTemplate(t *testing.T, oldNew ...string) *model.Model {
	t.Helper()
	source := read(t, testenv.TinyModel(), "chat_template.jinja")
	changed := strings.NewReplacer(oldNew...).Replace(source)
	if changed == source {
		t.Fatal("the template holds none of the texts to replace")
	}
	return testmodel.Open(t, testenv.TinyModel(), model.Options{Family: "qwen3", Template: changed})
}

// Stranger returns the tiny model with a template from which no family can be inferred.
func Stranger(t *testing.T) *model.Model {
	template := read(t, testenv.TinyModel(), "chat_template.jinja")
	refusal := `{% if tools and tools[0].function.description == "` + probe.Tool.Description +
		`" %}{{ raise_exception("no probes") }}{% endif -%}`
	m := testmodel.Open(t, testenv.TinyModel(), model.Options{Template: refusal + template})
	if m.Family() != nil {
		t.Fatalf("the family %s was inferred", m.Family().Name)
	}
	return m
}

// Tiny returns the committed model, which writes Qwen3's format.
func Tiny(t testing.TB) *model.Model { return openOnce(t, "qwen3", "") }

var opened memo.Map[[2]string, *model.Model]

// openOnce returns the committed tokenizer with a family and a template. It stays open for the package's other tests.
func openOnce(t testing.TB, family, template string) *model.Model {
	t.Helper()
	m, err := opened.Get([2]string{family, template}, func() (*model.Model, error) {
		return model.Open(context.Background(), testenv.TinyModel(), model.Options{Family: family, Template: template})
	})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// TinyAs returns the committed model as one of another family, with the template testdata/FAMILY.jinja.
func TinyAs(t testing.TB, family string) *model.Model {
	t.Helper()
	return openOnce(t, family, read(t, testenv.Root(), "check", "internal", "rig", "testdata", family+".jinja"))
}

// TinyK2 is K2's format on the committed tokenizer.
func TinyK2(t testing.TB) *model.Model {
	source := read(t, testenv.Root(), "model", "k2_horizon.jinja")
	return openOnce(t, "k2_horizon", strings.ReplaceAll(source, "<|ifm|im_", "<|im_"))
}

func read(t testing.TB, path ...string) string {
	t.Helper()
	text, err := inputfile.Read(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return text
}
