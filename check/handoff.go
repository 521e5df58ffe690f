package check

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
)

func init() {
	register(Check{
		Name: "boundary-hand-off",
		Doc:  "The end of reasoning and a whole call in one delta lose nothing, under each tool choice.",
		plan: planHandOff,
	})
}

// handOffArguments end in nested brackets, where a parser that counts them slips.
const handOffArguments = `{"port": "Cork", "days": [1]}`

func planHandOff(s *session) ([]job, error) {
	if s.family != nil && s.family.Limits.NeverThinks {
		return nil, skipf("the model does not reason")
	}
	tide := s.tool("tide", `{"type":"object","properties":{"port":{"type":"string"},"days":{"type":"array","items":{"type":"integer"}}},"required":["port","days"]}`)
	request := s.thinking(s.ask(tide), true)
	message := calling(chat.ToolCall{Name: "tide", Arguments: handOffArguments})
	message.Reasoning = new(sampleReasoning)
	var jobs []job
	for _, mode := range []chat.Mode{chat.Auto, chat.Required, chat.Named} {
		jobs = append(jobs, job{string(mode) + "/call-at-boundary", func(t *trial) error {
			g, err := s.generateFrom(forcing(request, mode, "tide"), message)
			if err != nil {
				return err
			}
			if err = s.admitted(g); isSkip(err) { // some grammars demand the call straight after the closer
				g = s.withoutGap(g)
				err = s.admitted(g)
			}
			if err != nil {
				return err
			}
			return judgeHandOff(t, g)
		}})
	}
	// Some outputs no template writes. Each is a case only where the family's own parser gives it this meaning.
	written := func(name string, mode chat.Mode, text string, means func(chat.Message) bool, judge func(*trial, *generation) error) {
		if g, ok := s.asOurParserReads(forcing(request, mode, "tide"), text); ok && means(*g.message) {
			jobs = append(jobs, job{string(mode) + "/" + name, func(t *trial) error {
				begun, err := s.begin(g.request)
				if err != nil {
					return err
				}
				begun = begun.with(g.ids)
				begun.message = g.message
				return judge(t, begun)
			}})
		}
	}
	calls := func(m chat.Message) bool { return len(m.ToolCalls) == 1 }
	written("bare-json-at-boundary", chat.Required, sampleReasoning+s.closer+`[{"name":"tide","parameters":`+handOffArguments+`}]`, calls, judgeHandOff)
	written("bare-json-at-boundary", chat.Named, sampleReasoning+s.closer+handOffArguments, calls, judgeHandOff)
	emptyString := func(m chat.Message) bool { return m.Reasoning != nil && *m.Reasoning == "" }
	written("empty-reasoning", chat.Auto, s.closer+sampleContent, emptyString, judgeEmptyReasoning)
	written("no-closer", chat.Auto, sampleContent, emptyString, judgeDivergence)
	if s.closer != "" {
		const section = "<ifm|tool_calls>\n<ifm|tool_call>tide\n</ifm|tool_call>\n</ifm|tool_calls>"
		written("call-before-closer", chat.Auto, "Try "+section+s.closer+sampleContent, func(m chat.Message) bool {
			return slices.Contains(s.markers, "<ifm|tool_calls>") && len(m.ToolCalls) == 0
		}, judgeDivergence)
	} else {
		written("blank-reasoning", chat.Auto, " to=self<|message|> \n<|eom|><|start|>assistant to=user<|message|>"+sampleContent, func(m chat.Message) bool {
			return m.Reasoning == nil && m.ContentText() == sampleContent
		}, judgeEmptyReasoning)
	}
	return jobs, nil
}

// withoutGap returns g without the tokens of whitespace that follow its closer.
func (s *session) withoutGap(g *generation) *generation {
	from := s.tokenAt(g.ids, strings.Index(s.text(g), s.closer)+len(s.closer))
	to := from
	for to < len(g.ids) && strings.TrimSpace(s.vocab.Text(g.ids[to])) == "" {
		to++
	}
	other := g.with(slices.Concat(g.ids[:from], g.ids[to:]))
	other.message = g.message
	return other
}

