package family_test

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/model"
)

func readVLLM(t *testing.T, name string) *cases.File {
	t.Helper()
	f, err := cases.Read(testenv.Data(t, "vllm-cases", name+".json"))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// vLLMFixture recovers the conversation behind one of vLLM's variants from its files for Qwen3:
// the tools from a grammar, and the message from a completion.
func vLLMFixture(t *testing.T, variant string) (chat.Request, chat.Message) {
	file := readVLLM(t, "Qwen3-0.6B.grammars-layout")
	auto, _ := file.Case("auto")
	c, _ := file.Case(variant)
	request := chat.Request{Messages: []chat.Message{{Role: "user", Content: new("Go on.")}}}
	for node := range auto.Grammar.Format.All() {
		if _, name, isCall := strings.Cut(node.Get("begin").Text(), `"name": "`); isCall {
			name, _, _ = strings.Cut(name, `"`)
			request.Tools = append(request.Tools, chat.Tool{Name: name, Parameters: node.Get("content").Get("json_schema")})
		}
	}
	mode, _, withSchema := strings.Cut(variant, "_schema")
	request.ToolChoice.Mode = chat.Mode(mode)
	if mode == "named" {
		request.ToolChoice.Name = request.Tools[0].Name
	}
	if withSchema {
		schema := slices.Collect(c.Grammar.Format.All())
		request.ResponseFormat = chat.MustParse(`{"type":"json_schema","json_schema":{"schema":` + schema[len(schema)-1].Get("json_schema").String() + `}}`)
	}

	p, err := testmodel.Tiny(t).Start(family.Setup{AnyTool: true})
	if err != nil {
		t.Fatal(err)
	}
	reader := p.NewParser()
	reader.FeedText(c.Completion)
	reader.Finish("stop")
	message := reader.Message()
	for i, call := range message.ToolCalls {
		message.ToolCalls[i].ID = "functions." + call.Name + ":" + chat.Int(i).String()
	}
	return request, message
}

// laterChanges undoes what vLLM's server has changed since its files were written.
func laterChanges(f grammar.Format) grammar.Format {
	return f.Rewrite(func(node grammar.Format) grammar.Format {
		if triggers := node.Get("triggers").String(); strings.Contains(triggers, "｜tool_calls>") || strings.Contains(triggers, "｜ calls>") {
			return node.With("stop_after_first", chat.Bool(false))
		}
		if excludes := node.Get("excludes").Items(); len(excludes) == 3 && excludes[1].Text() == "<|open|>response<|sep|>" {
			return node.With("excludes", chat.Array(excludes[0], excludes[2]))
		}
		return node
	})
}

func compareWithVLLM(t *testing.T, m *model.Model, file *cases.File) {
	for _, theirs := range file.Cases {
		request, message := vLLMFixture(t, theirs.Variant)
		request.TemplateArgs, _ = m.Family().Thinking(true)
		ours, err := m.Completion(request, message)
		if err != nil {
			t.Fatal(err)
		}
		// vLLM spells K3's arrays without the space that the vendor's encoder writes.
		respelled := m.Family().Name == "kimi_k3" && strings.Contains(ours.Text, `", "`)
		if respelled {
			ours.Text = strings.Replace(ours.Text, `", "`, `","`, 1)
			encoded, _ := m.Encode(ours.Text)
			ours.IDs = append(encoded, ours.IDs[len(ours.IDs)-1])
		}
		if ours.Text != theirs.Completion {
			t.Errorf("%s: our completion is\n%q, and vLLM's\n%q", file.Name(theirs), ours.Text, theirs.Completion)
		}
		if m.Fidelity() != "stand-in" && !slices.Equal(ours.IDs, theirs.IDs) {
			t.Errorf("%s: our IDs are\n%v, and vLLM's\n%v", file.Name(theirs), ours.IDs, theirs.IDs)
		}

		p, err := m.Start(family.Setup{Request: request, PromptIDs: ours.PromptIDs})
		if err != nil {
			t.Fatal(err)
		}
		build := p.Grammar
		if theirs.Grammar.Coverage == grammar.FinalOutputOnly {
			build = p.FinalOutputGrammar
		}
		if g, err := build(); err != nil || !laterChanges(g.Format).Equal(theirs.Grammar.Format) {
			t.Errorf("%s: %v (-vLLM +ours):\n%s", file.Name(theirs), err, cmp.Diff(theirs.Grammar.Format.Outline(), g.Format.Outline()))
		}
	}
}

func TestOurCompletionsIDsAndGrammarsAreThoseInVLLMsFiles(t *testing.T) {
	further := map[string]string{"Qwen3-0.6B": ".grammars-layout", "Kimi-K3": ".final-output-only"}
	for _, name := range testenv.MainModels {
		short := path.Base(name)
		t.Run(short, func(t *testing.T) {
			t.Parallel()
			m := testmodel.Real(t, name)
			compareWithVLLM(t, m, readVLLM(t, short))
			if suffix, ok := further[short]; ok {
				compareWithVLLM(t, m, readVLLM(t, short+suffix))
			}
		})
	}
}
