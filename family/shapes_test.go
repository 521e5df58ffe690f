package family_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/dev/shipped"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/standin"
	"github.com/tokenzero/tokenzero/replay"
)

// spelled returns a family's cases for some fixtures, and whether its grammar admits each.
func spelled(t *testing.T, f *family.Family, fixtures ...shipped.Conversation) (*cases.File, []bool) {
	t.Helper()
	file, err := standin.File(f, fixtures...)
	if err != nil {
		t.Fatal(err)
	}
	compiler, err := replay.NewCompiler(file.Vocab, file.StopIDs, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer compiler.Close()
	var admitted []bool
	for _, c := range file.Cases {
		admitted = append(admitted, walk(t, compiler, c.Grammar.Format, c.IDs).Outcome == replay.Accepted)
	}
	return file, admitted
}

func survives(t *testing.T, f *family.Family, fixtures ...shipped.Conversation) {
	t.Helper()
	file, admitted := spelled(t, f, fixtures...)
	for i, c := range file.Cases {
		if !admitted[i] {
			t.Errorf("%s: the grammar refuses %q", file.Name(c), c.Completion)
		}
		p, err := f.Start(file.Setup(c))
		if err != nil {
			t.Fatal(err)
		}
		reader := p.NewParser()
		for _, id := range c.IDs {
			reader.Feed(id)
		}
		reader.Finish("")
		got := reader.Message()
		sameCall := func(a, b chat.ToolCall) bool {
			return a.Name == b.Name && chat.MustParse(a.Arguments).Equal(chat.MustParse(b.Arguments))
		}
		if got.ReasoningText() != c.Message.ReasoningText() || got.ContentText() != c.Message.ContentText() ||
			!slices.EqualFunc(got.ToolCalls, c.Message.ToolCalls, sameCall) {
			t.Errorf("%s: %q parses to\n%s", file.Name(c), c.Completion, got.Value())
		}
	}
}

func TestEveryFamilyAdmitsAndReadsWhatItSpells(t *testing.T) {
	const parameters = `{"type":"object","properties":{"a":{"type":"string"},"b":{"type":["boolean","null"]},"c":{"enum":["up","down"]},
		"d":{"type":"array","items":{"$ref":"#/$defs/P"}},"e":{"type":"string"},"g":{"type":"object","additionalProperties":{"type":"integer"}}},
		"$defs":{"P":{"type":"object","properties":{"n":{"type":"number"},"ok":{"type":"boolean"},"s":{"type":"string"}},"required":["ok"]}}}`
	for _, f := range standin.Families() {
		t.Run(f.Name, func(t *testing.T) {
			survives(t, f, append(shipped.WithGrammar(f),
				standin.Call(parameters, `{"a":"it's \"x\", y=(1) \\n\né","b":true,"c":"up","d":[{"n":-1.5,"ok":false},{"ok":true,"s":"7"}]}`),
				standin.Call(parameters, `{"d":[],"e":"true","g":{"x":1}}`),
			)...)
		})
	}
}

func TestEachBranchOfAUnionCanBeCalledAndTypesItsValues(t *testing.T) {
	const parameters = `{"type":"object","oneOf":[
		{"type":"object","properties":{"by":{"const":"name"},"key":{"type":"string"}},"required":["by","key"]},
		{"type":"object","properties":{"by":{"const":"row"},"key":{"type":"integer"}},"required":["by","key"]}]}`
	for _, f := range standin.Families() {
		survives(t, f, standin.Call(parameters, `{"by":"name","key":"12"}`), standin.Call(parameters, `{"by":"row","key":12}`))
		if _, admitted := spelled(t, f, standin.Call(parameters, `{"by":"row","key":"ten"}`)); admitted[0] != f.Limits.UntypedValues {
			t.Errorf("%s: admits one branch's value in the other: %v", f.Name, admitted[0])
		}
	}
}

func TestUndeclaredKeysAreAdmittedBehindAReference(t *testing.T) {
	const parameters = `{"$ref":"#/$defs/Top","$defs":{"Top":{"type":"object","properties":{"id":{"type":"string"}},"additionalProperties":{"type":"string"}}}}`
	for _, f := range standin.Families() {
		survives(t, f, standin.Call(parameters, `{"id":"x","more":"y"}`))
	}
}

func TestOurOwnShapesFollowASchemaIntoUnionsAndRecursion(t *testing.T) {
	const parameters = `{"type":"object","properties":{"tree":{"$ref":"#/$defs/N"},"pair":{"type":"array","prefixItems":[{"type":"integer"},{"type":"string"}]},
		"by":{"type":"object","oneOf":[{"properties":{"id":{"type":"integer"}},"required":["id"]},{"properties":{"name":{"type":"string"}},"required":["name"]}]}},
		"$defs":{"N":{"type":"object","properties":{"next":{"$ref":"#/$defs/N"},"size":{"type":"integer"}},"required":["size"]}}}`
	deep := func(leaf string) string {
		return `{"tree":` + strings.Repeat(`{"next":`, 6) + leaf + strings.Repeat(`,"size":1}`, 6) + `}`
	}
	for _, name := range []string{"lfm2", "seed_oss", "minimax_m3"} {
		f, err := family.Lookup(name)
		if err != nil {
			t.Fatal(err)
		}
		survives(t, f, standin.Call(parameters, deep(`{"size":2}`)), standin.Call(parameters, `{"pair":[1],"by":{"name":"Cork"}}`))
		for _, broken := range []string{deep(`{"size":"big"}`), `{"by":{}}`} {
			if file, admitted := spelled(t, f, standin.Call(parameters, broken)); admitted[0] {
				t.Errorf("%s admits %q", name, file.Cases[0].Completion)
			}
		}
	}
}

func TestTheTextNullStaysAStringWhereNullIsNotAllowed(t *testing.T) {
	for _, f := range standin.Families() {
		survives(t, f, standin.Call(`{"type":"object","properties":{"more":{"type":["boolean","string"]}}}`, `{"more":"null"}`))
	}
}

func TestAMapKeyMayHoldASpace(t *testing.T) {
	const parameters = `{"type":"object","properties":{"ports":{"type":"object","additionalProperties":{"type":"integer"}}},"required":["ports"]}`
	for _, f := range standin.Families() {
		if f.Name != "cohere_xml" { // XGrammar's style takes only identifiers
			survives(t, f, standin.Call(parameters, `{"ports":{"Le Havre":2}}`))
		}
	}
}

func TestABoundedStringDoesNotRunPastItsEnd(t *testing.T) {
	for _, bounds := range []string{`"minLength":1`, `"minLength":2,"maxLength":400`} {
		parameters := `{"type":"object","properties":{"note":{"type":"string",` + bounds + `},"size":{"type":"integer"}},"required":["note"]}`
		for _, f := range standin.Families() {
			if f.Spec().Calls.Pairs == nil || f.Limits.UntypedValues {
				continue
			}
			survives(t, f, standin.Call(parameters, `{"note":"a <b>bold</b> move","size":3}`))
			// A string that ran on would take in the second argument, and hide its wrong type.
			if file, admitted := spelled(t, f, standin.Call(parameters, `{"note":"ab","size":"big"}`)); admitted[0] {
				t.Errorf("%s, %s: admits %q", f.Name, bounds, file.Cases[0].Completion)
			}
		}
	}
}
