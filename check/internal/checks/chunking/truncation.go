package chunking

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

// planTruncation returns the jobs that end an output at every token, as max_tokens does.
func planTruncation(p *pass.Pass) []pass.Job {
	jobs := p.Diagnose(p.Corpus.Where((*corpus.Example).HasPlainValues), p.Writer.WriteAdmitted, examineTruncation)
	c := p.Corpus
	tiers := map[*corpus.Example]corpus.Tier{
		c.Basic(corpus.Auto, corpus.Calls):                   corpus.Core,
		c.Basic(corpus.Auto, corpus.Thinks|corpus.Says):      corpus.Core,
		c.Basic(corpus.Auto, corpus.Calls|corpus.CallsAgain): corpus.Default,
		c.Basic(corpus.Auto, corpus.Everything):              corpus.Default,
		c.Basic(corpus.Required, corpus.Calls):               corpus.Default,
		c.Basic(corpus.Named, corpus.Calls):                  corpus.Default,
	}
	for i, job := range jobs {
		tier, listed := tiers[job.Example]
		if !listed {
			tier = corpus.Full
		}
		jobs[i].Name, jobs[i].Tier, jobs[i].Kind = job.Name+"-cut-off", tier, ""
	}
	return jobs
}

// cutsOf returns after how many tokens to cut g off. The most telling places are after the first token of
// reasoning, content, each call's name and its last value, and before the stop token.
func cutsOf(p *pass.Pass, g *generation.Generation) []int {
	cuts := []int{len(g.IDs) - 1}
	spelled, at := g.Spelled(), 0
	texts := []string{g.Message.ReasoningText(), g.Message.ContentText()}
	for _, call := range g.Message.ToolCalls {
		all := corpus.ArgumentTexts(call)
		texts = append(append(texts, call.Name), all[max(0, len(all)-1):]...)
	}
	for _, text := range texts {
		if i := strings.Index(spelled.Text[at:], text); text != "" && i >= 0 {
			cuts = append(cuts, spelled.Index(at+i)+1)
			at += i + len(text)
		}
	}
	others := lo.RangeFrom(1, len(g.IDs)-1)
	cuts = append(cuts, pass.Afford(p, target.Streams, others, len(others))...)
	return slices.Compact(slices.Sorted(slices.Values(cuts)))
}

func examineTruncation(p *pass.Pass, g *generation.Generation) ([]outcome.Symptom, error) {
	whole, _, err := p.Target.Parse(g)
	if err != nil {
		return nil, err
	}
	if compare.Differ(g.Expected(), whole.Message) {
		return nil, outcome.Coveredf("the complete output does not parse, which the values check reports")
	}
	ends := callEnds(p, g)
	var found []outcome.Symptom
	for _, n := range cutsOf(p, g) {
		cut := g.With(g.IDs[:n])
		complete, _ := slices.BinarySearch(ends, n+1)
		more, err := judgeCut(p, cut, g.Expected(), complete)
		if err != nil {
			return nil, err
		}
		for _, m := range more {
			m.Message = fmt.Sprintf("cut off after %q, %s", safetext.Tail(cut.Text(), 40), m.Message)
			m.Delivery = finding.CutOff
			m.Finding = m.At(n-1, g.IDs[n-1])
			found = outcome.AppendNew(found, m)
		}
	}
	return found, nil
}

// callEnds returns for each call a number of tokens by which it is surely over:
// where the output parts from one that ends with that call.
func callEnds(p *pass.Pass, g *generation.Generation) (ends []int) {
	m := *g.Message
	for n := 1; n < len(g.Message.ToolCalls); n++ {
		m.ToolCalls = g.Message.ToolCalls[:n]
		shorter, err := p.Writer.WriteMessage(g.Request, m)
		if err != nil {
			return ends
		}
		// By bytes, since the tokens may part earlier: "}}" and "]" against "}" and "},".
		shared := tokens.CommonPrefix([]byte(p.Vocab.Decode(shorter.IDs)), []byte(p.Vocab.Decode(g.IDs)))
		ends = append(ends, g.Spelled().Covering(shared+1))
	}
	return ends
}

