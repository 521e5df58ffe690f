package unknowntool_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/controls/unknowntool"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/replay"
	"github.com/tokenzero/tokenzero/vocab"
)

func check(t *testing.T, f *cases.File, c cases.Case, v *vocab.Vocab, closer string) finding.Result {
	t.Helper()
	compiler, err := replay.NewCompiler(v, f.StopIDs, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer compiler.Close()
	g, err := compiler.Compile(c.Grammar.Format)
	if err != nil {
		t.Fatal(err)
	}
	result, err := unknowntool.Check(f, c, v, func(generations [][]int) (admitted []bool, err error) {
		verdicts, err := g.After(closer).WalkAll(generations)
		for _, verdict := range verdicts {
			admitted = append(admitted, verdict.Outcome == replay.Accepted)
		}
		return admitted, err
	})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestCheck(t *testing.T) {
	m := testmodel.Tiny(t)
	const call = "<tool_call><function=tide><parameter=port>Cork</parameter></function></tool_call>"
	arguments := grammar.Schema(chat.MustParse(`{"type":"object","properties":{"port":{"type":"string"}},"required":["port"]}`), "qwen_xml")
	triggered := func(trigger, begin string) grammar.Format {
		return grammar.Triggered([]string{trigger}, []grammar.Format{grammar.Tag(begin, arguments, "</function></tool_call>")})
	}
	sound := triggered("<tool_call>", "<tool_call><function=tide>")
	wrongFormat := triggered("<tool_call>\n<function=", "<tool_call>\n<function=tide>\n")
	calls := &chat.Message{ToolCalls: []chat.ToolCall{{Name: "tide", Arguments: `{"port":"Cork"}`}}}
	for _, test := range []struct {
		name, family, text string
		format             grammar.Format
		message            *chat.Message
		want               string
	}{
		{"a sound grammar", "", call, sound, calls, "passed"},
		{"a sound grammar and no message", "", call, sound, nil, "passed"},
		{"F14 the trigger of another format", "", call, wrongFormat, calls, "error trigger-never-fired"},
		{"F14 known by the family alone", "mimo", "<think>Go.</think>" + call, wrongFormat, nil, "error trigger-never-fired"},
		{"F14 in an unknown family", "", call, wrongFormat, nil, "warning calls-unconfirmed"},
		{"a trigger with other markers", "", call, triggered("[CALL]", "[CALL]tide"), calls, "error trigger-never-fired"},
		{"F16 the trigger holds the name", "", call, triggered("<tool_call><function=tide", "<tool_call><function=tide>"), calls, "error call-unconstrained (unknown-name)"},
		{"free text", "", call, grammar.Text(), calls, "error call-unconstrained"},
		{"free text after the first call", "", call + call, grammar.Sequence(sound.AtLeastOne().StopAfterFirst(), grammar.Text()),
			&chat.Message{ToolCalls: append(calls.ToolCalls, calls.ToolCalls...)}, "error call-unconstrained"},
		{"prose", "", "High tide is at noon.", wrongFormat, nil, "skipped"},
		{"a marker that the message has as content", "", "Write <tool_call> first.", wrongFormat, &chat.Message{}, "skipped"},
		{"a case that is rejected", "", call, wrongFormat.AtLeastOne(), calls, "skipped"},
	} {
		t.Run(test.name, func(t *testing.T) {
			ids, err := m.Encode(test.text)
			if err != nil {
				t.Fatal(err)
			}
			f := &cases.File{ModelID: "some/model", Family: test.family, StopIDs: m.StopIDs()}
			c := cases.Case{Variant: "auto", Grammar: &grammar.Grammar{Format: test.format}, IDs: append(ids, f.StopIDs[0]), Message: test.message}
			result, got := check(t, f, c, m.Vocab(), ""), "passed"
			if result.Skipped != "" {
				got = "skipped"
			}
			for _, found := range result.Findings {
				got = string(found.Severity) + " " + found.Kind().String()
			}
			if got != test.want {
				t.Errorf("got %s, want %s: %+v", got, test.want, result)
			}
		})
	}
}

func TestVLLMFiles(t *testing.T) {
	files, err := cases.ReadAll(testenv.Data(t, "vllm-cases"))
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range files {
		t.Run(filepath.Base(f.Path), func(t *testing.T) {
			m := testmodel.Open(t, f.ModelID, model.Options{Dir: testenv.Models(t)})
			for _, c := range f.Cases {
				if m.Fidelity() == "stand-in" {
					ids, err := m.EncodeCached(c.Completion)
					if err != nil {
						t.Fatal(err)
					}
					c.IDs = append(ids, c.IDs[len(c.IDs)-1])
				}
				closer := ""
				if c.Grammar.Coverage == grammar.FinalOutputOnly {
					closer = "<|close|>think<|sep|>"
				}
				result := check(t, f, c, m.Vocab(), closer)
				switch {
				case strings.Contains(f.Path, "before-fix"):
					if !result.Failed() || !strings.Contains(result.Findings[0].Message, "never fired") {
						t.Errorf("%s: want a trigger that never fired, got %+v", c.Variant, result)
					}
				case len(result.Findings) > 0, (result.Skipped == "") != strings.Contains(c.Completion, "get_weather"):
					t.Errorf("%s: %+v", c.Variant, result)
				}
			}
		})
	}
}
