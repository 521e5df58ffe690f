package snapshot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

// turn says whether a change is for the worse. The worst comes first.
type turn int

const (
	rightToWrong turn = iota
	neither
	wrongToRight
)

func (t turn) String() string {
	return [...]string{"right to wrong", "neither right to wrong nor wrong to right", "wrong to right"}[t]
}

func turnOf(wasWrong, isWrong bool) turn {
	switch {
	case isWrong && !wasWrong:
		return rightToWrong
	case wasWrong && !isWrong:
		return wrongToRight
	}
	return neither
}

// change is one thing that the client of one case now gets otherwise.
type change struct {
	variant string
	// kind names the difference, such as "call-lost, streamed". Changes of one kind and turn are one group.
	kind     string
	turn     turn
	impact   cause.Impact
	message  string
	was, now string
	witness  string
}

func (c change) shownWrongBy(f finding.Finding) change {
	c.turn, c.impact = rightToWrong, cause.Of(f.Cause).Impact
	c.message += fmt.Sprintf("; the %s check now reports %s: %s", f.Check, f.Cause, f.Message)
	return c
}

// answerChange says how the answer to a question has changed.
func (c *comparison) answerChange(e *entry, q Question, was, now Answer) change {
	var changed change
	wasWrong, isWrong := e.isWrong(q, was), e.isWrong(q, now)
	if q.ChunkLengths != nil && !e.knowsMeaningOf(q) { // all that is known is that a stream should add up to the whole
		q := q
		q.ChunkLengths = nil
		if whole, known := c.Recorder.answer(q); known && whole.Failure == "" && q.FinishReason == "stop" {
			wasWrong = wasWrong || compare.Differ(whole.Message, was.Message)
			isWrong = isWrong || compare.Differ(whole.Message, now.Message)
		}
	}
	changed.turn = turnOf(wasWrong, isWrong)
	if changed.turn == wrongToRight {
		changed.kind, changed.impact, changed.message = difference(now, was)
		changed.message = "this no longer happens: " + changed.message
	} else {
		changed.kind, changed.impact, changed.message = difference(was, now)
	}
	body, _ := tokens.CutStop(q.IDs, c.stored.head.StopIDs)
	circumstance := "for the output"
	if q.FinishReason == "length" {
		changed.kind, circumstance = changed.kind+", cut-off", "when max_tokens cuts the output off after"
	}
	changed.message += fmt.Sprintf(", %s %q", circumstance, safetext.Tail(c.vocab.Decode(body), 160))
	if q.ChunkLengths != nil {
		changed.kind, changed.message = changed.kind+", streamed", changed.message+", streamed"
	}
	changed.variant, changed.was, changed.now = e.Variant, style{}.write(was).Spaced(), style{}.write(now).Spaced()
	// The checks shrink a walk before they report it, so its output may be another.
	ownOutput := e.knowsMeaningOf(q) || changed.impact.Severity() == finding.Warning
	sameAnswer := func(f finding.Finding) bool { return q.reproduces(f, ownOutput) }
	if f, found := lo.Find(c.newFaults, sameAnswer); found && changed.turn == neither {
		return changed.shownWrongBy(f)
	}
	return changed
}

// reproduces reports whether a finding is about a parse for this request, and with sameOutput of this output too.
func (q Question) reproduces(f finding.Finding, sameOutput bool) bool {
	sameID := func(t finding.Token, id int) bool { return t.ID == id }
	return f.Repro != nil && f.Layer != "" && f.Repro.Request.Equal(q.Request.Value()) &&
		(!sameOutput || slices.EqualFunc(f.Repro.Tokens, q.IDs, sameID))
}

func (e *entry) knowsMeaningOf(q Question) bool {
	return e.Message != nil && slices.Equal(q.IDs, e.IDs) && !q.OwnPrompt
}

// isWrong reports whether an answer is known to be wrong. A grammar may forbid any output but a case's own.
func (e *entry) isWrong(q Question, a Answer) bool {
	want, _ := e.expected()
	repeats := func(call chat.ToolCall) bool { return call.ID == repeatedID }
	switch {
	case a.Failure == Forbidden:
		return e.knowsMeaningOf(q)
	case a.Failure != "", a.Malformed, slices.ContainsFunc(a.Message.ToolCalls, repeats):
		return true
	}
	return compare.Finish(q.FinishReason, a.FinishReason, len(a.Message.ToolCalls)) != nil ||
		e.knowsMeaningOf(q) && compare.Differ(want, a.Message)
}

