// Package unknowntool asks whether a grammar really constrains the calls of a case.
// That it accepts them proves little: free text accepts anything, so a grammar
// for the wrong format passes every replay.
package unknowntool

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/controls/callspans"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/vocab"
)

// Name is the check's name in reports.
const Name = "engaged"

// maxCalls bounds the calls that are probed, since each probe copies the generation.
const maxCalls = 16

// A Judge says of each generation whether the case's grammar, behind its gate if it has one, accepts it.
type Judge func(generations [][]int) ([]bool, error)

// Check renames each call of a case to a tool that does not exist, and demands
// that the grammar refuse it. The result has at most one finding. It is skipped
// if the case has no grammar or no calls, or is not accepted itself.
func Check(f *cases.File, c cases.Case, v *vocab.Vocab, admits Judge) (finding.Result, error) {
	result := finding.Result{Check: Name, Model: f.Model(), Case: f.Name(c)}
	if c.Grammar == nil {
		result.Skipped = "the case has no grammar"
		return result, nil
	}
	p := probe{Layout: callspans.Of(f, c, v), original: c, admits: admits}
	found, skipped, err := p.run()
	if found != nil {
		// Without a message or a family, that the text holds calls is only a guess.
		if c.Message == nil && callspans.FamilyOf(f) == nil {
			*found = cause.CallsUnconfirmed.Recast(*found)
		}
		found.Check, found.Case = result.Check, result.Case
		found.Repro = &finding.Repro{Outline: c.Grammar.Format.Outline(), CaseFile: f.Single(v, c).Encode()}
		found.Repro.Tokens = tokens.Listed(v, c.IDs)
		result.Findings = []finding.Finding{*found}
	}
	result.Skipped = skipped
	return result, err
}

type probe struct {
	*callspans.Layout
	original cases.Case
	admits   Judge
}

func (p probe) run() (found *finding.Finding, skipped string, err error) {
	if len(p.Calls) == 0 {
		if p.original.Message == nil {
			if found := p.missedTrigger(callspans.Span{Start: p.Visible, End: len(p.Text)}); found != nil {
				*found = cause.CallsUnconfirmed.Recast(*found)
				found.Message += ", so any call there is unconstrained"
				return found, "", nil
			}
		}
		return nil, "no call was found in the completion", nil
	}
	calls := p.Calls
	if len(calls) > maxCalls {
		calls = append(calls[:maxCalls-1:maxCalls-1], calls[len(calls)-1])
	}
	tools := p.ToolNames()
	if p.original.Request != nil {
		for _, tool := range p.original.Request.Tools {
			tools = append(tools, tool.Name)
		}
	}
	stranger := callspans.UnknownName(tools)
	generations := [][]int{p.original.IDs}
	for _, call := range calls {
		ids, err := p.ReplaceText(call.NameAt, stranger)
		if err != nil {
			//nolint:nilerr // the vocabulary cannot spell the probe, which is a reason to skip
			return nil, err.Error(), nil
		}
		generations = append(generations, ids)
	}
	admitted, err := p.admits(generations)
	if err != nil {
		return nil, "", err
	} else if !admitted[0] {
		return nil, "the grammar does not accept the case", nil
	}
	if i := slices.Index(admitted[1:], true); i >= 0 {
		return p.explain(calls[i], stranger), "", nil
	}
	return nil, "", nil
}

// explain says why the grammar admits a call under the name of no tool.
func (p probe) explain(call callspans.Call, stranger string) *finding.Finding {
	proof := fmt.Sprintf("the grammar also accepts %q in place of %q", stranger, call.Name)
	lead := callspans.Span{Start: p.Visible, End: call.NameAt.End}
	for _, earlier := range p.Calls {
		if earlier.End <= call.Start {
			lead.Start = earlier.End
		}
	}
	for _, trigger := range p.Triggers {
		at := lead.Start + strings.Index(p.Text[lead.Start:], trigger)
		if at >= lead.Start && at <= call.NameAt.Start &&
			at+len(trigger) > call.NameAt.Start {
			return p.at(call.NameAt.Start, cause.CallUnconstrained.With("unknown-name"),
				fmt.Sprintf("the trigger %q holds the tool's name, so a wrong name never fires it: %s", trigger, proof))
		}
	}
	if found := p.missedTrigger(lead); found != nil {
		found.Message += ", so the call is unconstrained: " + proof
		return found
	}
	fired := func(trigger string) bool { return strings.Contains(p.Text[p.Visible:lead.End], trigger) }
	if len(p.Triggers) > 0 && !slices.ContainsFunc(p.Triggers, fired) {
		return p.at(call.NameAt.Start, cause.TriggerNeverFired,
			fmt.Sprintf("the trigger %q never fired, so the call is unconstrained: %s", p.Triggers[0], proof))
	}
	return p.at(call.NameAt.Start, cause.CallUnconstrained, "the call is unconstrained: "+proof)
}

var firstMarker = regexp.MustCompile(`^\s*(?:<[^<>]+>|\[[^\[\]]+\])`)

// missedTrigger looks in a span where no trigger begins for the marker with which one would.
func (p probe) missedTrigger(s callspans.Span) *finding.Finding {
	for _, trigger := range p.Triggers {
		if at := strings.Index(p.Text[s.Start:], trigger); at >= 0 && s.Start+at < s.End {
			return nil
		}
	}
	for _, trigger := range p.Triggers {
		marker := strings.TrimSpace(firstMarker.FindString(trigger))
		for _, token := range p.Vocab.Added() {
			if marker == "" && len(token.Text) > 1 && strings.HasPrefix(trigger, token.Text) {
				marker = token.Text
			}
		}
		if at := strings.Index(p.Text[s.Start:s.End], marker); marker != "" && at >= 0 {
			written := safetext.Head(p.Text[s.Start+at:], len(trigger)+8)
			found := p.at(s.Start+at, cause.TriggerNeverFired,
				fmt.Sprintf("the trigger %q never fired: the completion has %q", trigger, written))
			found.Expected, found.Actual = trigger, written
			return found
		}
	}
	return nil
}

func (p probe) at(offset int, c *cause.Cause, message string) *finding.Finding {
	index := p.Index(offset)
	return new(c.Newf("%s", message).At(index, p.original.IDs[index]))
}
