package check_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/report"
)

// compared locks one front end, and returns a finding of each group of changes in another, in the order of the report.
func compared(t *testing.T, was, now check.Options, casePattern string) (found []finding.Finding) {
	t.Helper()
	dir := t.TempDir()
	was.Keep, now.Keep = rig.Matching(casePattern), rig.Matching(casePattern)
	if _, err := check.UpdateSnapshot(t.Context(), was, dir); err != nil {
		t.Fatal(err)
	}
	outcome, err := check.CompareSnapshot(t.Context(), now, dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, fault := range (&report.Report{Results: outcome.Results}).Causes() {
		for _, group := range fault.Ways() {
			found = append(found, group[0])
		}
	}
	return found
}

func of(f rig.FrontEnd) check.Options { return check.Options{Model: f.Model, FrontEnd: f} }

func TestASnapshotShowsTheDangerousChangeBeforeTheHarmlessOne(t *testing.T) {
	m := testmodel.Tiny(t)
	changed := rig.FrontEnd{Model: m, Reply: rig.ChangingStrings(func(s string) string { return s }), Node: func(node grammar.Format) grammar.Format {
		switch node.Type() {
		case "triggered_tags":
			return node.With("excludes", chat.Array(append(node.Get("excludes").Items(), chat.String("<unused>"))...))
		case "json_schema":
			return node.With("json_schema", node.Get("json_schema").Without("required"))
		}
		return node
	}}
	found := compared(t, of(rig.FrontEnd{Model: m}), of(changed), "/auto/one-call$")
	if len(found) != 3 {
		t.Fatalf("want a change of schema, of excludes and of spelling:%s", rig.ListFindings(found))
	}
	rig.WantText(t, found[0].Message, "right to wrong: now admitted: a call of tide", "missing property 'port'")
	rig.WantText(t, found[1].Witness, "<unused>")
	rig.WantText(t, found[2].Message, "neither", "spelled otherwise")
}

func TestASnapshotLocksStreamsAndOutputThatIsCutOff(t *testing.T) {
	m := testmodel.Tiny(t)
	for trigger, f := range map[string]rig.FrontEnd{
		"finish-reason, cut-off, right-to-wrong": {Reply: func(_ frontend.Output, reply *frontend.Reply) error {
			reply.FinishReason = strings.Replace(reply.FinishReason, "length", "stop", 1)
			return nil
		}},
		"call-lost, streamed, right-to-wrong": {Stream: func(_ frontend.Output, chunks []int, stream *frontend.Stream) error {
			if len(chunks) == 2 && chunks[0] == 7 {
				stream.Deltas = nil
			}
			return nil
		}},
		"prompt, right-to-wrong": {Rendered: func(_ chat.Request, r *frontend.Rendered) error {
			r.PromptIDs = slices.Concat(r.PromptIDs[:20], r.PromptIDs[60:])
			return nil
		}},
	} {
		f.Model = m
		found := compared(t, of(rig.FrontEnd{Model: m}), of(f), "/auto/one-call(-cut-off)?$")
		if len(found) == 0 || found[0].Trigger != trigger {
			t.Errorf("want %s first:%s", trigger, rig.ListFindings(found))
		}
	}
}

func TestASnapshotOutlivesAChangeOfTheModelsFamily(t *testing.T) {
	as := func(name string) *model.Model {
		return testmodel.Open(t, testenv.TinyModel(), model.Options{Family: name})
	}
	unchanged := frontend.Builtin{Model: as("qwen3")}
	was := check.Options{Model: as("llama3_json"), FrontEnd: unchanged}
	for frontEnd, wantChange := range map[frontend.Builtin]bool{unchanged: false, {Model: as("mimo")}: true} {
		found := compared(t, was, check.Options{Model: testmodel.Tiny(t), FrontEnd: frontEnd}, "/required/one-call$")
		if len(found) > 0 != wantChange {
			t.Errorf("the front end of %s:%s", frontEnd.Model.Family().Name, rig.ListFindings(found))
		}
	}
}

func TestASnapshotOutlivesTheDateInAPrompt(t *testing.T) {
	m := testmodel.Tiny(t)
	on := func(day string) check.Options {
		return of(rig.FrontEnd{Model: m, Rendered: func(_ chat.Request, r *frontend.Rendered) error {
			date, err := m.Encode("Today is " + day + ".\n")
			r.PromptIDs = slices.Concat(r.PromptIDs[:3], date, r.PromptIDs[3:])
			return err
		}})
	}
	if found := compared(t, on("30 Dec 2026"), on("2 Jan 2027"), "/auto/one-call$"); len(found) > 0 {
		t.Errorf("got%s", rig.ListFindings(found))
	}
}
