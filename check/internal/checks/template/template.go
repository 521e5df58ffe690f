package template

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/judge"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/readback"
	"github.com/tokenzero/tokenzero/check/internal/writer"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/replay"
)

func plan(p *pass.Pass) ([]pass.Job, error) {
	write := func(e *corpus.Example) (*generation.Generation, error) {
		g, err := p.Writer.Write(e)
		if outcome.IsSkip(err) && e == p.Corpus.Basic(corpus.Auto, corpus.Calls) {
			// Cases without calls still pass, and that must not read as "calls survive".
			err = &outcome.Fault{Finding: CallsNotChecked.Newf("no tool call can be checked: %v", err)}
		}
		return g, err
	}
	asTemplateWrites := p.Corpus.Where(func(e *corpus.Example) bool { return !e.Edited() })
	return append(p.Diagnose(asTemplateWrites, write, examine), p.UnusableInputs()...), nil
}

// examine returns where the grammar refuses what the template writes.
func examine(p *pass.Pass, g *generation.Generation) ([]outcome.Symptom, error) {
	e := g.Example
	admitted, rejections, err := p.Writer.Steer(g)
	if errors.Is(err, judge.ErrNoGrammar) {
		return missingGrammar(e)
	} else if err != nil {
		return nil, err
	}
	if len(rejections) == 0 && e.Recorded == nil && len(g.Message.ToolCalls) > 0 &&
		p.Writer.ForcesJSON(e.Request.Mode()) {
		f := ForcedCallsInPlainJSON.Newf("under tool_choice %s the grammar refuses the model's own format, "+
			"and has it write plain JSON: %s", e.Request.Mode(), safetext.Quoted(g.Text()))
		return outcome.Symptoms(g, f), nil
	}
	var found []outcome.Symptom
	for _, r := range rejections {
		if e.Recorded == nil && g.Message.ContentText() == "" && len(g.Message.ToolCalls) == 0 &&
			r.Verdict.Index == len(r.Generation.IDs)-1 {
			return nil, outcome.Skipf("the grammar demands an answer where the template ends an empty turn, " +
				"which costs a client nothing")
		}
		symptom, err := explainRejection(p, e, r)
		if err != nil {
			return nil, err
		}
		// A hidden grammar has shown what it takes.
		if admitted != nil && symptom.Expected == "" && len(rejections) == 1 {
			instead := admitted.IDs[tokens.CommonPrefix(admitted.IDs, g.IDs):]
			symptom.Expected = safetext.Head(p.Vocab.Decode(instead), 16)
			symptom.Message += fmt.Sprintf("; it allows %q", symptom.Expected)
		}
		if !slices.ContainsFunc(found, symptom.Resembles) {
			found = append(found, symptom)
		}
	}
	return found, nil
}

func explainRejection(p *pass.Pass, e *corpus.Example, r writer.Rejection) (outcome.Symptom, error) {
	g := r.Generation
	f, err := p.Judge.Explain(g, r.Verdict)
	symptom := outcome.Symptom{Finding: f, Generation: g}
	if err != nil || r.Verdict.Outcome != replay.Rejected {
		return symptom, err
	}
	before := p.Vocab.Decode(g.IDs[:r.Verdict.Index])
	if e.Marker != "" && strings.Contains(before, corpus.BeforeMarker) {
		// The format has no escape, and a grammar that keeps the marker out saves the parser from it.
		why := "the model cannot quote " + safetext.Quoted(e.Marker) + ": "
		symptom.Finding = cause.FormatCannotCarryValue.Prefixed(why, f)
		return symptom, nil
	}
	if readback.HasBareQuote(p, e) {
		symptom.Finding = cause.FormatCannotCarryValue.Prefixed("the template does not escape a quote in a value: ", f)
		return symptom, nil
	}
	if e.Recorded != nil || e.Habit || e.Varies == corpus.UserTool && g.OnXGrammar() {
		if limit, shared := sharedLimit(p, g, before, f); shared {
			symptom.Finding = limit
			return symptom, nil
		}
	}
	if calls := p.Syntax.Calls; (calls.Elements != nil || calls.StringQuote != "") &&
		slices.ContainsFunc(g.Message.ToolCalls, hasKeyWithMarkup) {
		symptom.Finding = cause.ValidRefused.Blaming(finding.Engine).
			Prefixed("this format writes keys without escapes, so they cannot hold <, > or a newline: ", f)
		return symptom, nil
	}
	if requests.HidesReasoning(e.Request) && g.Reasons && !strings.Contains(before, p.Markup.Closer) {
		symptom.Message = "with include_reasoning: false, " +
			"the model is stopped from reasoning or from ending it: " + f.Message
	}
	symptom.Signs = []string{"token " + p.Vocab.Text(g.IDs[r.Verdict.Index]), "after " + before[max(0, len(before)-4):]}
	return symptom, nil
}

func hasKeyWithMarkup(call chat.ToolCall) bool {
	var holds func(chat.Value) bool
	holds = func(v chat.Value) bool {
		return slices.ContainsFunc(v.Items(), holds) ||
			slices.ContainsFunc(v.Members(),
				func(m chat.Member) bool { return strings.ContainsAny(m.Key, "<>\n") || holds(m.Value) })
	}
	arguments, _ := chat.Parse([]byte(call.Arguments)) // a recording's may be no JSON, and then has no keys
	return holds(arguments)
}

func missingGrammar(e *corpus.Example) ([]outcome.Symptom, error) {
	g := &generation.Generation{Request: e.Request}
	switch {
	case requests.ForcesCall(e.Request):
		const message = "tool_choice is %s, yet there is no grammar and no error, so nothing makes the model call"
		return outcome.Symptoms(g, cause.NoGrammar.Newf(message, e.Request.Mode())), nil
	case e.Request.ResponseSchema().Given():
		return outcome.Symptoms(g,
			cause.NoGrammar.Newf("the request has a response_format, yet there is no grammar and no error")), nil
	}
	return nil, judge.ErrNoGrammar
}
