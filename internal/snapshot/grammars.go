package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/snapshot/witness"
	"github.com/tokenzero/tokenzero/internal/traffic/answer"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/replay"
	"github.com/tokenzero/tokenzero/vocab"
)

// maxSearches bounds the edits that one comparison searches a witness for. Each takes a fraction of a second.
const maxSearches = 40

// grammarJudge says what a change of grammar means for the client. It searches once for each distinct edit.
type grammarJudge struct {
	vocab   *vocab.Vocab
	stopIDs []int
	family  *family.Family // nil if it is unknown
	worker  *replay.Worker
	finder  *witness.Finder // nil until the first search
	answers answer.Judge

	searches int
	byEdit   map[string][]change
}

func newGrammarJudge(v *vocab.Vocab, stopIDs []int, f *family.Family, worker *replay.Worker) *grammarJudge {
	return &grammarJudge{vocab: v, stopIDs: stopIDs, family: f, worker: worker, byEdit: map[string][]change{}}
}

func (j *grammarJudge) close() {
	if j.finder != nil {
		j.finder.Close()
	}
}

// changes returns how the grammar now differs from a case's.
func (j *grammarJudge) changes(ctx context.Context, c cases.Case, now *grammar.Grammar) (changes []change, err error) {
	switch was := c.Grammar; {
	case was == nil && now == nil:
		return nil, nil
	case now == nil:
		gone := change{kind: "grammar-removed", turn: neither, impact: cause.Unenforced}
		gone.message = "the request no longer gets a grammar"
		if c.Request != nil && requests.ForcesCall(*c.Request) {
			gone.turn, gone.message = rightToWrong, gone.message+", so nothing makes the model call"
		}
		return []change{gone}, nil
	case was == nil:
		return []change{
			{kind: "grammar-added", turn: neither, impact: cause.Steered, message: "the request now gets a grammar"},
		}, nil
	case was.Coverage != now.Coverage:
		changes = append(changes, change{
			kind: "grammar-coverage", turn: neither, impact: cause.Steered,
			was: string(was.Coverage), now: string(now.Coverage),
			message: "the grammar starts elsewhere: at the first token, or once reasoning has closed",
		})
	}
	was := c.Grammar.Format
	if was.Value().String() == now.Format.Value().String() {
		return changes, nil
	}
	edits := witness.Edits(was, now.Format)
	if len(edits) == 0 {
		return append(changes, unwitnessed("order", "the grammar has its parts in another order")), nil
	}
	if j.finder == nil {
		if j.finder, err = witness.NewFinder(j.vocab, j.stopIDs, j.worker); err != nil {
			return nil, err
		}
	}
	together := sync.OnceValues(func() ([]witness.Witness, error) { return j.finder.Between(ctx, was, now.Format) })
	for _, edit := range edits {
		find := func() ([]witness.Witness, error) {
			found, err := j.finder.Of(ctx, was, now.Format, edit)
			if len(found) == 0 && len(edits) > 1 { // the edit may only work together with another
				return together()
			}
			return found, err
		}
		key := fmt.Sprint(edit.Place(), edit.Was.String(), edit.Now.String())
		if _, known := j.byEdit[key]; !known {
			if j.byEdit[key], err = j.search(c, edit, find); err != nil {
				return nil, err
			}
		}
		changes = append(changes, j.byEdit[key]...)
	}
	return changes, nil
}

func unwitnessed(place, what string) change {
	return change{
		kind: "grammar " + place, turn: neither, impact: cause.Cosmetic,
		message: what + "; no output was found that only one of the two admits, " +
			"which does not prove that there is none",
	}
}

