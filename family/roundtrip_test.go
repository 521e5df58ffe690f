package family_test

import (
	"errors"
	"path"
	"slices"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/dev/shipped"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/replay"
)

func TestRoundTrip(t *testing.T) {
	t.Run("tiny-model", func(t *testing.T) { roundTrips(t, testmodel.Tiny(t)) })
	for _, f := range family.All() {
		for _, name := range f.Models {
			if !testenv.InGrid(name) { // the shipped cases hold each model's turns too
				continue
			}
			t.Run(path.Base(name), func(t *testing.T) {
				t.Parallel()
				m := testmodel.Real(t, name)
				if m.Family() != f {
					t.Fatalf("the family is inferred as %v, want %s", m.Family(), f.Name)
				}
				roundTrips(t, m)
			})
		}
	}
}

func roundTrips(t *testing.T, m *model.Model) {
	compiler, err := replay.NewCompiler(m.Vocab(), m.StopIDs(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer compiler.Close()
	constrained := shipped.WithGrammar(m.Family())
	for i, x := range slices.Concat(constrained, shipped.WithoutGrammar(m.Family())) {
		t.Run(x.Variant, func(t *testing.T) {
			completion, err := m.Completion(x.Request, x.Message)
			if err != nil {
				t.Fatal(err)
			}
			p, err := m.Start(family.Setup{Request: x.Request, PromptIDs: completion.PromptIDs, StrictLevel: x.StrictLevel})
			if err != nil {
				t.Fatal(err)
			}
			if g, err := p.Grammar(); i < len(constrained) && err == nil {
				if verdict := walk(t, compiler, g.Format, completion.IDs); verdict.Outcome != replay.Accepted {
					t.Errorf("%q: %+v", completion.Text, verdict)
				}
			} else if i < len(constrained) || !errors.Is(err, family.ErrNoGrammar) {
				t.Errorf("building the grammar: %v", err)
			}

			reader := p.NewParser()
			for _, id := range completion.IDs {
				reader.Feed(id)
			}
			reader.Finish("")
			parsed := reader.Message()
			sameCall := func(a, b chat.ToolCall) bool {
				left, right := chat.MustParse(a.Arguments), chat.MustParse(b.Arguments)
				return a.Name == b.Name && (left.String() == right.String() || m.Family().Limits.SortsKeys && left.Equal(right))
			}
			if parsed.ReasoningText() != x.Message.ReasoningText() || parsed.ContentText() != x.Message.ContentText() ||
				!slices.EqualFunc(parsed.ToolCalls, x.Message.ToolCalls, sameCall) {
				t.Fatalf("%q parses to\n%s, want\n%s", completion.Text, parsed.Value(), x.Message.Value())
			}
			if again, err := m.Completion(x.Request, parsed); err != nil || !slices.Equal(again.IDs, completion.IDs) {
				t.Errorf("the parsed message renders as\n%q (%v), want\n%q", again.Text, err, completion.Text)
			}
		})
	}
}
