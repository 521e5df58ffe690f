package stop_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/checks/stop"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/replay"
	"github.com/tokenzero/tokenzero/vocab"
)

// Tokens of the tiny model, whose IDs from 620 to 639 are padding.
const (
	tinyEndOfText = 611
	tinyStart     = 612
	tinyEnd       = 613
)

// tinyWithConfig returns the committed model with another config.json.
func tinyWithConfig(t *testing.T, config string) *model.Model {
	t.Helper()
	folder := t.TempDir()
	if err := errors.Join(os.CopyFS(folder, os.DirFS(testenv.TinyModel())), os.WriteFile(filepath.Join(folder, "config.json"), []byte(config), 0o600)); err != nil {
		t.Fatal(err)
	}
	return testmodel.Open(t, folder, model.Options{})
}

func TestControlTokenInsideAString(t *testing.T) {
	m := rig.Tiny(t)
	found := rig.WantFinding(t, rig.FrontEnd{Model: m, Cases: "control/"}.Run(t, "stop"), finding.Warning, "markup-in-text (special-token)")
	if *found.TokenID != tinyStart {
		t.Errorf("the finding names token %d: %s", *found.TokenID, found.Message)
	}
	masked := rig.FrontEnd{Model: m, Cases: "control/", Node: rig.PortAs(grammar.Text(`"`, "<|im_start|>"))}
	rig.WantNoFinding(t, masked.Run(t, "stop"), "markup-in-text (special-token)")
}

func TestStopSetLacksTheEndOfATurn(t *testing.T) {
	found := rig.FrontEnd{Model: rig.Tiny(t), Cases: "sets/", Rendered: func(_ chat.Request, r *frontend.Rendered) error {
		r.StopIDs = []int{tinyEndOfText}
		return nil
	}}.Catches(t, "stop-token-missing", "stop")
	rig.WantText(t, found.Message, "<|im_end|>")
}

func TestAStopSetThatEndsGlimmersTurnWithItsReasoning(t *testing.T) {
	m := testmodel.Real(t, "meta-models/Muse-Glimmer-30B")
	endOfMessage, _ := m.Vocab().Lookup("<|eom|>")
	found := rig.FrontEnd{Model: m, Cases: "/auto/reasoning$", Rendered: func(_ chat.Request, r *frontend.Rendered) error {
		r.StopIDs = append(r.StopIDs, endOfMessage)
		return nil
	}}.Catches(t, "rejected", "template")
	rig.WantText(t, found.Message, "<|eom|>")
	rig.WantText(t, found.Message, "that token is in the stop set")
}

func TestModelFilesDisagreeOnTheStopSet(t *testing.T) {
	m := tinyWithConfig(t, `{"model_type": "qwen3", "vocab_size": 640, "eos_token_id": 611}`)
	rig.WantText(t, rig.WantFinding(t, rig.FrontEnd{Model: m, Cases: "sets/"}.Run(t, "stop"), finding.Warning, "stop-token-missing (model)").Message, "config.json has [611]")
	// The committed files differ too, but each has the token that ends a turn.
	rig.WantNoFinding(t, rig.FrontEnd{Model: rig.Tiny(t), Cases: "sets/"}.Run(t, "stop"), "stop-token-missing (model)")
}

// staleMatcher masks by one stop set and accepts by another, as XGrammar once did with an overriding stop set.
type staleMatcher struct {
	*replay.Matcher
	masks *replay.Matcher
}

func (m staleMatcher) Mask() (replay.Mask, error) { return m.masks.Mask() }

func (m staleMatcher) Accept(id int) (bool, error) {
	if _, err := m.masks.Accept(id); err != nil {
		return false, err
	}
	return m.Matcher.Accept(id)
}

// namedCall returns a session with a sound front end, and a call in it.
func namedCall(t *testing.T) (*pass.Pass, *generation.Generation) {
	t.Helper()
	s := rig.Pass(t, rig.Tiny(t))
	g, err := s.Writer.Write(s.Corpus.Basic(corpus.Named, corpus.Calls))
	if err != nil {
		t.Fatal(err)
	}
	return s, g
}

