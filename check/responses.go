package check

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/sse"
)

const responsesCheck = "responses-stream"

func init() {
	register(Check{
		Name: responsesCheck,
		Doc:  "A Responses stream keeps its order, indices, item types and logprobs, marks truncation, and restores reasoning.",
		plan: planResponses,
	})
}

// ResponsesStream judges a saved stream of the Responses API, as `curl -N` prints it, by
// the rules that need no server. The name stands for the case. An error means that r holds no such stream.
func ResponsesStream(name string, r io.Reader) (finding.Result, error) {
	const maxBytes = 256 << 20
	result := finding.Result{Check: responsesCheck, Model: "saved", Case: "saved/" + filepath.Base(name)}
	var events []chat.Value
	limited := &io.LimitedReader{R: r, N: maxBytes}
	for event, err := range sse.Read(limited) {
		if err != nil {
			return result, err
		}
		if string(event.Data) == sse.Done {
			continue
		}
		v, err := chat.Parse(event.Data)
		if limited.N == 0 {
			return result, fmt.Errorf("the stream is larger than the limit of %d MB", maxBytes>>20)
		} else if err != nil {
			return result, fmt.Errorf("event %d: %w", len(events), err)
		}
		if !v.Get("type").Given() {
			v = v.With("type", chat.String(event.Name))
		}
		events = append(events, v)
	}
	if !slices.ContainsFunc(events, func(e chat.Value) bool { return strings.HasPrefix(e.Get("type").Text(), "response.") }) {
		return result, errors.New(`found no event of the Responses API; want lines such as data: {"type":"response.created",…}`)
	}
	result.Notes = []string{count(len(events), "event"), "truncation and the next turn need a server"}
	for _, f := range readResponsesStream(events).findings {
		f.Check, f.Case = result.Check, result.Case
		result.Findings = append(result.Findings, f)
	}
	return result, nil
}

// cutTokens is a limit that falls after any format's opener, and inside any real reasoning.
const cutTokens = 6

func planResponses(s *session) ([]job, error) {
	r := s.routes()
	answer, call := responsesBody(s.opening(answerQuestion, false)), responsesBody(s.opening(callQuestion, true))
	logprobs := answer.With("include", chat.MustParse(`["message.output_text.logprobs"]`))
	// The streams are judged in order, so that a fault of all of them stands once.
	var streams memo[int, []finding.Finding]
	bodies := []chat.Value{answer, call, logprobs, answer.With("max_output_tokens", chat.Int(cutTokens))}
	judge := func(i int) ([]finding.Finding, error) {
		return streams.get(i, func() ([]finding.Finding, error) {
			a, stream, err := r.respond(bodies[i].With("stream", chat.Bool(true)))
			if err != nil {
				return nil, err
			}
			for j, f := range stream.findings {
				stream.findings[j] = r.about(a.route, a.body, f)
			}
			return stream.findings, nil
		})
	}
	var jobs []job
	for i, name := range []string{"answer", "call", "logprobs", "cut"} {
		jobs = append(jobs, job{"events/" + name, func(t *trial) error {
			found, err := judge(i)
			simplest, _ := judge(0)
			for _, f := range found {
				if i == 0 || !slices.ContainsFunc(simplest, func(g finding.Finding) bool { return g.Cause == f.Cause }) {
					t.report(nil, f)
				} else if f.Severity == finding.Error {
					err = skipf("the simpler case events/answer fails in the same way")
				}
			}
			return err
		}})
	}
	return append(jobs,
		job{"truncation/responses", func(t *trial) error { return r.judgeCutResponse(t, answer) }},
		job{"truncation/chat", func(t *trial) error { return r.judgeCutChat(t, s.opening(answerQuestion, false)) }},
		job{"next-turn/answer", func(t *trial) error { return r.judgeNextTurn(t, answer) }},
		job{"next-turn/call", func(t *trial) error { return r.judgeNextTurn(t, call) }},
	), nil
}

