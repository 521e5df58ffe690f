package family_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/replay"
)

// standIns gives, for the models whose tokenizer we lack, a folder with the same markers, the family, and the end of a prompt.
var standIns = map[string]struct{ folder, family, prompt string }{
	"GLM-4.5":                 {"GLM-4.5", "glm4_moe", "<|assistant|>"},
	"MiniMax-M3":              {"MiniMax-M3", "minimax_m3", "]~b]ai\n"},
	"Mistral-Large-4-1T-A52B": {"Ministral-3-Reasoning", "mistral", "[/INST]"},
	"Seed-OSS-36B-Instruct":   {"Seed-OSS", "seed_oss", "<seed:bos>assistant\n"},
	"Step-5-Preview":          {"Step-3.5-Flash", "step5", "<think>\n"},
}

func TestEveryFileOfVLLMsReleaseReplaysAndHasOurGrammars(t *testing.T) {
	files, err := cases.ReadAll(testenv.Data(t, "vllm-0.35.0-cases"))
	if err != nil || len(files) != 17 {
		t.Fatalf("%d files: %v", len(files), err)
	}
	for _, file := range files {
		t.Run(file.Model(), func(t *testing.T) {
			suite, prompt := openForReplay(t, file)
			for _, stored := range file.Cases {
				c, _, err := suite.Prepare(stored)
				if err != nil {
					t.Fatal(err)
				}
				results, err := suite.Replay(c)
				if err != nil || len(results) == 0 {
					t.Fatalf("%d results: %v", len(results), err)
				}
				for _, r := range results {
					// vLLM's grammar for Seed-OSS starts right after </seed:think>, and so refuses the newline that the template writes there.
					if file.Model() == "Seed-OSS-36B-Instruct" && r.Check == "replay" {
						if len(r.Findings) != 1 || suite.File().Vocab.Text(c.IDs[*r.Findings[0].TokenIndex]) != "\n" {
							t.Errorf("%s: want the newline refused, got %+v", r.Case, r.Findings)
						}
					} else if r.Failed() || r.Check == "replay" && r.Skipped != "" {
						t.Errorf("%s: %+v", r.Case, r)
					}
				}
				compareGrammars(t, suite, c, prompt)
			}
		})
	}
}

// openForReplay returns a file's suite, and the end of a prompt that turns thinking on.
func openForReplay(t *testing.T, file *cases.File) (*replay.Suite, []int) {
	options, prompt := replay.Options{Retokenize: true, Models: testenv.Models(t)}, ""
	if standIn, ok := standIns[file.Model()]; ok {
		options.Models, prompt = t.TempDir(), standIn.prompt
		options.Family, _ = family.Lookup(standIn.family)
		if err := os.CopyFS(filepath.Join(options.Models, file.ModelID), os.DirFS(filepath.Join(testenv.MoreModels(t), standIn.folder))); err != nil {
			t.Fatal(err)
		}
	} else {
		b := newBench(t, file.Model())
		prompt = b.file.Vocab.Decode(b.setup.PromptIDs)
		options.Family, _ = family.Lookup(b.file.Family)
	}
	suite, err := replay.Open(t.Context(), file, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(suite.Close)
	ids, err := suite.Model().EncodeCached(prompt)
	if err != nil {
		t.Fatal(err)
	}
	return suite, ids
}

func compareGrammars(t *testing.T, suite *replay.Suite, theirs cases.Case, prompt []int) {
	setup := suite.File().Setup(theirs)
	setup.Request, _ = vLLMFixture(t, theirs.Variant)
	setup.PromptIDs, setup.AnyTool = prompt, false
	p, err := suite.Family().Start(setup)
	if err != nil {
		t.Fatal(err)
	}
	g, err := p.Grammar()
	if err != nil {
		t.Fatal(err)
	}
	name := suite.File().Name(theirs)
	if verdict := walk(t, suite.Compiler(), g.Format, theirs.IDs); verdict.Outcome != replay.Accepted {
		t.Errorf("%s: our grammar refuses vLLM's generation: %+v", name, verdict)
	}
	// The differences that docs/families.md lists.
	ours := g.Format
	if _, noBuilder := standIns[suite.File().Model()]; noBuilder && suite.Family().Name != "step5" {
		ours = ours.Rewrite(func(node grammar.Format) grammar.Format {
			if options := node.Children(); node.Type() == "or" && options[len(options)-1].Type() == "json_schema" {
				return options[len(options)-1] // "Calls beside a response format"
			}
			return node
		})
	}
	if theirs.Grammar.Coverage == grammar.FinalOutputOnly {
		ours = ours.Children()[1] // "Reasoning"
	}
	if !ours.Equal(theirs.Grammar.Format) {
		t.Errorf("%s (-vLLM +ours):\n%s", name, cmp.Diff(theirs.Grammar.Format.Outline(), ours.Outline()))
	}
}
