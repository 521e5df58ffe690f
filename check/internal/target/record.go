package target

import (
	"cmp"
	"errors"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/snapshot"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

// failureOf returns what a snapshot holds for the error of a call, and false if it holds nothing, as for a skip.
func failureOf(err error) (snapshot.Failure, bool) {
	switch isFault := outcome.IsFault(err); {
	case errors.Is(err, script.ErrNotFollowed):
		return snapshot.Forbidden, true
	case isFault && errors.Is(err, frontend.ErrRefused):
		return snapshot.Refused, true
	case isFault:
		return snapshot.Failed, true
	}
	return "", err == nil
}

func (t *Target) recordRendered(request chat.Request, rendered frontend.Rendered, err error) {
	if failure, held := failureOf(err); held && t.recorder != nil {
		t.recorder.Rendered(request, rendered, failure)
	}
}

func (t *Target) recordAnswer(g *generation.Generation, chunkLengths []int, answer snapshot.Answer, err error) {
	failure, held := failureOf(err)
	if !held || t.recorder == nil {
		return
	} else if failure != "" {
		answer = snapshot.Answer{Failure: failure}
	}
	q := snapshot.Question{Output: g.Output(), ChunkLengths: chunkLengths, OwnPrompt: g.OwnPrompt}
	if !q.OwnPrompt {
		q.PromptIDs = nil
	}
	t.recorder.Answered(q, answer)
	// Walks are stored by how they depart from such an output.
	if t.check != "" && g.Example == nil && g.TemplateIDs && !q.OwnPrompt && failure == "" {
		t.recorder.Met(t.SnapshotCase(t.check, g))
	}
}

// recordPlayed notes a try of a hidden grammar as the whole answer that it also is.
func (t *Target) recordPlayed(g *generation.Generation, played script.Played, err error) {
	if t.recorder != nil && (err == nil || played.Followed) {
		_, _ = t.Only("", ^Ability(0)).Derender(g) // the player has the answer at hand, and Derender notes it
	}
}

// SnapshotCase returns g as a case without its grammar. It has no message where our own parser reads
// another, since the format then cannot carry it, and no front end is wrong to differ.
func (t *Target) SnapshotCase(variant string, g *generation.Generation) cases.Case {
	c := g.Case(variant)
	c.Origin = cmp.Or(c.Origin, cases.Recorded)
	if g.Message != nil && t.model.Family() != nil {
		reply, err := frontend.Builtin{Model: t.model}.Derender(t.ctx, g.Output())
		if err != nil || len(compare.Messages(g.Expected(), reply.Message)) > 0 {
			c.Message = nil
		}
	}
	return c
}
