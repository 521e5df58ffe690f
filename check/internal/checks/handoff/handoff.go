package handoff

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

// handOffArguments end in nested brackets, where a parser that counts them slips.
const handOffArguments = `{"port": "Cork", "days": [1]}`

func plan(p *pass.Pass) ([]pass.Job, error) {
	if p.Family != nil && p.Family.Limits.NeverThinks {
		return nil, outcome.Skipf("the model does not reason")
	}
	tide := corpus.Tool("tide", `{"type":"object","properties":{"port":{"type":"string"},`+
		`"days":{"type":"array","items":{"type":"integer"}}},"required":["port","days"]}`)
	request := p.Corpus.Thinking(p.Corpus.Ask(p.Strict(tide)), true)
	message := corpus.Calling(chat.ToolCall{Name: "tide", Arguments: handOffArguments})
	message.Reasoning = new(corpus.Reasoning)
	var jobs []pass.Job
	for _, mode := range []chat.Mode{chat.Auto, chat.Required, chat.Named} {
		run := func(t *pass.Trial) error {
			g, err := p.Writer.WriteMessage(corpus.Forcing(request, mode, "tide"), message)
			if err != nil {
				return err
			}
			// Some grammars demand the call straight after the closer.
			if err = p.Writer.Allowed(g); outcome.IsSkip(err) {
				g = withoutGap(g, p.Markup.Closer)
				err = p.Writer.Allowed(g)
			}
			if err != nil {
				return err
			}
			return judgeHandOff(t, g)
		}
		jobs = append(jobs, pass.Job{Name: string(mode) + "/call-at-boundary", Tier: corpus.Default, Run: run})
	}
	// Some outputs no template writes. Each is a case only where the family's own parser gives it this meaning.
	written := func(
		name string, mode chat.Mode, text string, means func(chat.Message) bool,
		judge func(*pass.Trial, *generation.Generation) error,
	) {
		if g, ok := asOurParserReads(p, corpus.Forcing(request, mode, "tide"), text); ok && means(*g.Message) {
			run := func(t *pass.Trial) error {
				begun, err := p.Writer.Begin(g.Request)
				if err != nil {
					return err
				}
				begun.Message = g.Message
				return judge(t, begun.Respelled(g.IDs))
			}
			jobs = append(jobs, pass.Job{Name: string(mode) + "/" + name, Tier: corpus.Default, Run: run})
		}
	}
	calls := func(m chat.Message) bool { return len(m.ToolCalls) == 1 }
	written("bare-json-at-boundary", chat.Required,
		corpus.Reasoning+p.Markup.Closer+`[{"name":"tide","parameters":`+handOffArguments+`}]`, calls, judgeHandOff)
	written("bare-json-at-boundary", chat.Named, corpus.Reasoning+p.Markup.Closer+handOffArguments, calls, judgeHandOff)
	emptyString := func(m chat.Message) bool { return m.Reasoning != nil && *m.Reasoning == "" }
	written("empty-reasoning", chat.Auto, p.Markup.Closer+corpus.Content, emptyString, judgeEmptyReasoning)
	written("no-closer", chat.Auto, corpus.Content, emptyString, judgeDivergence)
	format := p.Syntax
	if section := format.Calls.Section; section != nil && format.Reasoning.NeedsClose {
		begin, end := format.Calls.Around("tide")
		text := "Try " + section.Open + begin + end + section.Close + p.Markup.Closer + corpus.Content
		noCall := func(m chat.Message) bool { return len(m.ToolCalls) == 0 }
		written("call-before-closer", chat.Auto, text, noCall, judgeDivergence)
	}
	if c := format.Channels; c != nil && len(c.Headers.Reasoning) > 0 && len(c.Headers.Answer) > 0 {
		blank := c.Headers.Reasoning[0] + c.BodyOpen + " \n" + c.End() + c.Start + c.Headers.Answer[0] + c.BodyOpen
		written("blank-reasoning", chat.Auto, blank+corpus.Content, func(m chat.Message) bool {
			return m.Reasoning == nil && m.ContentText() == corpus.Content
		}, judgeEmptyReasoning)
	}
	return jobs, nil
}

// withoutGap returns g without the tokens of whitespace that follow its closer.
func withoutGap(g *generation.Generation, closer string) *generation.Generation {
	from := g.Spelled().Index(strings.Index(g.Text(), closer) + len(closer))
	return g.Respelled(slices.Concat(g.IDs[:from], g.IDs[g.AfterBlanks(from):]))
}

