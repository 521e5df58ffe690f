package tokenizations

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/judge"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
	"github.com/tokenzero/tokenzero/replay"
	"github.com/tokenzero/tokenzero/vocab"
)

func plan(p *pass.Pass) ([]pass.Job, error) {
	jobs := p.Diagnose(p.Corpus.Where((*corpus.Example).HasPlainValues), p.Writer.WriteAdmitted, examine)
	for i, job := range jobs {
		e := job.Example
		jobs[i].Tier, jobs[i].Kind = corpus.Default, fmt.Sprint(e.Turn()&(corpus.Thinks|corpus.Calls))
		if e.Varies != corpus.TurnShape || len(e.Request.Tools) != 1 || e.Turn() == corpus.Says || e.Lenient {
			jobs[i].Tier = corpus.Full
		}
	}
	return jobs, nil
}

// spelling is a generation in other tokens.
type spelling struct {
	*generation.Generation
	what   string
	marker *vocab.Token // that is spelled from ordinary tokens, if one is
}

func examine(p *pass.Pass, g *generation.Generation) ([]outcome.Symptom, error) {
	// Only what the other tokens change is a finding here.
	already, parserErr := parseBothWays(p, g, true)
	if parserErr != nil && (!outcome.IsSkip(parserErr) || g.Rendered.Grammar == nil) {
		return nil, parserErr
	}
	spellings, err := spellings(p, g, p.RandomFor("tokenizations "+g.Example.Name))
	if err != nil {
		return nil, err
	}
	var found []outcome.Symptom
	for _, sp := range spellings {
		more, err := judgeSpelling(p, g, sp, parserErr == nil && len(already) == 0)
		if err != nil {
			return nil, err
		}
		for _, m := range more {
			m.Trigger = "split-text"
			if sp.marker != nil {
				m.Trigger = "spelled-marker"
			}
			m.Message = "with " + sp.what + ", " + m.Message
			found = outcome.AppendNew(found, m)
		}
	}
	switch {
	case parserErr != nil:
		return found, outcome.Skipf("only the grammar was asked: %v", parserErr)
	case len(already) > 0:
		return found, outcome.Coveredf("the tokenizer's own tokens do not parse, which another check reports")
	}
	return found, nil
}

func judgeSpelling(
	p *pass.Pass, original *generation.Generation, sp spelling, askParser bool,
) ([]outcome.Symptom, error) {
	meant := sp.marker == nil
	verdict, err := p.Judge.Verdict(sp.Generation)
	switch {
	case err != nil:
		return nil, err
	case judge.Forbids(verdict) && sp.marker != nil:
		return nil, nil // the grammar insists on the marker's own token, so the model cannot write this
	case judge.Forbids(verdict):
		f, err := p.Judge.Explain(sp.Generation, verdict)
		return outcome.Symptoms(sp.Generation, f), err
	case verdict.Outcome == replay.Accepted && sp.marker != nil && sp.OnXGrammar():
		if meant, err = readsAsMarker(p, original, *sp.marker); err != nil {
			return nil, err
		}
	}
	if !askParser {
		return nil, nil
	}
	return parseBothWays(p, sp.Generation, meant)
}

// readsAsMarker reports whether the grammar takes a marker's bytes for the
// marker. If it does not, a parser is free to take them for text.
func readsAsMarker(p *pass.Pass, g *generation.Generation, marker vocab.Token) (bool, error) {
	compiled, err := p.Masks.Of(g)
	if err != nil {
		return false, err
	}
	if start, _ := compiled.Start(g.IDs); slices.Index(g.IDs, marker.ID) < start {
		return false, nil
	}
	if format := g.Rendered.Grammar.Format; !tokens.NamedIn(format) &&
		strings.Contains(format.Value().String(), strings.Trim(chat.String(marker.Text).String(), `"`)) {
		return true, nil
	}
	withoutMarker := slices.DeleteFunc(slices.Clone(g.IDs), func(id int) bool { return id == marker.ID })
	verdict, err := p.Judge.Verdict(g.With(withoutMarker))
	return verdict.Outcome == replay.Rejected && !tokens.NamedIn(g.Rendered.Grammar.Format), err
}

// parseBothWays returns the errors of g's whole parse, or else of its stream.
// Unless g is known to mean its message, the two only have to agree.
func parseBothWays(p *pass.Pass, g *generation.Generation, meant bool) ([]outcome.Symptom, error) {
	whole, parsed, err := p.Target.Parse(g)
	if err != nil {
		return nil, err
	}
	if found := compare.Messages(g.Expected(), whole.Message); meant && outcome.HasError(found) {
		return outcome.Symptoms(parsed, found...), nil
	}
	stream, err := p.Target.Stream(g, g.PerToken())
	if outcome.IsSkip(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	found := compare.Messages(whole.Message, stream.Reply().Message)
	if !outcome.HasError(found) {
		return nil, nil
	}
	f := found[0]
	f.Delivery = finding.Streamed
	f.Message = "the stream differs from the whole parse: " + f.Message
	if !meant {
		f = cause.FormatAmbiguous.Recast(f) // no grammar leads the model to this spelling
	}
	return outcome.Symptoms(g.Streamed(g.PerToken()), f), nil
}
