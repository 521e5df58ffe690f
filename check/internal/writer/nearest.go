package writer

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/judge"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
	"github.com/tokenzero/tokenzero/replay"
)

// Rejection is a generation that the grammar does not accept, with its verdict.
type Rejection struct {
	Generation *generation.Generation
	Verdict    replay.Verdict
}

// Steer follows g through the grammar as a model would that is held to it: where the grammar refuses
// whitespace in the markup, or Python's True, it goes on with the spelling that the grammar takes.
// So one such fault hides neither a later one nor what the parser does with the output.
// It returns each rejection on the way, and the output that the grammar admits, or nil.
func (w *Writer) Steer(g *generation.Generation) (*generation.Generation, []Rejection, error) {
	const most = 8
	var rejections []Rejection
	for g != nil && len(rejections) < most {
		verdict, err := w.Target.Judge.Verdict(g)
		if err != nil || verdict.Outcome == replay.Accepted {
			return g, rejections, err
		} else if verdict.Outcome == judge.NoGrammar {
			return nil, nil, judge.Absent(g)
		}
		rejections = append(rejections, Rejection{g, verdict})
		if verdict.Outcome != replay.Rejected || g.Message == nil {
			break
		}
		if g, err = w.stepAround(g, verdict.Index); err != nil {
			return nil, nil, err
		}
	}
	return nil, rejections, nil
}

// ErrForbidden skips an output that the model cannot write.
var ErrForbidden = outcome.Coveredf(layer.Forbidden)

// Allowed returns a skip if the model cannot write g under the front end's
// grammar. A parser is not to blame for what it will never be given.
func (w *Writer) Allowed(g *generation.Generation) error {
	verdict, err := w.Target.Judge.Verdict(g)
	if err == nil && judge.Forbids(verdict) {
		return ErrForbidden
	}
	return err
}

// LetsOut returns g as the grammar lets the model write it, or nil if the grammar refuses it.
// like is a legitimate output for the same request, as the grammar let it out.
func (w *Writer) LetsOut(g, like *generation.Generation) (*generation.Generation, error) {
	if !like.TemplateIDs { // the grammar wants other markup than the template's, and refusing that proves nothing
		steered, _, err := w.Steer(g)
		return steered, err
	}
	if admitted, err := w.Target.Judge.Admits(g, like); !admitted {
		return nil, err
	}
	return g, nil
}

// Constraining returns a valid call of the request's tool tide as the grammar lets it out. It is a skip unless
// the grammar constrains it, since only then does it show anything by what else it admits.
func (w *Writer) Constraining(request chat.Request) (*generation.Generation, error) {
	good, err := w.WriteMessage(request, corpus.Calling(corpus.TideCall(corpus.Value)))
	if err != nil {
		return nil, err
	}
	if good, err = w.Admissible(good); err != nil {
		return nil, err
	}
	return good, w.Constrains(good)
}

// ErrUnconstrained skips a case whose request the server gives no working grammar.
var ErrUnconstrained = outcome.Coveredf("the grammar does not constrain the template's call")

// Constrains returns [ErrUnconstrained] if the grammar, which lets out the one call of good, also lets it name a tool
// that the request lacks.
func (w *Writer) Constrains(good *generation.Generation) error {
	bad, err := w.WriteCall(good.Request, corpus.UnknownTool, good.Message.ToolCalls[0].Arguments)
	if err != nil || slices.Equal(bad.IDs, good.IDs) { // a named call in JSON shows no name
		return err
	}
	bad, err = w.LetsOut(bad, good)
	if bad != nil {
		return ErrUnconstrained
	}
	return err
}

// Admissible returns g, or what a model would write in its place under the front end's grammar. It is a skip if there
// is nothing.
func (w *Writer) Admissible(g *generation.Generation) (*generation.Generation, error) {
	refusal := w.Allowed(g)
	if !outcome.IsSkip(refusal) {
		return g, refusal
	}
	steered, _, err := w.Steer(g)
	if steered == nil && err == nil {
		return g, refusal
	}
	return steered, err
}

// stepAround returns g, with the same meaning, in a spelling that gets past a refused token, or nil.
func (w *Writer) stepAround(g *generation.Generation, refused int) (*generation.Generation, error) {
	spelled := g.Spelled()
	token, start := g.Vocab.Text(g.IDs[refused]), spelled.Offset(refused)
	word, end := start+len(token)-len(strings.TrimLeftFunc(token, unicode.IsSpace)), start+len(token)
	type edit struct {
		from, to int
		text     string
	}
	edits := []edit{
		{start, word, ""},
		{start + len(strings.TrimRightFunc(token, unicode.IsSpace)), end, ""},
		{start, word, "\n"},
	}
	for python, json := range map[string]string{"True": "true", "False": "false", "None": "null"} {
		if strings.HasPrefix(spelled.Text[word:], python) {
			edits = []edit{{word, word + len(python), json}}
		}
	}
	for _, e := range edits {
		if spelled.Text[e.from:e.to] == e.text || e.to > len(g.Text()) || touchesMessage(g, e.from, e.to) {
			continue
		}
		other, err := w.replace(g, e.from, e.to, e.text)
		if err != nil {
			return nil, err
		}
		verdict, err := w.Target.Judge.Verdict(other)
		if err != nil {
			return nil, err
		}
		// It is progress only if the grammar also takes what follows the edit.
		if verdict.Outcome == replay.Accepted ||
			verdict.Outcome == replay.Rejected && len(g.Vocab.Decode(other.IDs[:verdict.Index])) > e.from+len(e.text) {
			return other, nil
		}
	}
	return nil, nil
}

// touchesMessage reports whether an edit lies inside reasoning or content, or in or beside
// a key or a string argument, where whitespace may be part of the value.
func touchesMessage(g *generation.Generation, from, to int) bool {
	completion := g.Text()
	overlaps := func(text string, margin int) bool {
		for at := 0; at <= len(completion); {
			start, end := find(completion[at:], text)
			if start < 0 {
				break
			}
			if from < at+end+margin && to > at+start-margin {
				return true
			}
			at += start + 1
		}
		return false
	}
	inText := func(text string) bool { return text != "" && overlaps(text, 0) }
	return inText(g.Message.ReasoningText()) || inText(g.Message.ContentText()) ||
		slices.ContainsFunc(corpus.ArgumentTexts(g.Message.ToolCalls...), func(s string) bool { return overlaps(s, 1) })
}
