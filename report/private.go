package report

import (
	"slices"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/format/requests"
)

// withoutPrompts returns the report as it may be shown: a finding on one of the user's own requests loses all that
// holds the request. On a log it loses the rest of the answer too.
func (r *Report) withoutPrompts() *Report {
	if r.ShowPrompts {
		return r
	}
	shown := *r
	shown.Results, shown.accepted = slices.Clone(r.Results), lo.Assign(r.accepted)
	for i, result := range r.Results {
		if !result.Private {
			continue
		}
		shown.Results[i].Findings = slices.Clone(result.Findings)
		for n, f := range result.Findings {
			shown.Results[i].Findings[n] = r.redacted(f)
		}
		shown.accepted[i] = slices.Clone(r.accepted[i])
		for n, known := range r.accepted[i] {
			shown.accepted[i][n].Finding = r.redacted(known.Finding)
		}
	}
	return &shown
}

func (r *Report) redacted(f finding.Finding) finding.Finding {
	if f.Repro == nil {
		return f
	}
	request, _ := chat.DecodeRequest(f.Repro.Request) // without one, there is no prompt to take out
	for _, text := range []*string{&f.Message, &f.Expected, &f.Actual, &f.Witness} {
		*text = requests.WithoutPrompt(*text, request)
	}
	f.Repro = (&finding.Repro{Tokens: f.Repro.Tokens, Seed: f.Repro.Seed})
	if r.Traffic != nil {
		f.Repro = nil
	}
	return f
}
