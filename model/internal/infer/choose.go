package infer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

// A Choice is a model's family, and how it was found.
type Choice struct {
	Family *family.Family // nil if none fits
	// SpellsCalls means that the template does not show how the model writes a call, so the family must.
	SpellsCalls bool
	Note        string // a sentence for the user
}

var errNoCalls = errors.New("the template writes no tool calls")

// Choose returns the one of shipped that the template's turns fit, or else the family that they show.
func Choose(m Model, shipped []*family.Family) Choice {
	w := newWitness(m)
	// The order settles ties: the model's own type, and then the families with shipped cases.
	shipped = slices.Clone(shipped)
	if f := family.OfModelType(m.Type); f != nil {
		if i := slices.IndexFunc(shipped, func(other *family.Family) bool { return other.Name == f.Name }); i >= 0 {
			w.ofType = shipped[i]
		}
	}
	rank := func(f *family.Family) int {
		return slices.Index([]bool{f == w.ofType, len(f.Models) > 0, true}, true)
	}
	slices.SortStableFunc(shipped, func(a, b *family.Family) int { return cmp.Compare(rank(a), rank(b)) })

	err := w.writesCalls()
	if err == nil {
		if f := w.bestFit(shipped); f != nil {
			return Choice{Family: f, Note: fmt.Sprintf("the template's turns fit the shipped family %s", f.Name)}
		}
	}
	if f, evidence := w.described(shipped); f != nil && w.needsSpelling(f) {
		return spelling(f, fmt.Sprintf("%s suggests the shipped family %s", evidence, f.Name))
	}
	var f *family.Family
	if err == nil {
		f, err = w.derive()
	}
	if err != nil {
		return Choice{Note: "no family fits the template: " + err.Error()}
	}
	return Choice{Family: f, Note: "the family is inferred from the template's turns"}
}

// Given returns the choice of a family that the user named. A server has one parser for several dialects,
// so if the template's turns do not fit that family, one of its dialects among shipped may stand in.
func Given(m Model, f *family.Family, shipped []*family.Family) Choice {
	w := newWitness(m)
	note := fmt.Sprintf("the family %s was asked for", f.Name)
	if f.Spec().Grammar.Arguments == "" {
		return Choice{Family: f, Note: note}
	}
	if w.needsSpelling(f) {
		return spelling(f, note)
	}
	unrelated := func(other *family.Family) bool { return other.Spec().DialectOf != f.Name }
	dialects := slices.DeleteFunc(slices.Clone(shipped), unrelated)
	if len(dialects) > 0 && w.fit(f, shapes...) != nil {
		if dialect := w.bestFit(dialects); dialect != nil {
			return Choice{Family: dialect, Note: note + ", and the template's turns fit its dialect " + dialect.Name}
		}
	}
	return Choice{Family: f, Note: note}
}

func spelling(f *family.Family, note string) Choice {
	return Choice{f, true, note + "; the template does not write its calls, " +
		"so the family spells them, and the template is no witness of them"}
}

// writesCalls returns why the template shows no call, or nil if it shows one.
func (w *witness) writesCalls() error {
	if _, ok := w.plainest(usualMode, oneCall); ok {
		return nil
	}
	t := w.turn(usualMode.on, oneCall, true)
	if t.err != nil {
		return fmt.Errorf("%s: %w", t, t.err)
	}
	if w.rendersCall(t) {
		return errors.New("the template writes a stop token before a turn's tool calls, " +
			"so the model would never reach them")
	}
	return errNoCalls
}

// rendersCall reports whether a turn's call stands anywhere in the rendered conversation.
func (w *witness) rendersCall(t turn) bool {
	t.request.Messages = append(slices.Clone(t.request.Messages), t.asked)
	text, _ := w.Render(t.request)
	return strings.Contains(text, firstVal)
}

// bestFit returns a family that the turns fit, and among several the first that also spells them byte for byte.
func (w *witness) bestFit(families []*family.Family) (best *family.Family) {
	for _, f := range families {
		if w.fit(f, shapes...) != nil {
			continue
		}
		if f == w.ofType || w.spellsAlike(f) {
			return f
		}
		best = cmp.Or(best, f)
	}
	return best
}

func (w *witness) spellsAlike(f *family.Family) bool {
	for _, s := range []shape{twoCalls, contentCall, typedCall} {
		for _, t := range w.turnsFor(f, s) {
			p, err := start(f, w.alphabet, t, chat.Auto)
			if err != nil {
				return false
			}
			if text, err := p.Spell(t.message); err != nil || text != t.text {
				return false
			}
		}
	}
	return true
}

// needsSpelling reports whether the template writes no calls, or writes them
// without the marker that its own prompt tells the model to use.
func (w *witness) needsSpelling(f *family.Family) bool {
	t, ok := w.plainest(modeOf(f), oneCall)
	if !ok {
		return errors.Is(w.writesCalls(), errNoCalls)
	}
	calls := f.Spec().Calls
	return shownIn(t.prompt, calls) > 0 && !strings.Contains(t.text, calls.Trigger)
}

// described returns the family that a template stands for without writing its calls, and the evidence.
func (w *witness) described(families []*family.Family) (best *family.Family, evidence string) {
	t, ok := w.plainest(usualMode, answer)
	if !ok || !strings.Contains(t.prompt, firstTool) {
		return nil, "" // the model is not even told of the tools
	}
	most := 0
	for _, f := range families {
		shown := shownIn(t.prompt, f.Spec().Calls)
		if (shown > most || best == nil && f == w.ofType) && w.fit(f, answer) == nil {
			best, most = f, shown
		}
	}
	if most == 0 {
		return best, fmt.Sprintf("the model_type %q", w.Type)
	}
	return best, "the markup in the prompt's instructions"
}

// shownIn returns how many bytes of a format's call markup a prompt spells, or 0 if it lacks some of the markup.
func shownIn(prompt string, calls syntax.Calls) (shown int) {
	if calls.Trigger == "" || calls.DeclaredOnly { // its trigger is no marker, and may be part of the list of tools
		return 0
	}
	markup := []string{calls.Trigger, calls.Open, calls.NameEnd, calls.Close}
	if calls.Pairs != nil {
		markup = append(markup, calls.Pairs.KeyOpen)
	}
	for _, literal := range markup {
		if !strings.Contains(prompt, strings.TrimSpace(literal)) {
			return 0
		}
		if strings.Contains(prompt, literal) {
			shown += len(literal)
		}
	}
	return shown
}