var failureWords = map[Failure]string{
	Failed: "the front end fails", Refused: "the front end refuses the request",
	Forbidden: "the grammar forbids the output", Unanswered: "the front end does not offer this call",
}

// difference names the worst way in which the answer b departs from a.
func difference(a, b Answer) (kind string, impact cause.Impact, message string) {
	found := compare.Messages(a.Message, b.Message)
	sameID := func(x, y chat.ToolCall) bool { return x.ID == y.ID }
	switch {
	case b.Failure != "":
		return string(b.Failure), cause.Lost, failureWords[b.Failure]
	case a.Failure == Forbidden:
		return "admitted", cause.Unenforced, "the grammar lets out what it forbade"
	case a.Failure != "":
		return "answered", cause.Changed, "there is an answer where there was an error"
	case len(found) > 0 && found[0].Severity == finding.Error:
	case a.FinishReason != b.FinishReason:
		message = fmt.Sprintf("finish_reason is %q in place of %q", b.FinishReason, a.FinishReason)
		return "finish-reason", cause.Changed, message
	case a.Malformed != b.Malformed:
		return "stream-malformed", cause.Changed, "the stream's events differ in whether they keep to the API's rules"
	case !slices.EqualFunc(a.Message.ToolCalls, b.Message.ToolCalls, sameID):
		return "call-id", cause.Changed, "a call has another kind of ID"
	case len(found) == 0:
		return "spelling", cause.Cosmetic,
			`the same message is spelled otherwise: in JSON's spaces or key order, or null for ""`
	}
	return found[0].Cause, cause.Of(found[0].Cause).Impact, found[0].Message
}

// renderingChanges says how a rendered request has changed, but for its grammar.
func renderingChanges(was, now chat.Value) (changes []change) {
	if wasFailure, failure := Failure(was.Text()), Failure(now.Text()); wasFailure != failure {
		c := change{kind: "render-" + string(cmp.Or(failure, wasFailure)), impact: cause.Lost}
		c.turn = turnOf(wasFailure != "", failure != "")
		c.message = cmp.Or(failureWords[failure], "the request is rendered where there was an error")
		c.was, c.now = was.Spaced(), now.Spaced()
		return []change{c}
	}
	members := []string{promptDeparts, promptEnd, "reasoning_ended", "stop_token_ids", "skip_special_tokens"}
	for _, member := range members {
		a, b := was.Get(member), now.Get(member)
		if a.String() == b.String() || member == promptEnd && len(changes) > 0 {
			continue
		}
		c := change{kind: strings.ReplaceAll(member, "_", "-"), turn: neither, impact: cause.Changed}
		c.was, c.now = a.Spaced(), b.Spaced()
		c.message = fmt.Sprintf("%s is %s in place of %s", member, c.now, c.was)
		switch {
		case member == promptDeparts && b.Given():
			c.kind, c.message = "prompt", "the prompt now has "+b.Text()
		case member == promptDeparts:
			c.kind, c.turn, c.message = "prompt", wrongToRight, "the prompt is now the template's, and had "+a.Text()
		}
		changes = append(changes, c)
	}
	return changes
}

// grouped returns a finding for each case and kind of change, ranked so that the worst group comes first.
func grouped(changes []change, as *cause.Cause) map[string][]finding.Finding {
	type group struct {
		kind string
		turn turn
	}
	groups := lo.PartitionBy(changes, func(c change) group { return group{c.kind, c.turn} })
	harm := func(g []change) int {
		return slices.Min(lo.Map(g, func(c change, _ int) int { return slices.Index(cause.Impacts, c.impact) }))
	}
	slices.SortStableFunc(groups, func(a, b []change) int {
		return cmp.Or(cmp.Compare(a[0].turn, b[0].turn), cmp.Compare(harm(a), harm(b)))
	})
	byVariant := map[string][]finding.Finding{}
	for rank, g := range groups {
		for _, c := range lo.UniqBy(g, func(c change) string { return c.variant }) {
			trigger := c.kind + [...]string{", right-to-wrong", "", ", wrong-to-right"}[c.turn]
			f := as.With(trigger).Newf("%v: %s", c.turn, c.message)
			f.Expected, f.Actual, f.Witness, f.Rank = c.was, c.now, c.witness, rank
			byVariant[c.variant] = append(byVariant[c.variant], f)
		}
	}
	return byVariant
}
