package replay

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/vocab"
)

// Byte b has the ID 2b, so that packing renumbers every token.
const (
	callID = 600 + iota
	thinkID
	stopID
	wordID
	blankID
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func testVocab(size int) *vocab.Vocab {
	tokens := []vocab.Token{
		{ID: callID, Text: "<call>", Added: true},
		{ID: thinkID, Text: "</think>", Added: true},
		{ID: stopID, Text: "<end>", Special: true},
		{ID: wordID, Text: "tiger"},
	}
	for b := range 256 {
		tokens = append(tokens, vocab.Token{ID: 2 * b, Text: string([]byte{byte(b)})})
	}
	return must(vocab.New(size, tokens))
}

// spell joins IDs and text, which it spells in bytes.
func spell(parts ...any) (ids []int) {
	for _, part := range parts {
		if text, ok := part.(string); ok {
			for _, b := range []byte(text) {
				ids = append(ids, 2*int(b))
			}
		} else {
			ids = append(ids, part.(int))
		}
	}
	return ids
}

var callFormat = grammar.Sequence(grammar.Const("<call>\n"), grammar.Or(grammar.Const("tide"), grammar.Const("wind")))

// everywhere runs a test in this process and in a worker, with direct and packed IDs.
func everywhere(t *testing.T, test func(t *testing.T, c *Compiler)) {
	w := NewWorker(t.Context(), Limits{})
	defer w.Close()
	for place, w := range map[string]*Worker{"local": nil, "worker": w} {
		for numbering, size := range map[string]int{"direct": 700, "packed": 5000} {
			t.Run(place+"/"+numbering, func(t *testing.T) {
				c := must(NewCompiler(testVocab(size), []int{stopID}, w))
				defer c.Close()
				if packed := c.packed != c.direct; packed != (numbering == "packed") {
					t.Fatalf("packed = %v", packed)
				}
				test(t, c)
			})
		}
	}
}

func TestWalkAndExplain(t *testing.T) {
	tests := []struct {
		ids     []int
		want    Verdict
		message string
	}{
		{spell(callID, "\nwind", stopID), Verdict{Accepted, 7}, ""},
		{spell("<call>\ntide", stopID), Verdict{Accepted, 12}, ""},
		{spell("x"), Verdict{Rejected, 0}, `the grammar rejects token 0, "x" (ID 240), at the start; it allows "<call>\n"`},
		{spell(callID, "\nx"), Verdict{Rejected, 2}, `after "<call>\n"; it allows "tide" or "wind"`},
		{spell(callID, "\n", wordID), Verdict{Rejected, 2}, `it allows "ti" and then "de"`},
		{spell(callID, "\nti", stopID), Verdict{Rejected, 4}, `it allows "de"`},
		{spell(callID, "\ntide!"), Verdict{Rejected, 6}, `it allows a stop token`},
		{spell(callID, blankID), Verdict{Rejected, 1}, `no token with that ID`},
		{spell(callID, 1<<32+20), Verdict{Rejected, 1}, `no token with that ID`},
		{spell(callID, -5), Verdict{Rejected, 1}, `no token with that ID`},
		{spell(callID, "\ntide"), Verdict{Unterminated, 6}, `the last token 5, "e" (ID 202), after "<call>\ntid", does not terminate`},
		{spell(callID, "\ntide", stopID, "x"), Verdict{AfterStop, 7}, `follows the stop token`},
		{nil, Verdict{Unterminated, 0}, `empty`},
	}
	everywhere(t, func(t *testing.T, c *Compiler) {
		g := must(c.Compile(callFormat))
		var all [][]int
		var want []Verdict
		for _, test := range tests {
			if got := must(g.Walk(test.ids)); got != test.want {
				t.Errorf("Walk(%v) = %v, want %v", test.ids, got, test.want)
			}
			f, err := g.Explain(test.ids, test.want)
			if (err != nil) != (test.message == "") || !strings.Contains(f.Message, test.message) {
				t.Errorf("Explain(%v) = %q, %v; want %q", test.ids, f.Message, err, test.message)
			}
		}
		for range 400 { // more than one batch
			for _, test := range tests {
				all = append(all, test.ids)
				want = append(want, test.want)
			}
		}
		if diff := cmp.Diff(want, must(g.WalkAll(all))); diff != "" {
			t.Error(diff)
		}
		if diff := cmp.Diff(want, must(g.NewMatcher().TryAll(all))); diff != "" {
			t.Errorf("without masks: %s", diff)
		}
		if diff := cmp.Diff(want, must(g.NewMatcher().WalkAll(all))); diff != "" {
			t.Errorf("from a matcher: %s", diff)
		}
	})
}

func TestBadStopSetsAreRefused(t *testing.T) {
	everywhere(t, func(t *testing.T, c *Compiler) {
		for _, stops := range [][]int{nil, {-1}, {1 << 20}} {
			if _, err := NewCompiler(c.Vocab(), stops, nil); err == nil {
				t.Errorf("took the stop set %v", stops)
			}
		}
	})
}

func TestGrammarsThatNameTokens(t *testing.T) {
	everywhere(t, func(t *testing.T, c *Compiler) {
		for _, f := range []grammar.Format{
			grammar.Sequence(grammar.Token(callID), grammar.Const("a"), grammar.Token(thinkID)),
			grammar.TokenTag(callID, grammar.Const("a"), thinkID),
			grammar.EBNF(`root ::= Token(600) "a" Token(601)`),
		} {
			g := must(c.Compile(f))
			if got := must(g.Walk(spell(callID, "a", thinkID, stopID))); got.Outcome != Accepted {
				t.Errorf("%s: %v", f.Type(), got)
			}
			ids := spell("<call>")
			if got := must(g.Explain(ids, must(g.Walk(ids)))).Expected; got != `token 600 "<call>"` {
				t.Errorf("%s: expected = %s", f.Type(), got)
			}
		}
	})
}

func TestGate(t *testing.T) {
	everywhere(t, func(t *testing.T, c *Compiler) {
		g := must(c.Compile(grammar.Const("ok")))
		for _, test := range []struct {
			closer string
			ids    []int
			want   Verdict
		}{
			{"</think>", spell("hm", thinkID, "ok", stopID), Verdict{Accepted, 6}},
			{"</think>", spell("hm", thinkID, "no"), Verdict{Rejected, 3}},
			{"</think>", spell("hm", thinkID), Verdict{Unterminated, 3}},
			{"</think>", spell("</think>ok", stopID), Verdict{Unconstrained, 11}},
			{"</think>", spell(stopID, thinkID, "ok", stopID), Verdict{Unconstrained, 5}},
			{"<call>go", spell("<", callID, "gook", stopID), Verdict{Accepted, 7}},
			{"", spell("ok", stopID), Verdict{Accepted, 3}},
		} {
			gated := g.After(test.closer)
			got := must(gated.Walk(test.ids))
			if got != test.want {
				t.Errorf("after %q, Walk(%v) = %v, want %v", test.closer, test.ids, got, test.want)
			}
			if got.Outcome == Rejected && must(gated.Explain(test.ids, got)).Expected != `"ok"` {
				t.Errorf("explained as %+v", must(gated.Explain(test.ids, got)))
			}
		}
	})
}

func TestMatcher(t *testing.T) {
	everywhere(t, func(t *testing.T, c *Compiler) {
		m := must(c.Compile(callFormat)).NewMatcher()
		mask := must(m.Mask())
		want := spell("<", callID)
		if got := slices.Collect(mask.All()); !slices.Equal(got, want) || mask.Count() != 2 || mask.Nth(1) != callID || mask.Nth(2) != -1 {
			t.Errorf("mask = %v, want %v", got, want)
		}
		if n := must(m.Feed(spell(callID, "\nx"))); n != 2 {
			t.Errorf("fed %d tokens, want 2", n)
		}
		if got := must(m.Try(spell("txw"))); !slices.Equal(got, []bool{true, false, true}) {
			t.Errorf("Try = %v", got)
		}
		must(m.Feed(spell("tide")))
		if !must(m.Accept(stopID)) || !m.Terminated() || must(m.Mask()).Count() != 0 {
			t.Error("the stop token did not terminate the matcher")
		}
		if m.Rollback(8) == nil || m.Rollback(7) != nil || m.Terminated() || !must(m.Mask()).Has(callID) {
			t.Error("Rollback does not lead back to the start, and no further")
		}
		m.Close()
		if _, err := m.Mask(); err == nil {
			t.Error("a closed matcher gave a mask")
		}
	})
}

func TestAllowedPhrases(t *testing.T) {
	c := must(NewCompiler(testVocab(700), []int{stopID}, nil))
	defer c.Close()
	object := grammar.Schema(must(chat.Parse([]byte(`{"type":"object","properties":{"a":{"type":"string"}},"required":["a"]}`))), "json")
	for _, test := range []struct {
		format       grammar.Format
		before, want string
	}{
		{grammar.Text(), "", "any text or a stop token"},
		{grammar.Regex("[0-9a-fx]+"), "", "one of [0-9a-fx]"},
		{object, "{", `"\"a\"" or whitespace`},
		{object, `{"a":"`, `any text but [\x00-\x1f]`},
		{grammar.Const(strings.Repeat("a", 100)), "", `"` + strings.Repeat("a", 48) + `"`},
	} {
		m := must(c.Compile(test.format)).NewMatcher()
		must(m.Feed(spell(test.before)))
		if got := must(m.Allowed("")).String(); got != test.want {
			t.Errorf("%s after %q allows %s, want %s", test.format.Type(), test.before, got, test.want)
		}
	}
}

func TestCompileFailureAndClose(t *testing.T) {
	everywhere(t, func(t *testing.T, c *Compiler) {
		_, err := c.Compile(grammar.Regex("("))
		if f, ok := errors.AsType[*Failure](err); !ok || f.Finding().Cause != "does-not-compile" || f.Finding().Timing {
			t.Errorf("got %v, want a failure to compile", err)
		}
		g, cpu, err := c.CompileEagerly(callFormat)
		if err != nil || cpu <= 0 || must(g.Time(spell("<call>"))) <= 0 {
			t.Errorf("eager compile took %v: %v", cpu, err)
		}
		c.Close()
		_, walkErr := g.Walk(nil)
		_, compileErr := c.Compile(callFormat)
		for _, err := range []error{walkErr, compileErr} {
			if _, blamed := errors.AsType[*Failure](err); err == nil || blamed {
				t.Errorf("after Close: %v", err)
			}
		}
	})
}
