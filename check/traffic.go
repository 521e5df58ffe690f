package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/checks/chunking"
	"github.com/tokenzero/tokenzero/check/internal/checks/template"
	"github.com/tokenzero/tokenzero/check/internal/checks/values"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/traffic"
	"github.com/tokenzero/tokenzero/internal/traffic/audit"
	"github.com/tokenzero/tokenzero/internal/traffic/written"
	"github.com/tokenzero/tokenzero/report"
)

// Traffic names a log whose answers are played in place of the corpus.
type Traffic struct {
	Logs []string
	// Sample is the most answers to play. With 0, as many are played as fit in four minutes, or all at the full tier.
	Sample int
}

// trafficChecks play an answer through the grammar, the parser and the stream.
var trafficChecks = []string{template.Check.Name, values.Check.Name, chunking.Check.Name}

const (
	// trafficTime leaves room, within four minutes, for starting a server and writing the report.
	trafficTime = 220 * time.Second
	sampleBytes = 48 << 20
	// Answers are played in batches, which grow for as long as they are quick.
	firstBatch, largestBatch, quickBatch = 2, 256, 2 * time.Second
)

var errTimeIsUp = errors.New("not one answer was played in time; --effort 2 doubles it")

// RunTraffic is [Run] for the answers in a log. It returns one result for each check, with examples of each fault,
// and the counts. Of the options, those that choose cases have no effect, and Effort multiplies the time.
func RunTraffic(ctx context.Context, options Options, log Traffic) ([]finding.Result, *report.Traffic, error) {
	deadline := time.Now().Add(trafficTime * time.Duration(max(options.Effort, 1)))
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	p, err := openTraffic(ctx, options, log)
	if err != nil {
		return nil, nil, err
	}
	defer p.Target.Close()
	if options.Tier == corpus.Full.String() && log.Sample == 0 {
		err = p.playAll()
	} else {
		err = p.playSample(log.Sample, deadline, cancel)
	}
	if err == nil {
		err = p.files.Unanswered()
	}
	return p.counts.Results(p.totals...), p.counts, err
}

// trafficRun hands the runner a log, one batch of answers at a time, and keeps only the counts.
type trafficRun struct {
	*runner
	checks []*pass.Check
	log    traffic.Log
	finder *written.Finder

	counts *report.Traffic
	files  audit.Files
	totals []finding.Result // of each check
}

func openTraffic(ctx context.Context, options Options, log Traffic) (*trafficRun, error) {
	if slices.ContainsFunc(options.Only, func(name string) bool { return !slices.Contains(trafficChecks, name) }) {
		return nil, fmt.Errorf("a log is played only by the checks %s", strings.Join(trafficChecks, ", "))
	} else if len(options.Only) == 0 {
		options.Only = trafficChecks
	}
	checks, _ := selected(options.Only) // they are known
	options.Tools, options.Cases, options.Shards = nil, nil, 0
	r, err := open(ctx, options, nil)
	if err != nil {
		return nil, err
	}
	p := &trafficRun{runner: r, checks: checks, log: traffic.Log{Paths: log.Logs, Prompts: true}}
	p.counts, p.finder, p.files = report.NewTraffic(), written.NewFinder(r.Model), audit.NewFiles(p.log)
	var unmet []error
	for _, c := range checks {
		total := finding.Result{Check: c.Name, Model: path.Base(r.Model.Name()), Skipped: "no answer was judged"}
		if err := c.Unmet(r.For(c).Target); err != nil {
			total.Skipped = err.Error()
			total.Layers = []string{c.Layer}
			unmet = append(unmet, err)
		}
		p.totals = append(p.totals, total)
	}
	if r.Family == nil {
		err = errors.New("the model's family is unknown, so what its outputs mean is too; name one with --family")
	} else if len(unmet) == len(checks) {
		err = fmt.Errorf("no answer can be played: %w", unmet[0])
	}
	if err != nil {
		r.Target.Close()
		return nil, err
	}
	// A real output is one that the masks have let through, or that no grammar was asked about.
	r.Target.XGrammar.SkipsMasks = func(chat.Request) bool { return true }
	r.Target.XGrammar.OneOff = true
	return p, nil
}

