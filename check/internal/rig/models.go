package rig

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/internal/base/memo"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/model"
)

// TinyWithTemplate returns the committed model with each old text of its template replaced by the new one.
func TinyWithTemplate(t *testing.T, oldNew ...string) *model.Model {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(testenv.TinyModel(), "chat_template.jinja"))
	if err != nil {
		t.Fatal(err)
	}
	changed := strings.NewReplacer(oldNew...).Replace(string(source))
	if changed == string(source) {
		t.Fatal("the template holds none of the texts to replace")
	}
	return testmodel.Open(t, testenv.TinyModel(), model.Options{Family: "qwen3", Template: changed})
}

// Stranger returns the tiny model with a template from which no family can be inferred.
func Stranger(t *testing.T) *model.Model {
	template, err := os.ReadFile(filepath.Join(testenv.TinyModel(), "chat_template.jinja"))
	if err != nil {
		t.Fatal(err)
	}
	refusal := `{% if tools and tools[0].function.description == "` + probe.Tool.Description +
		`" %}{{ raise_exception("no probes") }}{% endif -%}`
	m := testmodel.Open(t, testenv.TinyModel(), model.Options{Template: refusal + string(template)})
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
	template, err := os.ReadFile(filepath.Join(testenv.Root(), "check", "internal", "rig", "testdata", family+".jinja"))
	if err != nil {
		t.Fatal(err)
	}
	return openOnce(t, family, string(template))
}

// RealModel returns a model by its hub name, or skips the test.
func RealModel(t testing.TB, name string) *model.Model {
	return testmodel.Open(t, name, model.Options{Dir: testenv.Models(t)})
}

// TinyK2 is K2's format on the committed tokenizer.
func TinyK2(t testing.TB) *model.Model {
	source, err := os.ReadFile(filepath.Join(testenv.Root(), "model", "k2_horizon.jinja"))
	if err != nil {
		t.Fatal(err)
	}
	return openOnce(t, "k2_horizon", strings.ReplaceAll(string(source), "<|ifm|im_", "<|im_"))
}
