package grammarwalk_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/bridge/grammarwalk"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/replay"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// walker returns a walker on the tiny model, whose base spells text. With a closer, the grammar is behind a gate.
func walker(t *testing.T, format grammar.Format, closer, text string) *grammarwalk.Walker {
	m := must(model.Open(t.Context(), testenv.TinyModel(), model.Options{}))
	t.Cleanup(m.Close)
	compiler := must(replay.NewCompiler(m.Vocab(), m.StopIDs(), nil))
	t.Cleanup(compiler.Close)
	return &grammarwalk.Walker{
		Cursor: must(grammarwalk.NewCursor(must(compiler.Compile(format)).After(closer), m.Vocab(), m.StopIDs())),
		Vocab:  m.Vocab(), Encode: m.Encode, Random: rand.New(rand.NewPCG(1, 2)),
		Base: append(must(m.Encode(text)), m.StopIDs()[0]),
	}
}

func walks(w *grammarwalk.Walker, n int) (all []grammarwalk.Walk) {
	forks := must(w.Survey())
	for i := range n {
		all = append(all, must(w.Wander(forks[i%len(forks)])))
	}
	return all
}

// note has a choice inside a token, free text with an end of several tokens, and a loop.
var note = grammar.Sequence(
	grammar.Or(grammar.Const("the"), grammar.Const("thx")), grammar.Tag("[", grammar.Text(), "]end"), grammar.Regex("[0-9]+"),
)

func TestWalksFinishInsideTheLanguageAndReachEveryBranch(t *testing.T) {
	w := walker(t, note, "", "the[text]end7")
	language := regexp.MustCompile(`(?s)^th[ex]\[.*\]end[0-9]+$`)
	seen := map[string]bool{}
	for _, walk := range walks(w, 200) {
		if walk.End != grammarwalk.Finished {
			continue
		}
		text := w.Vocab.Decode(walk.IDs[:len(walk.IDs)-1])
		seen[text] = true
		if !language.MatchString(text) {
			t.Errorf("%q is outside the language", text)
		}
		if !slices.Equal(walk.IDs[:walk.From], w.Base[:walk.From]) {
			t.Errorf("%q differs from the base before its span", text)
		}
	}
	if len(seen) < 100 || !seen["thx[text]end7"] {
		t.Errorf("%d different walks finished, with the other branch: %v", len(seen), seen["thx[text]end7"])
	}
}

func TestWalksLeaveReasoningBeforeTheGateAlone(t *testing.T) {
	w := walker(t, grammar.Regex("[0-9]+"), "</think>", "why</think>7")
	finished := 0
	for _, walk := range walks(w, 20) {
		if walk.End == grammarwalk.Finished {
			finished++
			if !regexp.MustCompile(`^why</think>[0-9]+<`).MatchString(w.Vocab.Decode(walk.IDs)) {
				t.Errorf("got %q", w.Vocab.Decode(walk.IDs))
			}
		}
	}
	if finished == 0 {
		t.Error("no walk finished")
	}
}

func TestShrinkKeepsOnlyWhatFails(t *testing.T) {
	w := walker(t, note, "", "the[text]end7")
	ids := append(must(w.Encode("the[some long text with a Z in it]end123456")), w.Base[len(w.Base)-1])
	shrunk := must(w.Shrink(grammarwalk.Walk{IDs: ids, From: 0, To: len(ids) - 1, End: grammarwalk.Finished}, func(ids []int) (bool, error) {
		return strings.Contains(w.Vocab.Decode(ids), "Z"), nil
	}))
	if text := w.Vocab.Decode(shrunk.IDs); !regexp.MustCompile(`^the\[Z\]end[0-9]<`).MatchString(text) {
		t.Errorf("got %q", text)
	}
}

func TestDeadEndIsFoundAndShrunk(t *testing.T) {
	const padding = 639
	w := walker(t, grammar.Sequence(grammar.Regex("a+"), grammar.Or(grammar.Const("."), grammar.Sequence(grammar.Const("!"), grammar.Token(padding)))), "", "aaaaa.")
	all := walks(w, 30)
	i := slices.IndexFunc(all, func(walk grammarwalk.Walk) bool { return walk.End == grammarwalk.DeadEnd })
	if i < 0 {
		t.Fatal("no walk met the dead end")
	}
	if text := w.Vocab.Decode(must(w.Shrink(all[i], w.Stuck)).IDs); text != "a!" {
		t.Errorf("got %q", text)
	}
}

func TestStates(t *testing.T) {
	w := walker(t, grammar.Sequence(grammar.Tag("[", grammar.Text(), "]"), grammar.Text()), "", "[]")
	for text, want := range map[string]grammarwalk.State{"": grammarwalk.Markup, "[a": grammarwalk.Text, "[a]b": grammarwalk.Content, "x": grammarwalk.Markup} {
		if got := must(w.Cursor.State(must(w.Encode(text)))); got != want {
			t.Errorf("after %q: got state %d, want %d", text, got, want)
		}
	}
}

func TestAFalseEndIsAWalkOnlyWhereTheGrammarLosesItsPlace(t *testing.T) {
	leaky := grammar.EBNF(`root ::= "[" ([^<] | "<" [^/] | "</" [^>])* "</>" [0-9]`)
	sound := grammar.Sequence(grammar.Tag("[", grammar.Text(), "</>"), grammar.Regex("[0-9]"))
	for format, want := range map[*grammar.Format][]string{&leaky: {"[text<</></>7"}, &sound: nil} {
		w := walker(t, *format, "", "[text</>7")
		must(w.Survey())
		var got []string
		for _, walk := range must(w.FalseEnds()) {
			got = append(got, w.Vocab.Decode(walk.IDs[:len(walk.IDs)-1]))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