// eachPlayable counts the records that hold no answer to play, and hands on the rest.
func (p *trafficRun) eachPlayable(use func(*traffic.Exchange) error) error {
	for e, err := range traffic.Read(p.Ctx, p.log) {
		switch {
		case err != nil:
		case e.Problem != "" || e.Skip != "":
			p.counts.Add(audit.AnswerOf(e))
		default:
			p.files.Note(audit.AnswerOf(e))
			err = use(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *trafficRun) playAll() error {
	var batch []*traffic.Exchange
	flush := func() error {
		answers, err := p.play(batch)
		for _, a := range answers {
			p.counts.Add(a)
		}
		batch = nil
		return err
	}
	err := p.eachPlayable(func(e *traffic.Exchange) error {
		batch = append(batch, e)
		if len(batch) < largestBatch {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// playSample plays answers in a seeded order, until it has size of them or, without one, until the time is up.
func (p *trafficRun) playSample(size int, deadline time.Time, cancel context.CancelCauseFunc) error {
	sampler := traffic.NewSampler(p.Seed, sampleBytes*p.budget.Effort)
	if err := p.eachPlayable(func(e *traffic.Exchange) error { sampler.Offer(e); return nil }); err != nil {
		return err
	}
	order := sampler.Order()
	if size > 0 {
		order = order[:min(size, len(order))]
	} else {
		left := max(time.Until(deadline), trafficTime/4) // reading a huge log may have taken it all
		defer time.AfterFunc(left, func() { cancel(errTimeIsUp) }).Stop()
	}
	var answers []report.Answer
	var err error
	for n := firstBatch; len(answers) < len(order) && err == nil; {
		var batch []*traffic.Exchange
		for _, d := range order[len(answers):min(len(order), len(answers)+n)] {
			batch = append(batch, d.Exchange)
		}
		start := time.Now()
		var more []report.Answer
		more, err = p.play(batch)
		answers = append(answers, more...)
		if p.options.Progress != nil {
			p.options.Progress(len(answers), len(order))
		}
		if time.Since(start) < quickBatch {
			n = min(2*n, largestBatch)
		} else if time.Since(start) > 8*quickBatch { // the batch that the deadline ends is lost
			n = max(n/2, firstBatch)
		}
	}
	p.countSample(sampler, order[:len(answers)], answers)
	if answers != nil && errors.Is(context.Cause(p.Ctx), errTimeIsUp) {
		return nil
	}
	return err
}

// countSample counts the answers in the log's order. Only the unbroken run of random ones gives the interval,
// since those that were taken for their tools overstate the rare tools.
func (p *trafficRun) countSample(sampler *traffic.Sampler, played []*traffic.Drawn, answers []report.Answer) {
	byNumber, byRank := map[int]report.Answer{}, map[int]*report.Answer{}
	var tools []string
	for i, d := range played {
		byNumber[d.Number], byRank[d.Rank] = answers[i], &answers[i]
		tools = append(tools, d.ToolNames()...)
	}
	for _, number := range slices.Sorted(maps.Keys(byNumber)) {
		p.counts.Add(byNumber[number])
	}
	sample := &report.Sample{Played: len(played)}
	sample.Of, sample.Tools = sampler.Offered()
	if sample.Of == sample.Played {
		return
	}
	judged, whole := 0, 0
	for rank := 0; byRank[rank] != nil; rank++ {
		if a := byRank[rank]; a.Skip == "" {
			judged++
			if a.Losses == nil {
				whole++
			}
		}
	}
	sample.ToolsPlayed = min(len(lo.Uniq(tools)), sample.Tools)
	sample.Low, sample.High = traffic.Interval(whole, judged)
	p.counts.Sample = sample
}
