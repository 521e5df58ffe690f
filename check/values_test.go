package check

import (
	"errors"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/model"
)

// changingValues is a fault of the whole parse that changes each argument.
func changingValues(change func(chat.Value) chat.Value) func(frontend.Output, *frontend.Reply) error {
	return func(_ frontend.Output, reply *frontend.Reply) error {
		for i, call := range reply.Message.ToolCalls {
			arguments := chat.MustParse(call.Arguments)
			for _, m := range arguments.Members() {
				arguments = arguments.With(m.Key, change(m.Value))
			}
			reply.Message.ToolCalls[i].Arguments = arguments.String()
		}
		return nil
	}
}

func changingStrings(change func(string) string) func(frontend.Output, *frontend.Reply) error {
	return changingValues(func(v chat.Value) chat.Value {
		if v.Kind() == chat.KindString {
			return chat.String(change(v.Text()))
		}
		return v
	})
}

func TestForcedCallsGoToAnotherParser(t *testing.T) {
	bad := faulty{model: tinyAs(t, "qwen3_5"), cases: "one-call", reply: func(output frontend.Output, reply *frontend.Reply) error {
		if output.Request.Mode() == chat.Required {
			reply.Message.ToolCalls = nil
		}
		return nil
	}}
	bad.catches(t, "call-lost (required-choice)", "values")
	wantFinding(t, bad.run(t, "values"), finding.Error, "finish-reason-changed (required-choice)")
}

func TestValuesAreTrimmed(t *testing.T) {
	f := faulty{model: tinyAs(t, "qwen3_5"), cases: "auto/string", reply: changingStrings(strings.TrimSpace)}.catches(t, "value-changed (outer-whitespace)", "values")
	wantText(t, f.Message, `"  Cork "`, `comes back as "Cork"`)
}

func TestValueIsCutAtAMarker(t *testing.T) {
	cutAt := func(marker string) func(frontend.Output, *frontend.Reply) error {
		return changingStrings(func(value string) string {
			value, _, _ = strings.Cut(value, marker)
			return value
		})
	}
	m := tinyAs(t, "minimax_m2")
	t.Run("the grammar keeps the closer out", func(t *testing.T) {
		results := faulty{model: m, cases: "value-holds", reply: cutAt("</parameter>")}.run(t, "template", "values")
		wantSound(t, results)
		wantText(t, wantFinding(t, results, finding.Warning, "format-cannot-carry-value").Message, "</parameter>")
	})
	t.Run("without a grammar it is a limit of the format", func(t *testing.T) {
		results := faulty{model: m, cases: "value-holds", rendered: withoutGrammar, reply: cutAt("</parameter>")}.run(t, "values")
		wantText(t, wantFinding(t, results, finding.Warning, "format-cannot-carry-value").Message, `comes back as "end with "`)
	})
	t.Run("a parser that says so is no worse", func(t *testing.T) {
		results := faulty{model: m, cases: "value-holds", rendered: withoutGrammar, reply: func(output frontend.Output, _ *frontend.Reply) error {
			if strings.Contains(m.Vocab().Decode(output.IDs), "</parameter> always") {
				return errors.New("stray text")
			}
			return nil
		}}.run(t, "values", "chunking")
		wantSound(t, results)
		wantText(t, wantFinding(t, results, finding.Warning, "format-cannot-carry-value").Message, "stray text")
	})
	t.Run("another marker is the parser's bug", func(t *testing.T) {
		faulty{model: m, cases: "value-holds", reply: cutAt("</invoke>")}.catches(t, "value-changed (marker-in-value)", "values")
	})
	t.Run("so is any marker inside a JSON string", func(t *testing.T) {
		faulty{model: tiny(t), cases: "value-holds", reply: cutAt("</tool_call>")}.catches(t, "value-changed (marker-in-value)", "values")
	})
}