// search returns a change for each witness of an edit, or one that says that there is none.
func (j *grammarJudge) search(
	c cases.Case, edit witness.Edit, find func() ([]witness.Witness, error),
) ([]change, error) {
	place := cmp.Or(edit.Place(), "format")
	changes := []change{unwitnessed(place, "the grammar's "+place+" has changed")}
	j.searches++
	if j.searches > maxSearches {
		changes[0].kind = "grammar"
		changes[0].message = "the grammar has changed in more ways than were searched for a witness"
		return changes, nil
	}
	found, err := find()
	if failure, ok := errors.AsType[*replay.Failure](err); ok {
		changes[0].impact = cause.Lost
		changes[0].message = "XGrammar cannot run the old or the new grammar: " + failure.Message
	} else if err != nil {
		return nil, err
	} else if len(found) > 0 {
		changes = nil
	}
	for _, w := range found {
		changes = append(changes, j.witnessed(c, edit, w))
	}
	for i := range changes {
		changes[i].was, changes[i].now = edit.Was.Spaced(), edit.Now.Spaced()
	}
	return changes, nil
}

// witnessed says what a witness is: whether the request allows it decides if the change is for the worse.
func (j *grammarJudge) witnessed(c cases.Case, edit witness.Edit, w witness.Witness) change {
	place := cmp.Or(edit.Place(), "format")
	text := j.vocab.Decode(w.IDs[:len(w.IDs)-1])
	changed := change{
		kind: "now-refused " + place, turn: neither, impact: cause.Steered, witness: text,
		message: "now refused: ",
	}
	if w.Admitted {
		changed.kind, changed.impact, changed.message = "now-admitted "+place, cause.Unenforced, "now admitted: "
	}
	what, fault := j.read(c, text)
	changed.message += what + fmt.Sprintf("%q", safetext.Tail(text, 240))
	if fault != "" {
		changed.turn, changed.message = turnOf(!w.Admitted, w.Admitted), changed.message+"; "+fault
	} else if what != "" && edit.OfCalls() {
		changed.turn, changed.message = turnOf(w.Admitted, !w.Admitted), changed.message+"; the request allows it"
	}
	return changed
}

// read has our own parser say what an output is, and how it breaks its request. Either may be empty.
func (j *grammarJudge) read(c cases.Case, text string) (what, fault string) {
	if j.family == nil || c.Request == nil {
		return "", ""
	}
	setup := family.Setup{
		Request: *c.Request, PromptIDs: c.PromptTail, Vocab: j.vocab, StopIDs: j.stopIDs, AnyTool: true,
	}
	p, err := j.family.Start(setup)
	if err != nil {
		return "", ""
	}
	parser := p.NewParser()
	closer := j.family.Spec().Reasoning.Close
	reasoning, _, closed := strings.Cut(c.Completion, closer)
	if closed && c.Grammar.Coverage == grammar.FinalOutputOnly {
		text = reasoning + closer + text
	}
	parser.Feed(spell(j.vocab, text)...)
	parser.Finish("stop")
	m := parser.Message()
	if len(m.ToolCalls) == 1 {
		what = "a call of " + m.ToolCalls[0].Name + ", "
	} else if len(m.ToolCalls) > 1 {
		what = fmt.Sprintf("%d calls, ", len(m.ToolCalls))
	}
	if faults := j.answers.Message(*c.Request, m); len(faults) > 0 {
		return what, faults[0].Message
	}
	calls := j.family.Spec().Calls
	if opener := strings.TrimSpace(cmp.Or(calls.Trigger, calls.Open)); len(opener) > 1 &&
		strings.Contains(m.ContentText(), opener) {
		fault = "it opens a call that cannot be read"
	}
	return what, fault
}

// spell returns text in bytes, but for the markers that have a token, which a parser looks for.
func spell(v *vocab.Vocab, text string) (ids []int) {
	for text != "" {
		next, _ := v.SpellBytes(text[:1]) // the witness was found in these bytes
		length := 1
		for _, token := range v.Added() {
			if len(token.Text) > length && strings.HasPrefix(text, token.Text) {
				next, length = []int{token.ID}, len(token.Text)
			}
		}
		ids = append(ids, next...)
		text = text[length:]
	}
	return ids
}
