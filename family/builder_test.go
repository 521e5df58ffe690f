package family_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/replay"
)

func walk(t *testing.T, c *replay.Compiler, f grammar.Format, ids []int) replay.Verdict {
	t.Helper()
	g, err := c.Compile(f)
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	verdict, err := g.Walk(ids)
	if err != nil {
		t.Fatal(err)
	}
	return verdict
}

// A bench is a shipped model's vocabulary, and its request and prompt for the variant "required".
type bench struct {
	t     *testing.T
	file  *cases.File
	setup family.Setup
}

func newBench(t *testing.T, model string) *bench {
	file, err := cases.Read("../cases/shipped/" + model + ".json")
	if err != nil {
		t.Fatal(err)
	}
	required, _ := file.Case("required")
	return &bench{t, file, file.Setup(required)}
}

// offer makes f, with these parameters, the only tool.
func (b *bench) offer(parameters string) *bench {
	b.setup.Request.Tools = []chat.Tool{{Name: "f", Parameters: chat.MustParse(parameters)}}
	return b
}

func (b *bench) grammar() (grammar.Grammar, error) {
	f, _ := family.Lookup(b.file.Family)
	p, err := f.Start(b.setup)
	if err != nil {
		return grammar.Grammar{}, err
	}
	return p.Grammar()
}

func (b *bench) admits(want bool, completions ...string) {
	b.t.Helper()
	g, err := b.grammar()
	if err != nil {
		b.t.Fatal(err)
	}
	compiler, _ := replay.NewCompiler(b.file.Vocab, b.file.StopIDs, nil)
	defer compiler.Close()
	for _, completion := range completions {
		ids, _ := b.file.Vocab.SpellBytes(completion)
		if v := walk(b.t, compiler, g.Format, append(ids, b.file.StopIDs[0])); (v.Outcome == replay.Accepted) != want {
			b.t.Errorf("%s: %q is %s at byte %d", b.file.Family, completion, v.Outcome, v.Index)
		}
	}
}

func TestTheWrapperFollowsThePrompt(t *testing.T) {
	const call = "<tool_call>\n{\"name\": \"tide\", \"arguments\": {\"port\": \"Cork\"}}\n</tool_call>"
	for _, c := range []struct{ prompt, admitted, refused string }{
		{"", "<think>a</think>\n\n" + call, "a</think>\n\n" + call},
		{"<think>\n", "a</think>\n\n" + call, "a</think>\n" + call},
		{"<think>\n\n</think>\n\n", call, "<think>a</think>\n\n" + call},
		{"<think>\n\n</think>\n", "\n" + call, call},
	} {
		b := newBench(t, "Qwen3-0.6B")
		more, _ := b.file.Vocab.SpellBytes(c.prompt)
		b.setup.PromptIDs = append(b.setup.PromptIDs, more...)
		b.admits(true, c.admitted)
		b.admits(false, c.refused)
	}
}

func TestStrictLevels(t *testing.T) {
	const wrongType = "<tool_call>\n{\"name\": \"tide\", \"arguments\": {\"port\": 7}}\n</tool_call>"
	b := newBench(t, "Qwen3-0.6B")
	b.admits(false, wrongType)
	b.setup.StrictLevel = family.StrictFunction
	b.admits(true, wrongType)
	b.admits(false, strings.Replace(wrongType, "tide", "tides", 1))

	b.setup.StrictLevel, b.setup.Request.ToolChoice.Mode = family.StrictAuto, chat.Auto
	if _, err := b.grammar(); !errors.Is(err, family.ErrNoGrammar) {
		t.Errorf("with no strict tool: %v", err)
	}
	b.setup.Request.Tools[0].Strict = new(true)
	b.admits(false, wrongType)
}

func TestEveryFamilyHoldsARequestToOneCall(t *testing.T) {
	files, err := cases.Shipped()
	if err != nil || len(files) == 0 {
		t.Fatalf("%d shipped files: %v", len(files), err)
	}
	for _, file := range files {
		for _, variant := range []string{"auto", "required"} {
			c, _ := file.Case(variant)
			b := &bench{t, file, file.Setup(c)}
			b.setup.Request.ParallelToolCalls = new(false)
			b.admits(len(c.Message.ToolCalls) == 1, c.Completion)
		}
	}
}

