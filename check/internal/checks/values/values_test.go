package values_test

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
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/model"
)

func TestEachPartOfAMessageIsCompared(t *testing.T) {
	m := rig.Tiny(t)
	for c, change := range map[*cause.Cause]func(*frontend.Reply){
		cause.ArgumentAdded: func(r *frontend.Reply) {
			call := &r.Message.ToolCalls[0]
			call.Arguments = chat.MustParse(call.Arguments).With("unit", chat.Null()).String()
		},
		cause.ContentAdded:              func(r *frontend.Reply) { r.Message.Content = new("</tool_call>") },
		cause.ReasoningChanged.With(""): func(r *frontend.Reply) { r.Message.Reasoning = new(r.Message.ReasoningText() + "</think>") },
		cause.ReasoningChanged:          func(r *frontend.Reply) { r.Message.Reasoning = new(strings.ToUpper(r.Message.ReasoningText())) },
		cause.ReasoningLost:             func(r *frontend.Reply) { r.Message.Reasoning = nil },
		cause.FramingKept:               func(r *frontend.Reply) { r.Message.Content = new("\n\n") },
		cause.FinishReasonChanged:       func(r *frontend.Reply) { r.FinishReason = "length" },
	} {
		rig.FrontEnd{Model: m, Cases: "auto/(one-call|reasoning)$", Reply: func(_ frontend.Output, reply *frontend.Reply) error {
			if len(reply.Message.ToolCalls) > 0 {
				change(reply)
			}
			return nil
		}}.Fires(t, c, "values")
	}
}

func TestATemplateThatEndsTurnsOnATokenThatStopsNothing(t *testing.T) {
	m := rig.TinyWithTemplate(t, `{{- '<|im_end|>\n' -}}`, `{{- '<|im_start|>\n' -}}`)
	rig.WantCause(t, rig.FrontEnd{Model: m, Cases: "no-tools/answer$"}.Run(t, "values"), cause.StopTokenMissing.Blaming(finding.Template))
}

func TestForcedCallsGoToAnotherParser(t *testing.T) {
	bad := rig.FrontEnd{Model: rig.TinyAs(t, "qwen3_5"), Cases: "one-call", Reply: func(output frontend.Output, reply *frontend.Reply) error {
		if output.Request.Mode() == chat.Required {
			reply.Message.ToolCalls = nil
		}
		return nil
	}}
	bad.Catches(t, "call-lost (required-choice)", "values")
	rig.WantFinding(t, bad.Run(t, "values"), finding.Error, "finish-reason-changed (required-choice)")
}

func TestValuesAreTrimmed(t *testing.T) {
	f := rig.FrontEnd{Model: rig.TinyAs(t, "qwen3_5"), Cases: "auto/string", Reply: rig.ChangingStrings(strings.TrimSpace)}.Catches(t, "value-changed (outer-whitespace)", "values")
	rig.WantText(t, f.Message, `"  Cork "`, `comes back as "Cork"`)
}

func TestValueIsCutAtAMarker(t *testing.T) {
	cutAt := func(marker string) func(frontend.Output, *frontend.Reply) error {
		return rig.ChangingStrings(func(value string) string {
			value, _, _ = strings.Cut(value, marker)
			return value
		})
	}
	m := rig.TinyAs(t, "minimax_m2")
	t.Run("the grammar keeps the closer out", func(t *testing.T) {
		results := rig.FrontEnd{Model: m, Cases: "value-holds", Reply: cutAt("</parameter>")}.Run(t, "template", "values")
		rig.WantSound(t, results)
		rig.WantText(t, rig.WantFinding(t, results, finding.Warning, "format-cannot-carry-value").Message, "</parameter>")
	})
	t.Run("without a grammar it is a limit of the format", func(t *testing.T) {
		results := rig.FrontEnd{Model: m, Cases: "value-holds", Rendered: rig.WithoutGrammar, Reply: cutAt("</parameter>")}.Run(t, "values")
		rig.WantText(t, rig.WantFinding(t, results, finding.Warning, "format-cannot-carry-value").Message, `comes back as "end with "`)
	})
	t.Run("a parser that says so is no worse", func(t *testing.T) {
		results := rig.FrontEnd{Model: m, Cases: "value-holds", Rendered: rig.WithoutGrammar, Reply: func(output frontend.Output, _ *frontend.Reply) error {
			if strings.Contains(m.Vocab().Decode(output.IDs), "</parameter> always") {
				return errors.New("stray text")
			}
			return nil
		}}.Run(t, "values", "chunking")
		rig.WantSound(t, results)
		rig.WantText(t, rig.WantFinding(t, results, finding.Warning, "format-cannot-carry-value").Message, "stray text")
	})
	t.Run("another marker is the parser's bug", func(t *testing.T) {
		rig.FrontEnd{Model: m, Cases: "value-holds", Reply: cutAt("</invoke>")}.Catches(t, "value-changed (marker-in-value)", "values")
	})
	t.Run("so is any marker inside a JSON string", func(t *testing.T) {
		rig.FrontEnd{Model: rig.Tiny(t), Cases: "value-holds", Reply: cutAt("</tool_call>")}.Catches(t, "value-changed (marker-in-value)", "values")
	})
}