// The linked XGrammar does not have this fault, so the test builds a matcher that does.
func TestMaskAllowsAStopTokenThatIsRefused(t *testing.T) {
	rig.WantSound(t, rig.FrontEnd{Model: rig.Tiny(t), Cases: "mask/"}.Run(t, "stop"))

	s, g := namedCall(t)
	overridden, err := s.XGrammar.Of(g)
	if err != nil {
		t.Fatal(err)
	}
	compiler, err := replay.NewCompiler(s.Vocab, []int{tinyEndOfText}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer compiler.Close()
	stale, err := compiler.Compile(g.Rendered.Grammar.Format)
	if err != nil {
		t.Fatal(err)
	}
	for want, matcher := range map[string]staleMatcher{
		"mask-only":   {overridden.NewMatcher(), stale.NewMatcher()},
		"accept-only": {stale.NewMatcher(), overridden.NewMatcher()},
	} {
		trial := &pass.Trial{Pass: s}
		if err := stop.CompareMasks(trial, g, 0, matcher); err != nil {
			t.Fatal(err)
		}
		cause.Fired(trial.Result.Findings...) // no run can show it
		if found := rig.WantFinding(t, []finding.Result{trial.Result}, finding.Error, want); *found.TokenID != tinyEnd {
			t.Errorf("the finding names token %d: %s", *found.TokenID, found.Message)
		}
	}
}

// The linked XGrammar takes a stop token that completes the grammar, so the fault needs text after it.
func TestStopTokenEndsATag(t *testing.T) {
	endsIn := func(end string) func(grammar.Format) grammar.Format {
		return rig.SwapNodes("tag", func(node grammar.Format) grammar.Format {
			if node.Get("end").Text() != "" {
				return node
			}
			return node.With("end", chat.String(end))
		})
	}
	f := rig.FrontEnd{Model: rig.TinyAs(t, "gpt_oss"), Cases: "required/reasoning", Node: endsIn("<|im_end|>\n")}
	rig.WantText(t, f.Catches(t, "rejected (stop-token-in-text)", "stop").Message, "<|im_end|>")
	rig.WantFinding(t, f.Run(t, "stop"), finding.Error, "rejected (end-of-turn)")

	f.Node = endsIn("<|im_end|>")
	results := f.Run(t, "stop")
	rig.WantSound(t, results)
	rig.WantFinding(t, results, finding.Warning, "rejected (stop-token-in-text, engine)")
}

func TestStopInsideACall(t *testing.T) {
	found := rig.FrontEnd{Model: rig.Tiny(t), Cases: "every-step/named", Node: rig.SwapNodes("tag", func(node grammar.Format) grammar.Format {
		return grammar.Or(node, grammar.Const(node.Get("begin").Text()+`{"port":`))
	})}.Catches(t, "stop-too-early", "stop")
	rig.WantText(t, found.Message, `{\"port\":"`)
}

func TestDecodingStripsAMarker(t *testing.T) {
	strips := func(_ chat.Request, r *frontend.Rendered) error {
		r.SkipSpecialTokens = true
		return nil
	}
	rig.WantSound(t, rig.FrontEnd{Model: rig.Tiny(t), Cases: "stripped/", Rendered: strips}.Run(t, "stop"))
	special := testmodel.Open(t, testenv.TinyModel(), model.Options{Template: `
		{%- for m in messages %}{{ m.role + ':' + (m.content or '') }}
			{%- for call in m.tool_calls %}{{ '<|im_start|>' + call.function | tojson }}{% endfor %}<|im_end|>
		{%- endfor %}{{ 'assistant:' if add_generation_prompt else '' }}`})
	rig.WantText(t, rig.FrontEnd{Model: special, Cases: "stripped/", Rendered: strips}.Catches(t, "marker-stripped", "stop").Message, "<|im_start|>")
}

// No grammar gets padding past the linked XGrammar, so the test builds a matcher whose vocabulary has placeholders for it.
func TestMaskAdmitsPadding(t *testing.T) {
	rig.WantSound(t, rig.FrontEnd{Model: rig.Tiny(t), Cases: "padding/"}.Run(t, "stop"))

	s, g := namedCall(t)
	tokens := slices.Collect(s.Vocab.All())
	for id := len(tokens); id < s.Vocab.Size(); id++ {
		tokens = append(tokens, vocab.Token{ID: id, Text: fmt.Sprintf("[PAD%d]", id)})
	}
	padded, err := vocab.New(len(tokens), tokens)
	if err != nil {
		t.Fatal(err)
	}
	compiler, err := replay.NewCompiler(padded, s.StopIDs, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer compiler.Close()
	compiled, err := compiler.Compile(g.Rendered.Grammar.Format)
	if err != nil {
		t.Fatal(err)
	}
	trial := &pass.Trial{Pass: s}
	if err := stop.FindUnmasked(trial, g, 0, compiled.NewMatcher(), stop.PaddingIDs(s)); err != nil {
		t.Fatal(err)
	}
	rig.WantText(t, rig.WantFinding(t, []finding.Result{trial.Result}, finding.Error, "mask-only (padding)").Message, "ID 639", "620 tokens and 640 logits")
}

func TestParserFailsOnPadding(t *testing.T) {
	failing := func(err error) rig.FrontEnd {
		return rig.FrontEnd{Model: rig.Tiny(t), Cases: "padding/no-tools", Reply: func(output frontend.Output, _ *frontend.Reply) error {
			if slices.Max(output.IDs) >= 620 {
				return err
			}
			return nil
		}}
	}
	failing(errors.New("index out of range")).Catches(t, "derender-fails", "stop")
	rig.WantSound(t, failing(frontend.ErrRefused).Run(t, "stop"))
}

func TestTokenizerIsLargerThanTheModel(t *testing.T) {
	m := tinyWithConfig(t, `{"model_type": "qwen3", "vocab_size": 618}`)
	rig.WantText(t, rig.WantFinding(t, rig.FrontEnd{Model: m, Cases: "sizes/"}.Run(t, "stop"), finding.Error, "vocabulary-mismatch").Message, "<think>")
	rig.WantSound(t, rig.FrontEnd{Model: rig.Tiny(t), Cases: "sizes/"}.Run(t, "stop"))
}