// asOurParserReads returns a generation of some text, with the meaning that the family gives it.
func asOurParserReads(p *pass.Pass, request chat.Request, text string) (*generation.Generation, bool) {
	prompt, err := p.Model.Prompt(request)
	ids, encodeErr := p.Model.Encode(text)
	if p.Family == nil || err != nil || encodeErr != nil {
		return nil, false
	}
	g := &generation.Generation{Request: request, PromptIDs: prompt.IDs, IDs: append(ids, p.StopIDs[0]), Finish: "stop"}
	reply, err := frontend.Builtin{Model: p.Model}.Derender(p.Ctx, g.Output())
	g.Message = &reply.Message
	return g, err == nil
}

// judgeHandOff blames the boundary only if the same tokens come out right one at a time.
func judgeHandOff(t *pass.Trial, g *generation.Generation) error {
	slow, err := t.Target.Stream(g, g.PerToken())
	if err != nil {
		return err
	}
	if compare.Differ(*g.Message, slow.Reply().Message) {
		return outcome.Coveredf("the stream is wrong even token by token, so the boundary cannot be judged")
	}
	end := strings.Index(g.Text(), corpus.Reasoning) + len(corpus.Reasoning)
	n, at := len(g.IDs), g.Spelled().Index(end-1)+1
	for _, c := range []struct {
		what    string
		lengths []int
	}{
		{"the last delta holds the end of reasoning and the whole call", []int{at, n - at}},
		{"one delta holds the last word of reasoning and the whole call", []int{at - 1, n - at, 1}},
		{"one delta holds everything", []int{n}},
	} {
		lengths := lo.Compact(c.lengths)
		stream, err := t.Target.Stream(g, lengths)
		if err != nil {
			return err
		}
		got := stream.Reply()
		found := compare.Messages(slow.Reply().Message, got.Message)
		found = append(found, compare.Finish(g.Finish, got.FinishReason, len(got.Message.ToolCalls))...)
		if i := slices.IndexFunc(found, func(f finding.Finding) bool { return f.Severity == finding.Error }); i >= 0 {
			found[i].Message = "when " + c.what + ", " + found[i].Message
			t.Report(g.Streamed(lengths), found[i])
			return nil
		}
	}
	return nil
}

// bothWays passes the whole and the streamed parse of g to judge, until it reports. It is a skip if the front end has
// neither.
func bothWays(
	t *pass.Trial, g *generation.Generation, judge func(way string, g *generation.Generation, got chat.Message),
) error {
	reply, wholeErr := t.Target.Derender(g)
	if wholeErr == nil {
		judge("a whole parse", g.Parsed(), reply.Message)
	}
	if len(t.Result.Findings) > 0 || wholeErr != nil && !outcome.IsSkip(wholeErr) {
		return wholeErr
	}
	stream, err := t.Target.Stream(g, g.PerToken())
	if err == nil {
		judge("a stream", g.Streamed(g.PerToken()), stream.Reply().Message)
	} else if outcome.IsSkip(err) {
		return wholeErr
	}
	return err
}

// judgeEmptyReasoning is for the families that say how no reasoning is spelled: "" in K2, and no field in Muse Glimmer.
func judgeEmptyReasoning(t *pass.Trial, g *generation.Generation) error {
	return bothWays(t, g, func(way string, g *generation.Generation, got chat.Message) {
		switch wanted := g.Message.Reasoning != nil; {
		case wanted && got.Reasoning == nil:
			t.Report(g, cause.FramingKept.With("empty-reasoning").Newf(
				`%s gives no reasoning string, not even "", and the template refuses a message without one`, way))
		case !wanted && got.Reasoning != nil:
			t.Report(g, cause.FramingKept.With("blank-reasoning").Newf(
				"%s gives the reasoning %s, where a blank block should leave no field",
				way, safetext.Quoted(*got.Reasoning)))
		}
	})
}

// judgeDivergence only warns, because K2's own parsers disagree about these outputs.
func judgeDivergence(t *pass.Trial, g *generation.Generation) error {
	return bothWays(t, g, func(way string, g *generation.Generation, got chat.Message) {
		if found := compare.Messages(*g.Message, got); outcome.HasError(found) {
			why := way + " departs from the family's rules for splitting an output: "
			t.Report(g, cause.FormatAmbiguous.With("unclosed-reasoning").Prefixed(why, found[0]))
		}
	})
}
