package mutate

import (
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/controls/callspans"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/replay"
)

// A Fate is what became of a mutant.
type Fate string

// The fates of a mutant.
const (
	Killed     Fate = "killed"     // refused where it should be
	Survived   Fate = "survived"   // accepted, or refused at the wrong place; it has a finding
	Equivalent Fate = "equivalent" // accepted, and legal output
)

// Drifted is the outcome of a mutant whose IDs were found not to stand for its completion.
const Drifted replay.Outcome = "drifted"

// A Mutant is a case with one thing broken.
type Mutant struct {
	Operator string
	Name     string // what was changed, such as "call 1 names zzz"
	// First and Last are the tokens, from 0, between which the mutant must be refused.
	First, Last int
	Verdict     replay.Verdict
	Token       string // the text of the token that the verdict names
	Fate        Fate

	edit     edit
	findings []finding.Finding
	skipped  string
}

// branch is a mutant's generation: the first kept branch of its case, and then rest.
type branch struct {
	kept int
	rest []int
}

func (s *subject) whole(t branch) []int { return slices.Concat(s.original.IDs[:t.kept], t.rest) }

// apply returns the generation that an edit makes.
func (s *subject) apply(e edit) (t branch, err error) {
	switch {
	case e.stop != nil:
		return branch{len(s.IDs), []int{*e.stop}}, nil
	case !e.changesText():
		return branch{0, s.original.IDs}, nil
	}
	ids := e.ids
	if ids == nil {
		if ids, err = s.encode(e.text); err != nil {
			return t, err
		}
	}
	t.kept, t.rest, err = s.Replace(e.cut, ids)
	return t, err
}

// encode spells new text as the model would or, without its tokenizer, in bytes.
func (s *subject) encode(text string) ([]int, error) {
	if ids, ok := s.siblings.encoded[text]; ok {
		return ids, nil
	}
	if m := s.suite.Model(); m != nil && text != "" {
		if ids, err := m.Encode(text); err == nil && s.Vocab.Decode(ids) == text {
			s.siblings.encoded[text] = ids
			return ids, nil
		}
	}
	return s.Vocab.SpellBytes(text)
}

// place returns the tokens between which an edit must be refused.
func (s *subject) place(e edit, t branch) (first, last int) {
	if !e.changesText() {
		return s.Index(e.cut.Start), s.Index(e.until)
	}
	was, now := s.Text[s.Offset(t.kept):], callspans.NewTokens(s.Vocab, t.rest, s.Stop)
	changed := tokens.CommonPrefix([]byte(was), []byte(now.Text))
	latest := e.until - e.early - s.Offset(t.kept) + len(now.Text) - len(was)
	return t.kept + now.Index(changed), t.kept + now.Index(max(changed, latest))
}

// mutantCase returns the case that an edit makes.
func (s *subject) mutantCase(e edit, t branch) cases.Case {
	c := s.original
	c.IDs, c.Message = s.whole(t), nil
	switch {
	case e.completion != "":
		c.Completion = e.completion
	case !e.format.IsZero():
		c.Grammar = &grammar.Grammar{Format: e.format, Coverage: grammar.FromTokenZero}
	default:
		c.Origin, c.Completion = cases.Recorded, s.Vocab.Decode(c.IDs[:len(c.IDs)-1])
	}
	return c
}

// File returns the mutants that are not equivalent as a self-contained case
// file, or nil if there are none. Replay fails for each that was killed.
func (c Controls) File() *cases.File {
	var mutants []cases.Case
	numbers := map[string]int{}
	for _, m := range c.Mutants {
		t, err := c.subject.apply(m.edit)
		numbers[m.Operator]++
		if err != nil || m.Fate == Equivalent { // it was spelled before, so there is no error
			continue
		}
		mutant := c.subject.mutantCase(m.edit, t)
		mutant.Variant = fmt.Sprintf("%s.%s.%d", mutant.Variant, m.Operator, numbers[m.Operator])
		mutant.Extra = mutant.Extra.With("mutant", chat.Object().
			With("operator", chat.String(m.Operator)).With("name", chat.String(m.Name)).
			With("fate", chat.String(string(m.Fate))).
			With("first_token", chat.Int(m.First)).With("last_token", chat.Int(m.Last)))
		mutants = append(mutants, mutant)
	}
	if mutants == nil {
		return nil
	}
	f := *c.subject.suite.File()
	f.Path, f.Cases = "", mutants
	f.Embed(f.Vocab)
	return &f
}