func TestValuesAreReadAsXML(t *testing.T) {
	m := tinyAs(t, "qwen3_5")
	f := faulty{model: m, cases: "auto/string", reply: func(output frontend.Output, _ *frontend.Reply) error {
		if strings.Contains(m.Vocab().Decode(output.IDs), "Trinidad & ") {
			return errors.New("XML syntax error: invalid character entity")
		}
		return nil
	}}.catches(t, "derender-fails (xml-characters)", "values")
	wantText(t, f.Case, "string-ampersand")
	faulty{model: m, cases: "auto/string", reply: changingStrings(html.UnescapeString)}.catches(t, "value-changed (xml-characters)", "values")
}

func TestSpecialMarkersAreStrippedBeforeParsing(t *testing.T) {
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS(testenv.TinyModel())); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(folder, "tokenizer.json")
	tokenizer, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	tokenizer = regexp.MustCompile(`(tool_call>.*"special": )false`).ReplaceAll(tokenizer, []byte("${1}true"))
	if err := os.WriteFile(path, tokenizer, 0o644); err != nil {
		t.Fatal(err)
	}
	skippingSpecials := func(m *model.Model) faulty {
		return faulty{model: m, cases: "one-call", output: func(output *frontend.Output) {
			output.IDs = slices.DeleteFunc(slices.Clone(output.IDs), func(id int) bool {
				token, _ := m.Vocab().Token(id)
				return token.Special
			})
		}}
	}
	wantSound(t, skippingSpecials(tiny(t)).run(t, "values"))
	f := skippingSpecials(testmodel.Open(t, folder, model.Options{Family: "qwen3"})).catches(t, "call-lost", "values")
	wantText(t, f.Actual, `"content"`, "tide")
}

func TestValuesTellsLossFromHarmlessDifferences(t *testing.T) {
	m := tinyAs(t, "qwen3_5")
	results := faulty{model: m, cases: "auto/(one-call|whole-float|object)", reply: changingValues(func(v chat.Value) chat.Value {
		if v.String() == "1.0" {
			return chat.Int(1)
		} else if v.Kind() == chat.KindString {
			return chat.String("\n" + v.Text() + "\n")
		}
		return v
	})}.run(t, "values")
	wantSound(t, results)
	wantFinding(t, results, finding.Warning, "number-respelled")
	wantFinding(t, results, finding.Warning, "framing-kept")

	// The string and the object are written alike, but only one fits the schema.
	faulty{model: m, cases: "auto/(one-call|whole-float|object)", reply: changingValues(func(v chat.Value) chat.Value {
		if v.Kind() == chat.KindObject {
			return chat.String(v.Spaced())
		}
		return v
	})}.catches(t, "type-changed (object)", "values")
}

func TestValuesExcusesWhatTheFormatCannotTellApart(t *testing.T) {
	m := tinyAs(t, "qwen3_5")
	tools := []chat.Tool{{Name: "note", Parameters: chat.MustParse(`{"type":"object","properties":{"text":{"enum":["null",null]}},"required":["text"]}`)}}
	results := runChecks(t, Options{Model: m, FrontEnd: faulty{model: m}, Only: []string{"values"}, Tools: tools, Keep: matching("/tool-")})
	wantSound(t, results)
	wantFinding(t, results, finding.Warning, "format-ambiguous")
}

func TestValuesTellsContentBeforeCallsFromContentAfter(t *testing.T) {
	dropping := func(m *model.Model) faulty {
		return faulty{model: m, cases: "auto/content$", reply: func(_ frontend.Output, reply *frontend.Reply) error {
			if len(reply.Message.ToolCalls) > 0 {
				reply.Message.Content = nil
			}
			return nil
		}}
	}
	dropping(tiny(t)).catches(t, "content-lost (content)", "values")
	results := dropping(realModel(t, "google/gemma-4-E2B-it")).run(t, "values")
	wantFinding(t, results, finding.Error, "content-lost (text-after-call)")
}
