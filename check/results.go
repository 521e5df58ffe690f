package check

import (
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/check/internal/checks/chattemplate"
	"github.com/tokenzero/tokenzero/check/internal/checks/chunking"
	"github.com/tokenzero/tokenzero/check/internal/checks/prompt"
	"github.com/tokenzero/tokenzero/check/internal/checks/template"
	"github.com/tokenzero/tokenzero/check/internal/checks/values"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// results collects the trials' results.
func (r *runner) results(trials []*planned) []finding.Result {
	reportFaults(trials)
	leaveToPrompt(trials)
	setReach(trials)
	all := make([]finding.Result, len(trials))
	for i, t := range trials {
		result := &t.Result
		if result.Failed() {
			result.Skipped, result.SkipKind = "", ""
		} else if !t.finished {
			result.Skipped, result.SkipKind = "the run ended before this case did", finding.Undecided
			t.cover(r.Pass)
		}
		result.Notes = append(result.Notes, "full vocabulary")
		if fidelity := r.Model.Fidelity(); fidelity != "original" {
			result.Notes = append(result.Notes, fidelity+" tokenizer")
		}
		if r.options.Timed != nil {
			r.options.Timed(t.took)
		}
		cause.Fired(result.Findings...)
		all[i] = *result
	}
	return all
}

// reportFaults reports each fault that stops cases before they can judge, such as a 500, once.
// The other cases that it stops are skipped.
func reportFaults(trials []*planned) {
	type key struct{ cause, message string }
	owners := map[key]*planned{}
	for _, t := range trials {
		if f := t.Stopped; f != nil {
			k, home := key{f.Cause, f.Message}, home(f)
			if owner := owners[k]; owner == nil || owner.Result.Check != home && t.Result.Check == home {
				owners[k] = t
			}
		}
	}
	for _, t := range trials {
		f := t.Stopped
		if f == nil {
			continue
		}
		t.Result.Skipped, t.Result.SkipKind = f.Message, finding.Covered
		if owner := owners[key{f.Cause, f.Message}]; owner == t {
			t.ReportFault()
		} else {
			t.Result.Skipped = fmt.Sprintf("stopped by the %s that %s reports for %s",
				f.Cause, owner.Result.Check, owner.Result.Case)
			t.Result.SharedCauses = append(t.Result.SharedCauses,
				cause.With(f.Generation.Mark(f.Finding), owner.Trigger).Kind())
		}
	}
}

// leaveToPrompt takes from chat-template the faults of a server's prompt that the check prompt reports too.
func leaveToPrompt(trials []*planned) {
	type fault struct {
		cause string
		blame finding.Blame
	}
	reported := map[fault]bool{}
	for _, t := range trials {
		for _, f := range t.Result.Findings {
			if t.check == prompt.Check {
				reported[fault{f.Cause, f.Blame}] = true
			}
		}
	}
	for _, t := range trials {
		if t.check != chattemplate.Check {
			continue
		}
		failed := t.Result.Failed()
		t.Result.Findings = slices.DeleteFunc(t.Result.Findings, func(f finding.Finding) bool {
			return reported[fault{f.Cause, f.Blame}]
		})
		if failed && !t.Result.Failed() {
			t.Result.Skipped, t.Result.SkipKind = "the check prompt reports the same fault", finding.Covered
		}
	}
}

// home returns the check that reports a fault if it meets it: the plainest one that makes the failed call.
func home(f *outcome.Fault) string {
	switch {
	case f.Generation == nil || f.Generation.Step == generation.RenderStep:
		return template.Check.Name
	case f.Generation.Step == generation.DerenderStep:
		return values.Check.Name
	}
	return chunking.Check.Name
}

// setReach marks as everyday the faults that a core case or one of the user's own meets, wherever they are reported.
func setReach(trials []*planned) {
	everyday := map[finding.Kind]bool{}
	for _, t := range trials {
		if t.Tier != corpus.Core && !t.callsUserTool() {
			continue
		}
		for _, kind := range t.Result.SharedCauses {
			everyday[kind] = true
		}
		for _, f := range t.Result.Findings {
			everyday[f.Kind()] = true
		}
	}
	for _, t := range trials {
		for i, f := range t.Result.Findings {
			t.Result.Findings[i].Reach = finding.Rare
			if everyday[f.Kind()] {
				t.Result.Findings[i].Reach = finding.Everyday
			}
		}
	}
}

// callsUserTool tells a case that calls one of the user's tools from one that only stands for its free text.
func (t *planned) callsUserTool() bool {
	return len(t.Tools) > 0 && (t.Example == nil || t.Example.Varies == corpus.UserTool)
}