func (r routes) judgeCutResponse(t *trial, body chat.Value) error {
	whole, _, err := r.respond(body)
	if err != nil {
		return err
	}
	if whole.outputTokens <= cutTokens {
		return skipf("the answer is too short to cut")
	}
	for _, streamed := range []bool{false, true} {
		cut, stream, err := r.respond(body.With("max_output_tokens", chat.Int(cutTokens)).With("stream", chat.Bool(streamed)))
		switch reason := stream.reason(); {
		case err != nil:
			return err
		case publishesReasoning(whole.message, cut.message):
			r.reportOn(t, cut, errorf("unfinished-reasoning-published",
				"cut off inside its reasoning, the response gives %s as the answer", quoted(cut.message.ContentText())))
		case cut.outputTokens >= cutTokens && (!cut.cut || reason != "max_output_tokens"):
			r.reportOn(t, cut, errorf("truncation-hidden", "cut off by max_output_tokens, the response has the status %s and the reason %q",
				stream.response.Get("status"), reason))
		default:
			continue
		}
		break
	}
	return nil
}

func (s *responsesStream) reason() string {
	if s == nil {
		return ""
	}
	return s.response.Get("incomplete_details").Get("reason").Text()
}

// judgeCutChat only warns: K2's rules make text without a closer the answer, and the finish reason tells.
func (r routes) judgeCutChat(t *trial, request chat.Request) error {
	whole, err := r.chat(request)
	if err != nil {
		return err
	}
	if whole.message.ReasoningText() == "" {
		return skipf("the model did not reason")
	}
	request.Extra = request.Extra.With("max_tokens", chat.Int(cutTokens))
	cut, err := r.chat(request)
	if err == nil && publishesReasoning(whole.message, cut.message) {
		r.reportOn(t, cut, warningf("unfinished-reasoning-in-chat",
			"cut off inside its reasoning, chat gives %s as the content; only the finish reason tells", quoted(cut.message.ContentText())))
	}
	return err
}

func publishesReasoning(whole, cut chat.Message) bool {
	text := strings.TrimSpace(cut.ContentText())
	return text != "" && strings.HasPrefix(strings.TrimSpace(whole.ReasoningText()), text) &&
		!strings.HasPrefix(strings.TrimSpace(whole.ContentText()), text)
}

var blamesTemplate = regexp.MustCompile(`(?i)template|reasoning|think`)

// judgeNextTurn compares the prompt that previous_response_id rebuilds with those of the same turn sent in full.
func (r routes) judgeNextTurn(t *trial, body chat.Value) error {
	first, stored, err := r.respond(body.With("store", chat.Bool(true)))
	if err != nil {
		return err
	}
	var next []chat.Value
	for _, call := range first.message.ToolCalls {
		next = append(next, chat.MustParse(`{"type": "function_call_output", "output": "At noon."}`).With("call_id", chat.String(call.ID)))
	}
	if next == nil {
		next = append(next, chat.MustParse(`{"role": "user", "content": "And twice that?"}`))
	}
	ask := func(previous chat.Value, input ...[]chat.Value) (served, error) {
		a, _, err := r.respond(body.With("previous_response_id", previous).With("input", chat.Array(slices.Concat(input...)...)).
			With("max_output_tokens", chat.Int(cutTokens)))
		return a, err
	}
	question, output := body.Get("input").Items(), stored.response.Get("output").Items()
	full, err := ask(chat.Value{}, question, output, next)
	if err != nil {
		return err
	}
	restored, err := ask(stored.response.Get("id"), next)
	if isRefusal(err) && blamesTemplate.MatchString(err.Error()) {
		r.reportOn(t, restored, errorf("reasoning-not-restored", "the turn that previous_response_id rebuilds is refused, and sent in full it is not: %v", err))
		return nil
	}
	if err != nil || restored.promptTokens == full.promptTokens && full.promptTokens > 0 {
		return err
	}
	bare, err := ask(chat.Value{}, question, slices.DeleteFunc(slices.Clone(output), func(item chat.Value) bool {
		return item.Get("type").Text() == "reasoning"
	}), next)
	if err == nil && (bare.promptTokens >= full.promptTokens || restored.promptTokens > bare.promptTokens) {
		err = skipf("previous_response_id gives a prompt of %d tokens and the full turn one of %d, for a reason other than reasoning",
			restored.promptTokens, full.promptTokens)
	}
	if err == nil {
		r.reportOn(t, restored, errorf("reasoning-not-restored", "previous_response_id gives a prompt of %d tokens; the turn has %d with its reasoning, and %d without",
			restored.promptTokens, full.promptTokens, bare.promptTokens))
	}
	return err
}