// judgeCut parses an output that was cut off, in both ways. The first complete calls of want are over by then.
func judgeCut(p *pass.Pass, cut *generation.Generation, want chat.Message, complete int) ([]outcome.Symptom, error) {
	whole, parsed, err := p.Target.Parse(cut)
	if err != nil {
		return nil, err
	}
	found := outcome.Symptoms(parsed, compareCut(p, want, complete, whole)...)
	lengths := cut.PerToken()
	if n := len(cut.IDs); n > 2 && p.Target.Can(target.SetsChunks) { // token by token would take a server n² requests
		lengths = []int{n - 1, 1}
	}
	stream, err := p.Target.Stream(cut, lengths)
	if outcome.IsSkip(err) {
		return found, nil
	} else if err != nil {
		return nil, err
	}
	streamed := stream.Reply()
	own := compareCut(p, want, complete, streamed)
	if len(found) == 0 && len(own) == 0 && !sameTexts(p, whole.Message, streamed.Message) {
		f := cause.ContentChanged.When(finding.CutOff).Newf("the text differs from the whole parse's")
		own = outcome.One(compare.Showing(f, whole.Message, streamed.Message))
	}
	for _, f := range own {
		if !slices.ContainsFunc(found, func(w outcome.Symptom) bool { return w.Kind() == f.Kind() }) {
			f.Message = "and streamed, " + f.Message
			found = append(found, outcome.Symptom{Finding: f, Generation: cut.Streamed(lengths)})
		}
	}
	return found, nil
}

// compareCut judges the reply to an output that was cut off. The unfinished
// call may be there in part or not at all: a stream cannot take it back.
func compareCut(p *pass.Pass, want chat.Message, complete int, reply frontend.Reply) []finding.Finding {
	got := reply.Message
	var found []finding.Finding
	if outcome.HasError(compare.Calls(want.ToolCalls[:complete], got.ToolCalls[:min(complete, len(got.ToolCalls))])) {
		found = append(found, cause.CallLost.When(finding.CutOff).Newf("a call that had finished is lost or changed"))
	}
	content := strings.TrimSpace(got.ContentText())
	text := withoutUnfinishedEnd(p, content)
	if i := slices.IndexFunc(p.Markup.Markers, func(m string) bool { return strings.Contains(content, m) }); i >= 0 {
		added := cause.ContentAdded.When(finding.CutOff)
		found = append(found, added.Newf("the content holds the markup %s", safetext.Quoted(p.Markup.Markers[i])))
	} else if text != "" && !strings.HasPrefix(want.ContentText(), text) &&
		strings.HasPrefix(want.ReasoningText(), text) {
		why := cause.ReasoningAsContent.When(finding.CutOff)
		if p.Syntax.Reasoning.NeedsClose { // the format itself says so, on every server
			why = why.Blaming(finding.Format)
		}
		found = append(found, why.Newf("the unfinished reasoning %s comes back as the answer", safetext.Quoted(text)))
	}
	for i := range found {
		found[i].Expected, found[i].Actual = "a beginning of "+compare.Show(want), compare.Show(got)
	}
	found = append(found, closedAsWhole(want, got)...)
	return append(found, compare.Finish("length", reply.FinishReason, len(got.ToolCalls))...)
}

func sameTexts(p *pass.Pass, a, b chat.Message) bool {
	return withoutUnfinishedEnd(p, a.ReasoningText()) == withoutUnfinishedEnd(p, b.ReasoningText()) &&
		withoutUnfinishedEnd(p, a.ContentText()) == withoutUnfinishedEnd(p, b.ContentText())
}

// withoutUnfinishedEnd returns text without an ending that may be half a marker or half a character, which a parser may
// keep or drop.
func withoutUnfinishedEnd(p *pass.Pass, text string) string {
	text = strings.TrimSpace(strings.TrimRight(text, string(utf8.RuneError)))
	for i := range text {
		if slices.ContainsFunc(p.Markup.Markers, func(m string) bool { return strings.HasPrefix(m, text[i:]) }) {
			return strings.TrimSpace(text[:i])
		}
	}
	return text
}

// closedAsWhole returns a finding if a stream completes the arguments of a call that was cut off before its values were
// written. A client that parses arguments as they arrive then runs the call.
func closedAsWhole(want, got chat.Message) []finding.Finding {
	n := len(got.ToolCalls)
	if n == 0 || n > len(want.ToolCalls) {
		return nil
	}
	last, whole := got.ToolCalls[n-1], want.ToolCalls[n-1]
	arguments, err := chat.Parse([]byte(last.Arguments))
	if err != nil || len(arguments.Members()) == 0 {
		return nil
	}
	meant, _ := chat.Parse([]byte(whole.Arguments))
	for _, m := range arguments.Members() {
		if text := m.Value.Text(); text != "" && text != meant.Get(m.Key).Text() &&
			strings.HasPrefix(meant.Get(m.Key).Text(), text) {
			f := cause.TruncationHidden.With("unfinished-call").
				Newf("the unfinished call comes back with valid arguments, %s, as if it were whole", last.Arguments)
			f.Expected, f.Actual = "no call, or unfinished JSON", compare.Show(got)
			return outcome.One(f)
		}
	}
	return nil
}
