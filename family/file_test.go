package family_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/standin"
)

func TestABadFileGetsAnErrorThatNamesTheField(t *testing.T) {
	const head = `{"format_version":1,"name":"mine",`
	for file, want := range map[string]string{
		`[]`:                                                "a family file is a JSON object",
		`{"name":"mine"}`:                                   "format_version: a family file needs",
		`{"format_version":2,"later":1}`:                    "format_version: this release reads 1",
		`{"format_version":1}`:                              "name: want",
		head + `"extends":"../qwen3"}`:                      "extends: no shipped family",
		head + `"reasoning":{"open":"<r>"}}`:                "reasoning.close: missing",
		head + `"calls":{"pairs":{"keyopen":"<k>"}}}`:       "calls.pairs.keyopen: no such field; the fields here are key_open,",
		head + `"framing":["<a>",7]}`:                       "framing[1]: want string, got number",
		head + `"calls":{"open":"<c>"}}`:                    "calls.trigger: missing",
		head + `"calls":{"trigger":"<call>","open":"<c>"}}`: "calls.trigger: \"<call>\" must be how calls begin",
		head + `"extends":"qwen3","calls":{"json":"{\"name\": \"$NAME\"}"}}`:      "calls.json: want a JSON object",
		head + `"extends":"qwen3","grammar":{"arguments":"glm_xml"}}`:             "grammar.arguments: want one of json",
		head + `"extends":"glm47","calls":{"pairs":{"value_close":null}}}`:        "calls.pairs.value_close: missing",
		head + `"extends":"mistral_v11","calls":{"id":{"pattern":"[a"}}}`:         "calls.id.pattern: error parsing regexp",
		head + `"extends":"mistral_v11","calls":{"id":{"length":1.5}}}`:           "calls.id.length",
		head + `"extends":"minimax_m3","calls":{"elements":{"open":"$KEY"}}}`:     "calls.elements.open: want markup",
		head + `"extends":"gpt_oss","channels":{"headers":null}}`:                 "channels.headers.call: missing",
		head + `"extends":"qwen3","grammar":{"blocks":{}}}`:                       "grammar.blocks: needs",
		head + `"variants":[{"argument":"x","choices":{"a":{},"b":{"stem":1}}}]}`: "variants[0].choices.b: stem: want string",
	} {
		if _, err := family.Parse([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\n got %v\nwant %s", file, err, want)
		}
	}
}

func TestEveryShippedFamilyLoadsFromTheFileThatItPrints(t *testing.T) {
	named := map[string]string{}
	for _, f := range family.All() {
		path := filepath.Join(t.TempDir(), "a+b.json")
		if err := os.WriteFile(path, f.File(), 0o600); err != nil {
			t.Fatal(err)
		}
		if loaded, err := family.Load(path); err != nil || !bytes.Equal(loaded.File(), f.File()) {
			t.Errorf("%s: %v", f.Name, err)
		}
		if _, err := os.Stat(filepath.Join("data", f.Name+".json")); err != nil {
			t.Errorf("%s is in a file of another name", f.Name)
		}
		spec := f.Spec()
		if base, err := family.Lookup(spec.DialectOf); spec.DialectOf != "" && (err != nil || base.Name != spec.DialectOf) {
			t.Errorf("%s is a dialect of %s, which is no family", f.Name, spec.DialectOf)
		}
		for _, name := range spec.ReasoningAliases {
			if named[name] != "" {
				t.Errorf("the reasoning parser %s is both %s and %s", name, named[name], f.Name)
			}
			named[name] = f.Name
		}
	}
}

func TestReasoningAndCallsAreChosenApart(t *testing.T) {
	for name, want := range map[string]string{
		"hermes+seed_oss":    "<seed:think>",
		"pythonic+qwen3":     "<think>\n",
		"glm47+k2_horizon":   "<ifm|think>\n",
		"k2_horizon+mistral": "[THINK]",
		"granite+granite":    "Here is my thought process:",
		"qwen3_coder+plain":  "Let me see",
	} {
		f, err := family.Lookup(name)
		if err != nil {
			t.Fatal(err)
		}
		survives(t, f)
		file, _ := standin.File(f)
		if !strings.HasPrefix(file.Cases[0].Completion, want) {
			t.Errorf("%s writes %q", name, file.Cases[0].Completion)
		}
		if again, err := family.Lookup(f.Name); err != nil || !bytes.Equal(again.File(), f.File()) {
			t.Errorf("%s is not found again under its own name, %s: %v", name, f.Name, err)
		}
	}
	if _, err := family.Lookup("gpt_oss+qwen3"); err == nil || !strings.Contains(err.Error(), "cannot be chosen apart") {
		t.Errorf("got %v", err)
	}
}

func TestChangingAFamilysNamesDoesNotChangeTheLookup(t *testing.T) {
	f, _ := family.Lookup("hermes")
	defer copy(f.Aliases, slices.Clone(f.Aliases))
	clear(f.Aliases)
	if again, err := family.Lookup("hermes"); again != f {
		t.Errorf("got %v, %v", again, err)
	}
}
