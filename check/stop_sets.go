package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/replay"
)

// checkStopSets looks for the token that ends g's turn in the front end's stop set and in each of the model's files.
// Sets that differ only in other tokens do no harm.
func (t *trial) checkStopSets(g *generation) error {
	last := len(g.ids) - 1
	end, text := g.ids[last], t.vocab.Text(g.ids[last])
	if !t.templateEnds(g) {
		return skipf("the template writes no stop token after this turn")
	}
	if !slices.Contains(g.rendered.StopIDs, end) {
		f := errorf("stop-token-missing", "the template ends the turn on %q (ID %d), which the front end's stop set %v lacks, so generation runs on",
			text, end, g.rendered.StopIDs)
		t.report(g, f.At(last, end))
	}
	var lacking []string
	sets := t.model.StopSets()
	for _, file := range []struct {
		name string
		ids  []int
	}{{"generation_config.json", sets.Generation}, {"config.json", sets.Config}, {"tokenizer_config.json", sets.Tokenizer}} {
		if len(file.ids) > 0 && !slices.Contains(file.ids, end) {
			lacking = append(lacking, fmt.Sprint(file.name, " has ", file.ids))
		}
	}
	if lacking != nil {
		f := warningf("stop-sets-disagree", "the template ends the turn on %q (ID %d), but %s; an engine must join the sets of all files",
			text, end, strings.Join(lacking, " and "))
		t.report(g, f.At(last, end))
	}
	return nil
}

// templateEnds reports whether g's stop token is the template's own, and not one that was added for want of it.
func (s *session) templateEnds(g *generation) bool {
	history := g.request
	history.Messages, history.AddGenerationPrompt = slices.Concat(history.Messages, []chat.Message{*g.message}), new(false)
	text, err := s.model.Render(history)
	return err == nil && strings.Contains(text, s.vocab.Decode(g.ids[max(0, len(g.ids)-3):]))
}

// checkStopText looks for stop tokens in the grammar's literals. XGrammar matches
// one as text only where that completes the grammar, and older versions never do.
func (t *trial) checkStopText(g *generation) error {
	verdict, err := t.walk(g)
	if err != nil {
		return err
	}
	literals := grammarLiterals(g.rendered.Grammar.Format)
	for _, stop := range g.rendered.StopIDs {
		text := t.vocab.Text(stop)
		i := slices.IndexFunc(literals, func(literal string) bool { return strings.Contains(literal, text) })
		if text == "" || i < 0 {
			continue
		}
		f := warningf("stop-token-is-grammar-text", "the grammar's literal %q holds the stop token %q (ID %d), which XGrammar takes as text only at the very end of the grammar",
			literals[i], text, stop)
		if verdict.Outcome == replay.Rejected && g.ids[verdict.Index] == stop {
			f = errorf(f.Cause, "%s, so the template's turn is rejected", f.Message).At(verdict.Index, stop)
		}
		t.report(g, f)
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
