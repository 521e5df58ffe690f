package stop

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
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/replay"
)

// checkStopSets looks for the token that ends g's turn in the front end's stop set and in each of the model's files.
// Sets that differ only in other tokens do no harm.
func checkStopSets(t *pass.Trial, g *generation.Generation) error {
	last := len(g.IDs) - 1
	end, text := g.IDs[last], t.Vocab.Text(g.IDs[last])
	if !templateEnds(t.Pass, g) {
		return outcome.Skipf("the template writes no stop token after this turn")
	}
	if !slices.Contains(g.Rendered.StopIDs, end) {
		f := cause.StopTokenMissing.Newf("the template ends the turn on %q (ID %d), "+
			"which the front end's stop set %v lacks, so generation runs on", text, end, g.Rendered.StopIDs)
		t.Report(g, f.At(last, end))
	}
	var lacking []string
	sets := t.Model.StopSets()
	for _, file := range []struct {
		name string
		ids  []int
	}{
		{"generation_config.json", sets.Generation},
		{"config.json", sets.Config},
		{"tokenizer_config.json", sets.Tokenizer},
	} {
		if len(file.ids) > 0 && !slices.Contains(file.ids, end) {
			lacking = append(lacking, fmt.Sprint(file.name, " has ", file.ids))
		}
	}
	if lacking != nil {
		f := cause.StopTokenMissing.Blaming(finding.Model).
			Newf("the template ends the turn on %q (ID %d), but %s; an engine must join the sets of all files",
				text, end, strings.Join(lacking, " and "))
		t.Report(g, f.At(last, end))
	}
	return nil
}

// templateEnds reports whether g's stop token is the template's own, and not one that was added for want of it.
func templateEnds(p *pass.Pass, g *generation.Generation) bool {
	text, err := p.Model.Render(probe.History(g.Request, *g.Message))
	return err == nil && strings.Contains(text, p.Vocab.Decode(g.IDs[max(0, len(g.IDs)-3):]))
}

// checkStopText looks for stop tokens in the grammar's literals. XGrammar matches
// one as text only where that completes the grammar, and older versions never do.
func checkStopText(t *pass.Trial, g *generation.Generation) error {
	if g.Rendered.Grammar == nil {
		return judge.Absent(g)
	}
	verdict, err := t.Judge.Verdict(g)
	if err != nil {
		return err
	}
	literals := grammarLiterals(g.Rendered.Grammar.Format)
	for _, stop := range g.Rendered.StopIDs {
		text := t.Vocab.Text(stop)
		i := slices.IndexFunc(literals, func(literal string) bool { return strings.Contains(literal, text) })
		if text == "" || i < 0 {
			continue
		}
		f := cause.Rejected.With("stop-token-in-text").
			Blaming(finding.Engine).
			Newf("the grammar's literal %q holds the stop token %q (ID %d), "+
				"which XGrammar takes as text only at the very end of the grammar",
				literals[i], text, stop)
		if verdict.Outcome == replay.Rejected && g.IDs[verdict.Index] == stop {
			f = cause.Rejected.With("stop-token-in-text").
				Newf("%s, so the template's turn is rejected", f.Message).
				At(verdict.Index, stop)
		}
		t.Report(g, f)
	}
	return nil
}

// grammarLiterals returns the texts that a format demands somewhere.
func grammarLiterals(format grammar.Format) []string {
	var literals []string
	for node := range format.All() {
		for _, field := range []string{"value", "begin", "end", "separator", "triggers"} {
			for _, v := range append([]chat.Value{node.Get(field)}, node.Get(field).Items()...) {
				if v.Kind() == chat.KindString {
					literals = append(literals, v.Text())
				}
			}
		}
	}
	return literals
}
