package check

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/check/internal/stop"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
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

// portAs returns a rewrite that leaves the text of the argument port to a format.
func portAs(text grammar.Format) func(grammar.Format) grammar.Format {
	return swapArguments("string", grammar.Sequence(grammar.Const(`{"port": "`), text, grammar.Const(`"}`)))
}

func TestControlTokenInsideAString(t *testing.T) {
	m := tiny(t)
	found := wantFinding(t, faulty{model: m, cases: "control/"}.run(t, "stop"), finding.Warning, "markup-in-text (special-token)")
	if *found.TokenID != tinyStart {
		t.Errorf("the finding names token %d: %s", *found.TokenID, found.Message)
	}
	masked := faulty{model: m, cases: "control/", node: portAs(grammar.Text(`"`, "<|im_start|>"))}
	wantNoFinding(t, masked.run(t, "stop"), "markup-in-text (special-token)")
}

func TestStopSetLacksTheEndOfATurn(t *testing.T) {
	found := faulty{model: tiny(t), cases: "sets/", rendered: func(_ chat.Request, r *frontend.Rendered) error {
		r.StopIDs = []int{tinyEndOfText}
		return nil
	}}.catches(t, "stop-token-missing", "stop")
	wantInMessage(t, found, "<|im_end|>")
}

func TestAStopSetThatEndsGlimmersTurnWithItsReasoning(t *testing.T) {
	m := realModel(t, "meta-models/Muse-Glimmer-30B")
	endOfMessage, _ := m.Vocab().Lookup("<|eom|>")
	found := faulty{model: m, cases: "/auto/reasoning$", rendered: func(_ chat.Request, r *frontend.Rendered) error {
		r.StopIDs = append(r.StopIDs, endOfMessage)
		return nil
	}}.catches(t, "rejected", "template")
	wantInMessage(t, found, "<|eom|>")
	wantInMessage(t, found, "that token is in the stop set")
}

func TestModelFilesDisagreeOnTheStopSet(t *testing.T) {
	m := tinyWithConfig(t, `{"model_type": "qwen3", "vocab_size": 640, "eos_token_id": 611}`)
	wantInMessage(t, wantFinding(t, faulty{model: m, cases: "sets/"}.run(t, "stop"), finding.Warning, "stop-token-missing (model)"), "config.json has [611]")
	// The committed files differ too, but each has the token that ends a turn.
	wantNoFinding(t, faulty{model: tiny(t), cases: "sets/"}.run(t, "stop"), "stop-token-missing (model)")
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
func namedCall(t *testing.T) (*session.Session, *generation.Generation) {
	t.Helper()
	m := tiny(t)
	s, err := open(t.Context(), Options{Model: m, FrontEnd: faulty{model: m}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	g, err := s.Witness.Generate(s.Corpus.Named("named/one-call"))
	if err != nil {
		t.Fatal(err)
	}
	return s, g
}

// The linked XGrammar does not have this fault, so the test builds a matcher that does.
func TestMaskAllowsAStopTokenThatIsRefused(t *testing.T) {
	wantSound(t, faulty{model: tiny(t), cases: "mask/"}.run(t, "stop"))

	s, g := namedCall(t)
	overridden, err := s.Grammars.Of(g)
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
	for cause, matcher := range map[string]staleMatcher{
		"mask-only":   {overridden.NewMatcher(), stale.NewMatcher()},
		"accept-only": {stale.NewMatcher(), overridden.NewMatcher()},
	} {
		trial := &session.Trial{Session: s}
		if err := stop.CompareMasks(trial, g, 0, matcher); err != nil {
			t.Fatal(err)
		}
		if found := wantFinding(t, []finding.Result{trial.Result}, finding.Error, cause); *found.TokenID != tinyEnd {
			t.Errorf("the finding names token %d: %s", *found.TokenID, found.Message)
		}
	}
}

// The linked XGrammar takes a stop token that completes the grammar, so the fault needs text after it.
func TestStopTokenEndsATag(t *testing.T) {
	endsIn := func(end string) func(grammar.Format) grammar.Format {
		return swapNodes("tag", func(node grammar.Format) grammar.Format {
			if node.Get("end").Text() != "" {
				return node
			}
			return node.With("end", chat.String(end))
		})
	}
	f := faulty{model: tinyAs(t, "gpt_oss"), cases: "required/reasoning", node: endsIn("<|im_end|>\n")}
	wantInMessage(t, f.catches(t, "rejected (stop-token-in-text)", "stop"), "<|im_end|>")
	wantFinding(t, f.run(t, "stop"), finding.Error, "rejected (end-of-turn)")

	f.node = endsIn("<|im_end|>")
	results := f.run(t, "stop")
	wantSound(t, results)
	wantFinding(t, results, finding.Warning, "rejected (stop-token-in-text, engine)")
}

func TestStopInsideACall(t *testing.T) {
	found := faulty{model: tiny(t), cases: "every-step/named", node: swapNodes("tag", func(node grammar.Format) grammar.Format {
		return grammar.Or(node, grammar.Const(node.Get("begin").Text()+`{"port":`))
	})}.catches(t, "stop-too-early", "stop")
	wantInMessage(t, found, `{\"port\":"`)
}

func TestDecodingStripsAMarker(t *testing.T) {
	strips := func(_ chat.Request, r *frontend.Rendered) error {
		r.SkipSpecialTokens = true
		return nil
	}
	wantSound(t, faulty{model: tiny(t), cases: "stripped/", rendered: strips}.run(t, "stop"))
	special := testmodel.Open(t, testenv.TinyModel(), model.Options{Template: `
		{%- for m in messages %}{{ m.role + ':' + (m.content or '') }}
			{%- for call in m.tool_calls %}{{ '<|im_start|>' + call.function | tojson }}{% endfor %}<|im_end|>
		{%- endfor %}{{ 'assistant:' if add_generation_prompt else '' }}`})
	wantInMessage(t, faulty{model: special, cases: "stripped/", rendered: strips}.catches(t, "marker-stripped", "stop"), "<|im_start|>")
}

// No grammar gets padding past the linked XGrammar, so the test builds a matcher whose vocabulary has placeholders for it.
func TestMaskAdmitsPadding(t *testing.T) {
	wantSound(t, faulty{model: tiny(t), cases: "padding/"}.run(t, "stop"))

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
	trial := &session.Trial{Session: s}
	if err := stop.FindUnmasked(trial, g, 0, compiled.NewMatcher(), stop.PaddingIDs(s)); err != nil {
		t.Fatal(err)
	}
	wantInMessage(t, wantFinding(t, []finding.Result{trial.Result}, finding.Error, "mask-only (padding)"), "ID 639", "620 tokens and 640 logits")
}

func TestParserFailsOnPadding(t *testing.T) {
	failing := func(err error) faulty {
		return faulty{model: tiny(t), cases: "padding/no-tools", reply: func(output frontend.Output, _ *frontend.Reply) error {
			if slices.Max(output.IDs) >= 620 {
				return err
			}
			return nil
		}}
	}
	failing(errors.New("index out of range")).catches(t, "derender-fails", "stop")
	wantSound(t, failing(frontend.ErrRefused).run(t, "stop"))
}

func TestTokenizerIsLargerThanTheModel(t *testing.T) {
	m := tinyWithConfig(t, `{"model_type": "qwen3", "vocab_size": 618}`)
	wantInMessage(t, wantFinding(t, faulty{model: m, cases: "sizes/"}.run(t, "stop"), finding.Error, "vocabulary-mismatch"), "<think>")
	wantSound(t, faulty{model: tiny(t), cases: "sizes/"}.run(t, "stop"))
}
