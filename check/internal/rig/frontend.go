// Package rig is for the tests of the checks: front ends and servers with planted faults, and what to want of a run on
// them.
package rig

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/report"
)

// Fires runs a check without f's faults, where the cause must be absent, and with them, where it must be there.
func (f FrontEnd) Fires(t testing.TB, c *cause.Cause, only ...string) finding.Finding {
	t.Helper()
	sound := FrontEnd{Model: f.Model, Cases: f.Cases}.Run(t, only...)
	WantSound(t, sound)
	for _, found := range AllFindings(sound) {
		if c.Is(found) {
			t.Errorf("a sound front end has it too:%s", ListFindings([]finding.Finding{found}))
		}
	}
	return f.failsSnapshot(t, WantCause(t, f.Run(t, only...), c), only)
}

// FrontEnd is the built-in front end with the faults that are set. Without any it is sound.
type FrontEnd struct {
	Model *model.Model
	Cases string // a pattern; if it is set, only the cases that match it run
	// Node rewrites every node of every grammar, children first.
	Node func(grammar.Format) grammar.Format
	// Rendered changes the answer to a request, or fails it. It must replace the grammar, not change it in place.
	Rendered func(chat.Request, *frontend.Rendered) error
	// Output changes what the parser is given, whole and streamed. A stream of another length arrives token by token.
	Output func(*frontend.Output)
	// Reply changes a whole parse, and stream a streamed one.
	Reply  func(frontend.Output, *frontend.Reply) error
	Stream func(output frontend.Output, chunkLengths []int, stream *frontend.Stream) error
}

// Sound returns the front end without its faults.
func (f FrontEnd) Sound() frontend.Builtin { return frontend.Builtin{Model: f.Model} }

// Render implements [frontend.Renderer].
func (f FrontEnd) Render(ctx context.Context, request chat.Request) (frontend.Rendered, error) {
	rendered, err := f.Sound().Render(ctx, request)
	if g := rendered.Grammar; g != nil && f.Node != nil {
		rendered.Grammar = &grammar.Grammar{Format: g.Format.Rewrite(f.Node), Coverage: g.Coverage}
	}
	if err == nil && f.Rendered != nil {
		err = f.Rendered(request, &rendered)
	}
	return rendered, err
}

// Derender implements [frontend.Derenderer].
func (f FrontEnd) Derender(ctx context.Context, output frontend.Output) (frontend.Reply, error) {
	if f.Output != nil {
		f.Output(&output)
	}
	reply, err := f.Sound().Derender(ctx, output)
	if err == nil && f.Reply != nil {
		err = f.Reply(output, &reply)
	}
	return reply, err
}

// DerenderStream implements [frontend.Streamer].
func (f FrontEnd) DerenderStream(
	ctx context.Context, output frontend.Output, chunkLengths []int,
) (frontend.Stream, error) {
	if n := len(output.IDs); f.Output != nil {
		f.Output(&output)
		if len(output.IDs) != n {
			chunkLengths = slices.Repeat([]int{1}, len(output.IDs))
		}
	}
	stream, err := f.Sound().DerenderStream(ctx, output, chunkLengths)
	if err == nil && f.Stream != nil {
		err = f.Stream(output, chunkLengths, &stream)
	}
	return stream, err
}

// Run runs the named checks on f.
func (f FrontEnd) Run(t testing.TB, only ...string) []finding.Result {
	t.Helper()
	return Run(t, check.Options{Model: f.Model, FrontEnd: f, Only: only, Keep: Matching(f.Cases)})
}

// Catches runs the named checks without f's faults, where they must pass, and with them, where they must give this
// error.
func (f FrontEnd) Catches(t testing.TB, cause string, only ...string) finding.Finding {
	t.Helper()
	WantSound(t, FrontEnd{Model: f.Model, Cases: f.Cases}.Run(t, only...))
	return f.failsSnapshot(t, WantFinding(t, f.Run(t, only...), finding.Error, cause), only)
}

// failsSnapshot demands that an error which the checks found in f also fails the snapshot of a sound front end,
// and that the report opens with a change from right to wrong. It returns the finding.
func (f FrontEnd) failsSnapshot(t testing.TB, found finding.Finding, only []string) finding.Finding {
	t.Helper()
	if found.Severity != finding.Error || !testenv.Full() { // it takes twice as long as the test itself
		return found
	}
	dir, options := t.TempDir(), check.Options{Model: f.Model, Only: only, Keep: Matching(f.Cases)}
	options.FrontEnd = FrontEnd{Model: f.Model}
	if _, err := check.UpdateSnapshot(t.Context(), options, dir); err != nil {
		t.Fatal(err)
	}
	options.FrontEnd = f
	outcome, err := check.CompareSnapshot(t.Context(), options, dir)
	if err != nil {
		t.Fatal(err)
	}
	causes := (&report.Report{Results: outcome.Results}).Causes()
	if len(causes) == 0 {
		t.Errorf("the snapshot passes in spite of %v", found.Kind())
	} else if first := causes[0][0]; !strings.HasPrefix(first.Message, "right to wrong") {
		t.Errorf("for %v, the snapshot's report opens with:%s", found.Kind(), ListFindings(causes[0][:1]))
	}
	return found
}
