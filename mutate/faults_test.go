package mutate_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/mutate"
	"github.com/tokenzero/tokenzero/replay"
)

func read(t *testing.T, model string) *cases.File {
	t.Helper()
	f, err := cases.Read(filepath.Join(shippedDir, model+".json"))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func run(t *testing.T, f *cases.File, o replay.Options, variants ...string) []mutate.Controls {
	t.Helper()
	all, err := mutate.File(t.Context(), f, o, variants...)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// failures returns the check and cause of each error, once.
func failures(all []mutate.Controls) (causes []string) {
	for _, r := range results(all) {
		for _, f := range r.Findings {
			if cause := f.Check + " " + f.Cause; f.Severity == finding.Error && !slices.Contains(causes, cause) {
				causes = append(causes, cause)
			}
		}
	}
	return causes
}

func wantFailure(t *testing.T, all []mutate.Controls, cause string) {
	t.Helper()
	if got := failures(all); !slices.Contains(got, cause) {
		t.Errorf("want %q, got %q", cause, got)
	}
}

// faulty runs the controls of one shipped case, whose sound grammar passes, with a fault in each of its nodes.
func faulty(t *testing.T, model, variant string, fault func(grammar.Format) grammar.Format) []mutate.Controls {
	t.Helper()
	f := read(t, model)
	if failed := failures(run(t, f, replay.Options{}, variant)); len(failed) > 0 {
		t.Fatalf("the sound grammar fails: %v", failed)
	}
	c, _ := f.Case(variant)
	c.Grammar.Format = c.Grammar.Format.Rewrite(fault)
	return run(t, f, replay.Options{}, variant)
}

func triggers(texts ...string) chat.Value { return chat.ArrayOf(texts, chat.String) }

// qwenCoderTag puts Qwen3-Coder's newlines into MiMo's grammar.
func qwenCoderTag(f grammar.Format) grammar.Format {
	if name, ok := strings.CutPrefix(f.Get("begin").Text(), "<tool_call>"); ok {
		return grammar.Tag("<tool_call>\n"+name+"\n", f.Children()[0], "\n</function>\n</tool_call>")
	} else if f.Type() == "triggered_tags" {
		return f.With("triggers", triggers("<tool_call>\n<function=")).With("excludes", triggers())
	}
	return f
}

func TestGrammarForAnotherFormatIsCaught(t *testing.T) {
	auto := faulty(t, "MiMo-V2.6-Flash-RL", "auto", qwenCoderTag)
	for _, cause := range []string{"engaged trigger-never-fired", "unknown-tool survived", "wrong-type survived", "missing-key survived"} {
		wantFailure(t, auto, cause)
	}
	required := faulty(t, "MiMo-V2.6-Flash-RL", "required", qwenCoderTag)
	wantFailure(t, required, "replay rejected")
	if len(required[0].Mutants) > 0 {
		t.Error("a case that is rejected has mutants, which would all count as killed")
	}
}

func TestTriggerThatHoldsTheToolNameIsCaught(t *testing.T) {
	all := faulty(t, "GLM-4.7-Flash", "auto", func(f grammar.Format) grammar.Format {
		if f.Type() == "triggered_tags" {
			return f.With("triggers", triggers("<tool_call>tide", "<tool_call>stow")).With("excludes", triggers())
		}
		return f
	})
	wantFailure(t, all, "unknown-tool survived")
	wantFailure(t, all, "engaged call-unconstrained")
}

func TestEachOperatorCatchesItsFault(t *testing.T) {
	field := func(name string, value chat.Value) func(grammar.Format) grammar.Format {
		return func(f grammar.Format) grammar.Format {
			if f.Get(name).IsZero() {
				return f
			}
			return f.With(name, value)
		}
	}
	schema := func(change func(chat.Value) chat.Value) func(grammar.Format) grammar.Format {
		return func(f grammar.Format) grammar.Format { return field("json_schema", change(f.Get("json_schema")))(f) }
	}
	optional := schema(func(s chat.Value) chat.Value {
		return s.Without("required").With("additionalProperties", chat.Bool(true))
	})
	untyped := schema(func(s chat.Value) chat.Value {
		return s.With("properties", s.Get("properties").With("port", chat.Bool(true)))
	})
	call := func(change func(grammar.Format) grammar.Format) func(grammar.Format) grammar.Format {
		return func(f grammar.Format) grammar.Format {
			if strings.HasPrefix(f.Get("begin").Text(), "<tool_call>") {
				return change(f)
			}
			return f
		}
	}
	ends := func(ends ...string) func(grammar.Format) grammar.Format { return call(field("end", triggers(ends...))) }
	repeated := call(func(f grammar.Format) grammar.Format { return grammar.Separated("\n", f).AtLeastOne() })
	for _, test := range []struct {
		variant, want string
		fault         func(grammar.Format) grammar.Format
	}{
		{"named", "wrong-type survived", untyped},
		{"named", "missing-key survived", optional},
		{"named", "undeclared-key survived", optional},
		{"none_schema", "missing-key survived", optional},
		{"required", "no-call survived", field("at_least_one", chat.Bool(false))},
		{"required_one_call", "second-call survived", field("stop_after_first", chat.Bool(false))},
		{"named", "second-call wrong-place", repeated},
		{"named", "unclosed-call survived", ends("}\n</tool_call>", "}\n")},
		{"named", "stop-in-call survived", ends("}\n</tool_call>", "}\n")},
		{"named", "marker-deleted survived", ends("}\n</tool_call>", "\n</tool_call>")},
		{"named", "marker-doubled survived", ends("}\n</tool_call>", "}}\n</tool_call>")},
	} {
		t.Run(test.want, func(t *testing.T) { wantFailure(t, faulty(t, "Qwen3-0.6B", test.variant, test.fault), test.want) })
	}
}

// stranger makes a file one of an unknown family that, like vLLM's, holds neither requests nor messages.
func stranger(f *cases.File) *cases.File {
	f.ModelID, f.Family = "some/model", ""
	for i := range f.Cases {
		c := &f.Cases[i]
		c.Request, c.Message, c.PromptTail = nil, nil, nil
	}
	return f
}

func TestFreeTextFails(t *testing.T) {
	anyText := func(f *cases.File) *cases.File {
		for _, c := range f.Cases {
			*c.Grammar = grammar.Grammar{Format: grammar.Text(), Coverage: grammar.FromTokenZero}
		}
		return f
	}
	for _, f := range shippedRuns(t) {
		t.Run(f.Model(), func(t *testing.T) {
			wantFailure(t, run(t, anyText(read(t, f.Model())), replay.Options{}, "auto"), "unknown-tool survived")
			wantFailure(t, run(t, anyText(stranger(read(t, f.Model()))), replay.Options{}, "required"), "no-call survived")
		})
	}
}

func TestUnknownFamilies(t *testing.T) {
	for _, f := range shippedRuns(t) {
		t.Run(f.Model(), func(t *testing.T) {
			all := run(t, stranger(read(t, f.Model())), replay.Options{}, "auto", "named", "auto_one_strict_tool", "none_schema")
			if failed := failures(all); len(failed) > 0 {
				t.Errorf("false alarms: %v", failed)
			}
			for _, operator := range []string{"unknown-tool", "missing-key", "undeclared-key", "marker-deleted", "stop-in-call", "second-call", "no-call"} {
				killed := func(m mutate.Mutant) bool { return m.Operator == operator && m.Fate == mutate.Killed }
				if !slices.ContainsFunc(all[1].Mutants, killed) {
					t.Errorf("%s killed nothing in %s", operator, all[1].Variant)
				}
			}
			if !slices.ContainsFunc(all[0].Results, func(r finding.Result) bool { return strings.Contains(r.Skipped, "holds no request") }) {
				t.Error("nothing was skipped for want of a request")
			}
		})
	}
}

func TestCallThatBecomesFreeTextIsEquivalent(t *testing.T) {
	for variant, want := range map[string]mutate.Fate{"auto": mutate.Equivalent, "named": mutate.Killed} {
		controls := run(t, read(t, "Qwen3-0.6B"), replay.Options{}, variant)[0]
		m := controls.Mutants[slices.IndexFunc(controls.Mutants, func(m mutate.Mutant) bool { return m.Operator == "marker-deleted" })]
		reported := slices.ContainsFunc(controls.Results, func(r finding.Result) bool { return strings.HasSuffix(r.Case, m.Name) })
		if !strings.HasPrefix(m.Name, `"<tool_call>"`) || m.Fate != want || reported != (want == mutate.Killed) {
			t.Errorf("%s: %s is %s, and reported: %t", variant, m.Name, m.Fate, reported)
		}
	}
}

// The walk that branches off a shared prefix must agree with a plain replay of each mutant as it is written out.
func TestWrittenMutantsFailReplayWhereTheyDied(t *testing.T) {
	for _, model := range []string{"Qwen3-0.6B", "Kimi-K3"} {
		for _, controls := range run(t, read(t, model), replay.Options{}, "named", "auto_final_output_only") {
			f, err := cases.Decode(controls.File().Encode())
			if err != nil {
				t.Fatal(err)
			}
			replayed, err := replay.File(t.Context(), f, replay.Options{})
			if err != nil {
				t.Fatal(err)
			}
			var got, want []int
			for _, r := range replayed {
				if r.Failed() {
					got = append(got, *r.Findings[0].TokenIndex)
				}
			}
			for _, m := range controls.Mutants {
				if m.Fate == mutate.Killed {
					want = append(want, min(m.Verdict.Index, m.Last))
				}
			}
			if len(want) < 40 || !slices.Equal(got, want) {
				t.Errorf("%s/%s: replay fails at\n%v, and the mutants died at\n%v", model, controls.Variant, got, want)
			}
		}
	}
}