func TestValuesAreReadAsXML(t *testing.T) {
	m := rig.TinyAs(t, "qwen3_5")
	f := rig.FrontEnd{Model: m, Cases: "auto/string", Reply: func(output frontend.Output, _ *frontend.Reply) error {
		if strings.Contains(m.Vocab().Decode(output.IDs), "Trinidad & ") {
			return errors.New("XML syntax error: invalid character entity")
		}
		return nil
	}}.Catches(t, "derender-fails (xml-characters)", "values")
	rig.WantText(t, f.Case, "string-ampersand")
	rig.FrontEnd{Model: m, Cases: "auto/string", Reply: rig.ChangingStrings(html.UnescapeString)}.Catches(t, "value-changed (xml-characters)", "values")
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
	skippingSpecials := func(m *model.Model) rig.FrontEnd {
		return rig.FrontEnd{Model: m, Cases: "one-call", Output: func(output *frontend.Output) {
			output.IDs = slices.DeleteFunc(slices.Clone(output.IDs), func(id int) bool {
				token, _ := m.Vocab().Token(id)
				return token.Special
			})
		}}
	}
	rig.WantSound(t, skippingSpecials(rig.Tiny(t)).Run(t, "values"))
	f := skippingSpecials(testmodel.Open(t, folder, model.Options{Family: "qwen3"})).Catches(t, "call-lost", "values")
	rig.WantText(t, f.Actual, `"content"`, "tide")
}

func TestValuesTellsLossFromHarmlessDifferences(t *testing.T) {
	m := rig.TinyAs(t, "qwen3_5")
	results := rig.FrontEnd{Model: m, Cases: "auto/(one-call|whole-float|object)", Reply: rig.ChangingValues(func(v chat.Value) chat.Value {
		if v.String() == "1.0" {
			return chat.Int(1)
		} else if v.Kind() == chat.KindString {
			return chat.String("\n" + v.Text() + "\n")
		}
		return v
	})}.Run(t, "values")
	rig.WantSound(t, results)
	rig.WantFinding(t, results, finding.Warning, "number-respelled")
	rig.WantFinding(t, results, finding.Warning, "framing-kept")

	// The string and the object are written alike, but only one fits the schema.
	rig.FrontEnd{Model: m, Cases: "auto/(one-call|whole-float|object)", Reply: rig.ChangingValues(func(v chat.Value) chat.Value {
		if v.Kind() == chat.KindObject {
			return chat.String(v.Spaced())
		}
		return v
	})}.Catches(t, "type-changed (object)", "values")
}

func TestValuesExcusesWhatTheFormatCannotTellApart(t *testing.T) {
	m := rig.TinyAs(t, "qwen3_5")
	tools := []chat.Tool{{Name: "note", Parameters: chat.MustParse(`{"type":"object","properties":{"text":{"enum":["null",null]}},"required":["text"]}`)}}
	results := rig.Run(t, check.Options{Model: m, FrontEnd: rig.FrontEnd{Model: m}, Only: []string{"values"}, Tools: tools, Keep: rig.Matching("/tool-")})
	rig.WantSound(t, results)
	rig.WantFinding(t, results, finding.Warning, "format-ambiguous")
}

func TestValuesTellsContentBeforeCallsFromContentAfter(t *testing.T) {
	dropping := func(m *model.Model) rig.FrontEnd {
		return rig.FrontEnd{Model: m, Cases: "auto/content$", Reply: func(_ frontend.Output, reply *frontend.Reply) error {
			if len(reply.Message.ToolCalls) > 0 {
				reply.Message.Content = nil
			}
			return nil
		}}
	}
	dropping(rig.Tiny(t)).Catches(t, "content-lost (content)", "values")
	results := dropping(testmodel.Real(t, "google/gemma-4-E2B-it")).Run(t, "values")
	rig.WantFinding(t, results, finding.Error, "content-lost (text-after-call)")
}

func TestAParserThatGoesByEnableThinkingAndNotByThePrompt(t *testing.T) {
	alwaysClosed := rig.TinyWithTemplate(t, "enable_thinking is false", "true")
	rig.FrontEnd{Model: alwaysClosed, Cases: "auto/(answer|default-thinking.*)$", Reply: func(output frontend.Output, reply *frontend.Reply) error {
		if !output.Request.TemplateArgs.Given() {
			reply.Message.Reasoning, reply.Message.Content = reply.Message.Content, nil
		}
		return nil
	}}.Catches(t, "reasoning-changed (default-thinking)", "values")
}

func TestAStopTokenLeaksFromReasoningThatNeverCloses(t *testing.T) {
	m := rig.TinyAs(t, "qwen3_5")
	rig.FrontEnd{Model: m, Cases: "stop-in-reasoning", Reply: func(output frontend.Output, reply *frontend.Reply) error {
		if text := m.Vocab().Decode(output.IDs); strings.HasSuffix(text, "table.<|im_end|>") {
			reply.Message.Reasoning = &text
		}
		return nil
	}}.Catches(t, "reasoning-changed (stop-in-reasoning)", "values")
}
