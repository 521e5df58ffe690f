package check

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"strconv"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/traffic"
	"github.com/tokenzero/tokenzero/internal/traffic/audit"
	"github.com/tokenzero/tokenzero/internal/traffic/written"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
	"github.com/tokenzero/tokenzero/report"
)

// play runs the checks on a batch of exchanges, and returns what became of each.
func (p *trafficRun) play(batch []*traffic.Exchange) ([]report.Answer, error) {
	answers, outputs := make([]report.Answer, len(batch)), make([]written.Output, len(batch))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, e := range batch {
		group.Go(func() error {
			output, err := p.finder.Find(e)
			if err == nil && !output.Ended && len(output.Faults) == 0 {
				err = errors.New("max_tokens cut the answer off")
			}
			a := audit.AnswerOf(e)
			a.Server, a.Delivery = "", "" // they are those of the log, and not of this run
			answers[i], outputs[i] = audit.WithOutput(a, p.checks[0].Name, output, err), output
			return nil
		})
	}
	_ = group.Wait() // none fails

	// What the model itself got wrong is not played: no server is to blame for it.
	var sound []cases.Case
	for i, output := range outputs {
		if answers[i].Skip == "" && answers[i].Losses == nil {
			output.Case.Variant = strconv.Itoa(i)
			sound = append(sound, output.Case)
		}
	}
	trials, err := p.try(sound)
	if err != nil {
		return nil, err
	}
	for i := range answers {
		if own := trials[strconv.Itoa(i)]; own != nil {
			p.settle(&answers[i], own)
		}
	}
	return answers, nil
}

// try has the runner plan and execute the trials of some outputs, and returns them by variant.
func (p *trafficRun) try(outputs []cases.Case) (map[string][]*planned, error) {
	defer p.Target.Forget()
	group, ctx := errgroup.WithContext(p.Ctx)
	budget := pass.Budget{Tier: corpus.Core, Effort: 1}
	r := &runner{pass.New(ctx, p.Target, p.Corpus.WithLogged(outputs), p.Seed, budget), p.options, budget}
	r.options.Progress, r.options.Keep = nil, nil
	trials := slices.DeleteFunc(r.plan(p.checks), func(t *planned) bool {
		return t.Example == nil || t.Example.Varies != corpus.Logged
	})
	byVariant := lo.GroupBy(trials, func(t *planned) string { return t.Example.Recorded.Variant })
	return byVariant, r.execute(group, trials)
}

// settle says in an answer what its trials found. It is whole only if it reached the last part that the front end has.
func (p *trafficRun) settle(a *report.Answer, trials []*planned) {
	for _, t := range trials {
		sameFault := func(l report.Loss) bool { return l.Cause == t.Stopped.Cause }
		if t.Stopped != nil && !slices.ContainsFunc(a.Losses, sameFault) {
			t.ReportFault()
		}
		for _, f := range t.Result.Findings {
			if impact := cause.Of(f.Cause).Impact; impact != cause.Cosmetic && impact != cause.Cost {
				a.Losses = append(a.Losses, report.Loss{Finding: f})
			}
		}
		p.addToTotal(t)
	}
	for _, t := range trials {
		switch skipped := t.Result.Skipped; {
		case a.Losses != nil || skipped == "" || t.check.Unmet(t.Target) != nil:
		case skipped == layer.NoGrammar: // nothing stands in its way
		default:
			a.Skip = cmp.Or(a.Skip, requests.WithoutPrompt(skipped, t.Example.Request))
		}
	}
}

// addToTotal notes in a check's one result what a trial has covered.
func (p *trafficRun) addToTotal(t *planned) {
	total := &p.totals[slices.Index(p.checks, t.check)]
	switch {
	case t.Result.SkipKind == finding.Undecided && t.Result.Skipped != "":
		total.Skipped, total.SkipKind = requests.WithoutPrompt(t.Result.Skipped, t.Example.Request), finding.Undecided
	case total.SkipKind == finding.Undecided:
	case t.Result.Skipped == "":
		total.Skipped = ""
	case total.Skipped != "":
		total.Skipped = requests.WithoutPrompt(t.Result.Skipped, t.Example.Request)
	}
	if slices.Contains(t.Result.Layers, t.check.Layer) && (t.Result.Skipped == "" || total.Skipped != "") {
		total.Layers = []string{t.check.Layer}
	}
}