func TestQwen35AdmitsWhatItsTemplateWrites(t *testing.T) {
	call := func(body string) string {
		return "a</think>\n\n<tool_call>\n<function=f>\n" + body + "</function>\n</tool_call>"
	}
	value := func(text string) string { return call("<parameter=v>\n" + text + "\n</parameter>\n") }
	b := newBench(t, "Qwen3.5-4B")
	b.offer(`{"type":"object","properties":{}}`).admits(true, call(""))
	b.admits(false, call("\t\t\n"))
	b.offer(`{"type":"object","properties":{"v":{"type":["boolean","null"]}}}`).admits(true, call(""), value("True"), value("false"), value("None"))
	b.offer(`{"type":"object","properties":{"v":{"const":true}},"required":["v"]}`).admits(false, call(""), value("False"), value("None"))
}

func TestHarmonyAdmitsBothHeaders(t *testing.T) {
	b := newBench(t, "gpt-oss-20b")
	b.admits(true,
		`<|channel|>commentary to=functions.tide <|constrain|>json<|message|>{"port": "Cork"}`,
		` to=functions.tide<|channel|>commentary json<|message|>{"port": "Cork"}`)
	b.admits(false, "", "<|channel|>final<|message|>No.", `<|channel|>commentary to=functions.tides json<|message|>{"port": "Cork"}`)
}

func TestSpelledPairsFollowReferences(t *testing.T) {
	call := func(typeName, value string) string {
		return `<|close|>think<|sep|><|open|>tools<|sep|><|open|>call tool="f" index="1"<|sep|><|open|>argument key="at" type="` + typeName + `"<|sep|>` +
			value + "<|close|>argument<|sep|><|close|>call<|sep|><|close|>tools<|sep|>"
	}
	b := newBench(t, "Kimi-K3").offer(`{"properties":{"at":{"anyOf":[{"$ref":"#/$defs/P"},{"enum":["home"]}]}},"required":["at"],
		"$defs":{"P":{"type":"object","properties":{"x":{"$ref":"#/$defs/N"}},"required":["x"]},"N":{"type":"integer"}}}`)
	b.admits(true, call("object", `{"x": 3}`), call("string", "home"))
	b.admits(false, call("object", `{"x": "3"}`), call("string", "away"), call("number", "3"))
}

func TestBadRequestsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*chat.Request){
		`names the tool "zzz"`:                 func(r *chat.Request) { r.ToolChoice = chat.ToolChoice{Mode: chat.Named, Name: "zzz"} },
		`duplicate tool name "tide"`:           func(r *chat.Request) { r.Tools = append(r.Tools, r.Tools[0]) },
		"must be a JSON Schema object":         func(r *chat.Request) { r.Tools[0].Parameters = chat.Array() },
		"must describe an object":              func(r *chat.Request) { r.Tools[0].Parameters = chat.MustParse(`{"type":"string"}`) },
		"want high, medium or low":             func(r *chat.Request) { r.ReasoningEffort = "max" },
		`want xml, xml_typed or json, got "x"`: func(r *chat.Request) { r.TemplateArgs = chat.MustParse(`{"tool_call_format":"x"}`) },
	} {
		b := newBench(t, "K2-Horizon-7B")
		spoil(&b.setup.Request)
		if _, err := b.grammar(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	b := newBench(t, "Qwen3-0.6B")
	b.file.Family = "plain"
	if _, err := b.grammar(); err == nil || errors.Is(err, family.ErrNoGrammar) {
		t.Errorf("a family with no builder takes a required tool choice: %v", err)
	}
}

func TestEachNameFindsOneFamily(t *testing.T) {
	seen := map[string]bool{}
	for _, f := range family.All() {
		for _, name := range append([]string{f.Name}, f.Aliases...) {
			if found, _ := family.Lookup(strings.ToUpper(name)); found != f || seen[name] {
				t.Errorf("%s does not name %s alone", name, f.Name)
			}
			seen[name] = true
		}
	}
	if _, err := family.Lookup("zzz"); err == nil || !strings.Contains(err.Error(), "qwen3_5") {
		t.Errorf("got %v", err)
	}
}

func TestEachModelTypeFindsOneFamily(t *testing.T) {
	for _, f := range family.All() {
		for _, modelType := range f.Spec().Match.ModelTypes {
			if found := family.OfModelType(modelType); found != f {
				t.Errorf("%s lists the model_type %s, which finds %s", f.Name, modelType, found.Name)
			}
		}
	}
	if found := family.OfModelType("llama"); found != nil {
		t.Errorf("llama, which models of many formats share, finds %s", found.Name)
	}
}