// asOurParserReads returns a generation of some text, with the meaning that the family gives it.
func (s *session) asOurParserReads(request chat.Request, text string) (*generation, bool) {
	prompt, err := s.model.Prompt(request)
	ids, encodeErr := s.model.Encode(text)
	if s.family == nil || err != nil || encodeErr != nil {
		return nil, false
	}
	g := &generation{request: request, promptIDs: prompt.IDs, ids: append(ids, s.stopIDs[0]), finish: "stop"}
	reply, err := frontend.Builtin{Model: s.model}.Derender(s.ctx, g.output())
	g.message = &reply.Message
	return g, err == nil
}

// judgeHandOff blames the boundary only if the same tokens come out right one at a time.
func judgeHandOff(t *trial, g *generation) error {
	slow, err := t.stream(g, perToken(g))
	if err != nil {
		return err
	}
	if hasError(compareMessages(*g.message, slow.Reply().Message)) {
		return skipf("the stream is wrong even token by token, so the boundary cannot be judged")
	}
	end := strings.Index(t.text(g), sampleReasoning) + len(sampleReasoning)
	n, at := len(g.ids), t.tokenAt(g.ids, end-1)+1
	for _, c := range []struct {
		what    string
		lengths []int
	}{
		{"the last delta holds the end of reasoning and the whole call", []int{at, n - at}},
		{"one delta holds the last word of reasoning and the whole call", []int{at - 1, n - at, 1}},
		{"one delta holds everything", []int{n}},
	} {
		lengths := slices.DeleteFunc(c.lengths, func(n int) bool { return n == 0 })
		stream, err := t.stream(g, lengths)
		if err != nil {
			return err
		}
		got := stream.Reply()
		found := append(compareMessages(slow.Reply().Message, got.Message), compareFinish(g.finish, got.FinishReason, len(got.Message.ToolCalls))...)
		if i := slices.IndexFunc(found, func(f finding.Finding) bool { return f.Severity == finding.Error }); i >= 0 {
			found[i].Message = "when " + c.what + ", " + found[i].Message
			t.report(g.streamed(lengths), found[i])
			return nil
		}
	}
	return nil
}

// bothWays passes the whole and the streamed parse of g to judge, until it reports. It is a skip if the front end has neither.
func bothWays(t *trial, g *generation, judge func(way string, g *generation, got chat.Message)) error {
	reply, wholeErr := t.derender(g)
	if wholeErr == nil {
		judge("a whole parse", g.parsed(), reply.Message)
	}
	if len(t.result.Findings) > 0 || wholeErr != nil && !isSkip(wholeErr) {
		return wholeErr
	}
	stream, err := t.stream(g, perToken(g))
	if err == nil {
		judge("a stream", g.streamed(perToken(g)), stream.Reply().Message)
	} else if isSkip(err) {
		return wholeErr
	}
	return err
}

// judgeEmptyReasoning is for the families that say how no reasoning is spelled: "" in K2, and no field in Muse Glimmer.
func judgeEmptyReasoning(t *trial, g *generation) error {
	return bothWays(t, g, func(way string, g *generation, got chat.Message) {
		switch wanted := g.message.Reasoning != nil; {
		case wanted && got.Reasoning == nil:
			t.report(g, warningf("empty-reasoning-null", `%s gives no reasoning string, not even "", and the template refuses a message without one`, way))
		case !wanted && got.Reasoning != nil:
			t.report(g, warningf("blank-reasoning-sent", "%s gives the reasoning %s, where a blank block should leave no field", way, quoted(*got.Reasoning)))
		}
	})
}

// judgeDivergence only warns, because K2's own parsers disagree about these outputs.
func judgeDivergence(t *trial, g *generation) error {
	return bothWays(t, g, func(way string, g *generation, got chat.Message) {
		if found := compareMessages(*g.message, got); hasError(found) {
			found[0].Severity, found[0].Cause = finding.Warning, "splitting-diverges"
			found[0].Message = way + " departs from the family's rules for splitting an output: " + found[0].Message
			t.report(g, found[0])
		}
	})
}
