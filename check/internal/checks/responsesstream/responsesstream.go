package responsesstream

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/routes"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/memo"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// cutTokens is a limit that falls after any format's opener, and inside any real reasoning.
const cutTokens = 6

func plan(p *pass.Pass) ([]pass.Job, error) {
	r := checker{routes.Of(p)}
	answer := routes.ResponsesBody(p.Corpus.Opening(routes.AnswerQuestion, false))
	call := routes.ResponsesBody(p.Corpus.Opening(routes.CallQuestion, true))
	logprobs := answer.With("include", chat.MustParse(`["message.output_text.logprobs"]`))
	// The streams are judged in order, so that a fault of all of them stands once.
	var streams memo.Map[int, []finding.Finding]
	bodies := []chat.Value{answer, call, logprobs, answer.With("max_output_tokens", chat.Int(cutTokens))}
	judge := func(i int) ([]finding.Finding, error) {
		return streams.Get(i, func() ([]finding.Finding, error) {
			a, stream, err := r.Respond(bodies[i].With("stream", chat.Bool(true)))
			if err != nil {
				return nil, err
			}
			for j, f := range stream.Findings {
				stream.Findings[j] = r.About(a.Route, a.Body, f)
			}
			return stream.Findings, nil
		})
	}
	var jobs []pass.Job
	for i, name := range []string{"answer", "call", "logprobs", "cut"} {
		jobs = append(jobs, pass.Job{Name: "events/" + name, Run: func(t *pass.Trial) error {
			found, err := judge(i)
			simplest, _ := judge(0)
			for _, f := range found {
				if i == 0 || !outcome.HasKind(simplest, f) {
					t.Report(nil, f)
				} else if f.Severity == finding.Error {
					err = outcome.Coveredf("the simpler case events/answer fails in the same way")
				}
			}
			return err
		}})
	}
	jobs = append(jobs, r.playedStreams(func() []finding.Finding {
		ofAnswer, _ := judge(0)
		ofCall, _ := judge(1)
		return slices.Concat(ofAnswer, ofCall)
	})...)
	return append(jobs,
		pass.Job{Name: "truncation/responses", Run: func(t *pass.Trial) error { return r.judgeCutResponse(t, answer) }},
		pass.Job{Name: "truncation/chat", Run: r.judgeCutChat},
		pass.Job{Name: "next-turn/answer", Run: func(t *pass.Trial) error { return r.judgeNextTurn(t, answer) }},
		pass.Job{Name: "next-turn/call", Run: func(t *pass.Trial) error { return r.judgeNextTurn(t, call) }},
	), nil
}

func (r checker) judgeCutResponse(t *pass.Trial, body chat.Value) error {
	whole, _, err := r.Respond(body)
	if err != nil {
		return err
	}
	if whole.OutputTokens <= cutTokens {
		return outcome.Skipf("the answer is too short to cut")
	}
	for _, streamed := range []bool{false, true} {
		limited := body.With("max_output_tokens", chat.Int(cutTokens))
		cut, stream, err := r.Respond(limited.With("stream", chat.Bool(streamed)))
		switch reason := stream.Reason(); {
		case err != nil:
			return err
		case publishesReasoning(whole.Message, cut.Message):
			r.ReportOn(t, cut, reasoningAsAnswer(cut.Message))
		case cut.OutputTokens >= cutTokens && (!cut.Cut() || reason != "max_output_tokens"):
			r.ReportOn(t, cut, cause.TruncationHidden.Newf(
				"cut off by max_output_tokens, the response has the status %s and the reason %q",
				stream.Response.Get("status"), reason))
		default:
			continue
		}
		break
	}
	return nil
}

// judgeCutChat only warns: K2's rules make text without a closer the answer, and the finish reason tells.
func (r checker) judgeCutChat(t *pass.Trial) error {
	request := r.Corpus.Opening(routes.AnswerQuestion, false)
	whole, err := r.Chat(request)
	if err != nil {
		return err
	}
	if whole.Message.ReasoningText() == "" {
		return outcome.Skipf("the model did not reason")
	}
	request.Extra = request.Extra.With("max_tokens", chat.Int(cutTokens))
	cut, err := r.Chat(request)
	if err == nil && publishesReasoning(whole.Message, cut.Message) {
		r.ReportOn(t, cut, cause.ReasoningAsContent.When(finding.CutOff).Blaming(finding.Format).Newf(
			"cut off inside its reasoning, chat gives %s as the content; only the finish reason tells",
			safetext.Quoted(cut.Message.ContentText())))
	}
	return err
}

func reasoningAsAnswer(cut chat.Message) finding.Finding {
	return cause.ReasoningAsContent.With("responses-route").When(finding.CutOff).Newf(
		"cut off inside its reasoning, the response gives %s as the answer", safetext.Quoted(cut.ContentText()))
}

func publishesReasoning(whole, cut chat.Message) bool {
	text := strings.TrimSpace(cut.ContentText())
	return text != "" && strings.HasPrefix(strings.TrimSpace(whole.ReasoningText()), text) &&
		!strings.HasPrefix(strings.TrimSpace(whole.ContentText()), text)
}

var blamesTemplate = regexp.MustCompile(`(?i)template|reasoning|think`)

// judgeNextTurn compares the prompt that previous_response_id rebuilds with those of the same turn sent in full.
func (r checker) judgeNextTurn(t *pass.Trial, body chat.Value) error {
	first, stored, err := r.Respond(body.With("store", chat.Bool(true)))
	if err != nil {
		return err
	}
	var next []chat.Value
	for _, call := range first.Message.ToolCalls {
		result := chat.MustParse(`{"type": "function_call_output", "output": "At noon."}`)
		next = append(next, result.With("call_id", chat.String(call.ID)))
	}
	if next == nil {
		next = append(next, chat.MustParse(`{"role": "user", "content": "And twice that?"}`))
	}
	ask := func(previous chat.Value, input ...[]chat.Value) (routes.Served, error) {
		turn := body.With("previous_response_id", previous).With("input", chat.Array(slices.Concat(input...)...))
		a, _, err := r.Respond(turn.With("max_output_tokens", chat.Int(cutTokens)))
		return a, err
	}
	losesTurn := cause.PromptLosesText.With("previous-response").When(finding.Responses)
	question, output := body.Get("input").Items(), stored.Response.Get("output").Items()
	full, err := ask(chat.Value{}, question, output, next)
	if err != nil {
		return err
	}
	restored, err := ask(stored.Response.Get("id"), next)
	if routes.IsRefusal(err) && blamesTemplate.MatchString(err.Error()) {
		r.ReportOn(t, restored, losesTurn.Newf(
			"the turn that previous_response_id rebuilds is refused, and sent in full it is not: %v", err))
		return nil
	}
	if err != nil || restored.PromptTokens == full.PromptTokens && full.PromptTokens > 0 {
		return err
	}
	bare, err := ask(chat.Value{}, question, slices.DeleteFunc(slices.Clone(output), func(item chat.Value) bool {
		return item.Get("type").Text() == "reasoning"
	}), next)
	if err == nil && (bare.PromptTokens >= full.PromptTokens || restored.PromptTokens > bare.PromptTokens) {
		err = outcome.Skipf("previous_response_id gives a prompt of %d tokens and the full turn one of %d, "+
			"for a reason other than reasoning", restored.PromptTokens, full.PromptTokens)
	}
	if err == nil {
		r.ReportOn(t, restored, losesTurn.Newf(
			"previous_response_id gives a prompt of %d tokens; the turn has %d with its reasoning, and %d without",
			restored.PromptTokens, full.PromptTokens, bare.PromptTokens))
	}
	return err
}
