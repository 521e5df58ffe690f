package answer

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/traffic"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

// Verdict is what became of one answer. It is whole if there is no fault.
type Verdict struct {
	Faults []Fault // one of each kind
	// Meant is the message with the calls that the server left in its text, if it did so.
	Meant *chat.Message
	// Skip says why the log does not show whether the answer is whole.
	Skip string
}

// Delivered judges what a client got, as far as the log shows it.
func (j *Judge) Delivered(e *traffic.Exchange) Verdict {
	leaked, meant := j.leaks(e)
	m, faults := e.Message, leaked
	switch empty := len(m.ToolCalls) == 0 && strings.TrimSpace(m.ContentText()) == ""; {
	case leaked != nil && len(m.ToolCalls) == 0: // a missing call or a wrong finish reason follows from it
	case empty && e.Cut():
		faults = one(AnswerCutOff.Newf("the output ends before the answer begins"))
	case len(m.ToolCalls) == 0 && e.Cut():
	case len(m.ToolCalls) == 0 && e.FinishReason == "tool_calls" && e.Lacks&traffic.FinishReason == 0:
		faults = one(cause.FinishReasonChanged.Newf(`the finish reason is "tool_calls", yet there is no call`))
	case empty && (e.Lacks&traffic.Reasoning != 0 || e.FinishReason == "" && e.OutputTokens == 0):
		return Verdict{Skip: "the answer is empty, and the log keeps too little to say why"}
	case empty && !requests.ForcesCall(e.Request):
		faults = emptyAnswer(e)
	default:
		faults = slices.Concat(faults, j.withCut(e), repeatedID(m), stopAfterCall(e))
	}
	return Verdict{Faults: lo.UniqBy(faults, Fault.Kind), Meant: meant}
}

// Written judges a model's output before any server had it, given as the message that our parser reads.
// Every fault is the model's. slip and dropped are what that parser mended and left out.
func (j *Judge) Written(request chat.Request, m chat.Message, finishReason, slip, dropped string) []Fault {
	e := &traffic.Exchange{Request: request, Lacks: traffic.FinishReason}
	e.Message, e.FinishReason = m, finishReason
	var faults []Fault
	switch {
	case strings.TrimSpace(dropped) != "" && e.Cut():
		faults = []Fault{cutCall(request, dropped)}
	case strings.TrimSpace(dropped) != "":
		faults = []Fault{malformed(request, dropped, "it never ends")}
	case slip != "":
		faults = []Fault{malformed(request, m.ToolCalls[0].Name, slip)}
	default:
		faults = j.Delivered(e).Faults
	}
	for i, f := range faults {
		if cause.CallLost.Is(f.Finding) { // our parser read it only out of its place
			f.Finding = CallMalformed.Newf("a call stands where the format has none")
		}
		faults[i] = byModel(f, f.Preventable || f.Blame == finding.Server)
	}
	return faults
}

// withCut is [Judge.Message], but blames max_tokens for a last call that it left unfinished.
func (j *Judge) withCut(e *traffic.Exchange) []Fault {
	calls := e.Message.ToolCalls
	faults := j.Message(e.Request, e.Message)
	if len(faults) == 0 || len(calls) == 0 {
		return faults
	}
	last, f := calls[len(calls)-1], &faults[len(faults)-1]
	unfinished := f.Cause == cause.NotJSON.Name && !json.Valid([]byte(last.Arguments))
	mayBeCut := e.FinishReason == "" && last.Arguments != "" && endsEarly(last.Arguments)
	switch {
	case f.Tool.Name != last.Name:
	case e.Cut() && (unfinished || f.Violation.Keyword == "required"):
		cut := AnswerCutOff.Newf("the call ends after %s", safetext.Quoted(safetext.Tail(last.Arguments, 60)))
		*f = Fault{Finding: cut, Tool: f.Tool}
	case unfinished && mayBeCut:
		f.Message += "; the log has no finish reason, so max_tokens may have cut them off"
		*f = byModel(*f, false)
	}
	return faults
}

func endsEarly(text string) bool {
	return errors.Is(json.NewDecoder(strings.NewReader(text)).Decode(new(any)), io.ErrUnexpectedEOF)
}

// framingTokens is the most that an empty turn takes, with an empty block of reasoning.
const framingTokens = 8

func emptyAnswer(e *traffic.Exchange) []Fault {
	if e.Message.ReasoningText() == "" && !requests.HidesReasoning(e.Request) && e.OutputTokens > framingTokens {
		return one(AnswerEmpty.Newf("the model wrote %d tokens, and the client got none of them", e.OutputTokens))
	}
	return []Fault{byModel(Fault{Finding: AnswerEmpty.Newf("the turn ends without content or a call")}, false)}
}

func repeatedID(m chat.Message) []Fault {
	if f, call, found := compare.RepeatedID(m.ToolCalls); found {
		return []Fault{{Finding: f, Tool: chat.Tool{Name: call.Name}}}
	}
	return nil
}

// stopAfterCall finds the finish reason on which an agent ends its loop and runs no call. A named call rightly has it.
func stopAfterCall(e *traffic.Exchange) []Fault {
	known := e.Lacks&(traffic.FinishReason|traffic.ToolChoice) == 0
	if !known || e.FinishReason != "stop" || len(e.Message.ToolCalls) == 0 || e.Request.Mode() == chat.Named {
		return nil
	}
	f := cause.FinishReasonChanged.Newf(`the finish reason is "stop", yet there is a call`)
	return []Fault{{Finding: f, Tool: chat.Tool{Name: e.Message.ToolCalls[0].Name}}}
}
