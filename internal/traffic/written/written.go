// Package written finds the tokens that a model wrote for a logged answer, and the message that they mean.
package written

import (
	"errors"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/memo"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/traffic"
	"github.com/tokenzero/tokenzero/internal/traffic/answer"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/model"
)

// Output is what the model wrote.
type Output struct {
	// Case holds the request, the tokens, and the message that our parser reads in them. It has no name and no grammar.
	Case cases.Case
	// Ended says that the last token is a stop token.
	Ended bool
	// Faults are the model's own.
	Faults []answer.Fault
}

// Finder finds outputs for one model. It is safe for concurrent use.
type Finder struct {
	model   *model.Model
	judge   answer.Judge
	stops   memo.Map[bool, int]
	callIDs memo.Map[bool, probe.CallIDs]
}

// NewFinder returns a finder for the model that wrote a log, or is to write the like.
func NewFinder(m *model.Model) *Finder { return &Finder{model: m, judge: answer.Judge{Model: m}} }

// Find takes an exchange's output from its token IDs, its raw text, or else its message, as the template writes it.
// An error says why the log does not show what the model wrote. It quotes nothing.
func (f *Finder) Find(e *traffic.Exchange) (Output, error) {
	request, err := e.FullRequest()
	if err != nil {
		return Output{}, err
	}
	if e.Lacks&traffic.Tools != 0 && len(e.Message.ToolCalls) > 0 {
		return Output{}, errors.New("the log does not hold the request's tools")
	}
	complete := e.OutputTokens == 0 || e.OutputTokens-1 <= len(e.IDs)
	switch {
	case len(e.IDs) > 0 && complete && Fits(f.model, e.IDs, e.Output, e.Message) == nil:
		return f.fromIDs(request, e.IDs, e.Cut())
	case e.Output != nil:
		return f.FromText(request, *e.Output, e.Cut())
	case !e.HasMessage:
		return Output{}, errors.New("the token IDs are not those of this model")
	}
	return f.fromMessage(request, e)
}

// FromText returns the output that a text spells. Unless it was cut off, it gets the stop token that such a turn has.
func (f *Finder) FromText(request chat.Request, text string, cut bool) (Output, error) {
	ids, err := f.model.Encode(text)
	if err != nil {
		return Output{}, errors.New("the tokenizer cannot encode the output")
	}
	return f.fromIDs(request, ids, cut)
}

func (f *Finder) fromIDs(request chat.Request, ids []int, cut bool) (Output, error) {
	prompt, err := f.model.Render(request)
	if err != nil {
		return Output{}, errors.New("the chat template refuses the request")
	}
	if !request.ContinueFinalMessage { // the end of the prompt tells the parser all, and encoding is most of the work
		prompt = safetext.Tail(prompt, tailBytes)
	}
	promptIDs, err := f.model.Encode(prompt)
	if err != nil {
		return Output{}, errors.New("the tokenizer cannot encode the prompt")
	}
	return f.Read(request, promptIDs, ids, cut)
}

// tailBytes holds the header of any family's turn, and the tokens of a case's prompt tail.
const tailBytes = 320

// Read returns the output of these tokens, which need not end in their stop token.
func (f *Finder) Read(request chat.Request, promptIDs, ids []int, cut bool) (Output, error) {
	p, err := f.model.Start(family.Setup{Request: request, PromptIDs: promptIDs})
	if err != nil {
		return Output{}, errors.New("the model's family refuses the request")
	}
	body, stop := tokens.CutStop(ids, f.model.StopIDs())
	reason := "stop"
	if cut && len(stop) == 0 {
		reason = "length"
	}
	reader := p.NewParser()
	reader.Feed(body...)
	reader.Finish(reason)
	message := reader.Message()
	faults := f.judge.Written(request, message, reason, reader.Slip(), reader.Dropped())
	if reason == "stop" && len(stop) == 0 {
		ids = append(slices.Clip(ids), f.stopToken(len(message.ToolCalls) > 0))
	}
	text := f.model.Vocab().Decode(body)
	for i, call := range message.ToolCalls {
		if !strings.Contains(text, call.ID) { // our parser drew it at random
			message.ToolCalls[i].ID = ""
		}
	}
	return Output{Ended: reason == "stop", Faults: faults, Case: cases.Case{
		Origin: cases.Recorded, Request: &request, Message: &message, IDs: ids, Completion: text,
		PromptTail: slices.Clone(tokens.PromptTail(promptIDs)),
	}}, nil
}

// stopToken returns the token on which the template ends a turn with or without a call.
func (f *Finder) stopToken(calls bool) int {
	id, _ := f.stops.Get(calls, func() (int, error) {
		request := chat.Request{Messages: []chat.Message{{Role: "user", Content: new("Hello.")}}}
		message := chat.Message{Content: new("Hello.")}
		if calls {
			none := chat.MustParse(`{"type":"object","properties":{}}`)
			request.Tools = []chat.Tool{{Name: "ping", Description: "Pings.", Parameters: none}}
			message = chat.Message{ToolCalls: []chat.ToolCall{{ID: "a1b2c3d4e", Name: "ping", Arguments: "{}"}}}
		}
		if completion, err := f.model.Completion(request, message); err == nil {
			return completion.IDs[len(completion.IDs)-1], nil
		}
		return f.model.StopIDs()[0], nil
	})
	return id
}

// fromMessage has the template write a logged message. A call that was left in its text goes back as that very text
// if our parser then reads it, since its spelling may be why it was lost.
func (f *Finder) fromMessage(request chat.Request, e *traffic.Exchange) (Output, error) {
	verdict := f.judge.Delivered(e)
	if verdict.Skip != "" {
		return Output{}, errors.New(verdict.Skip)
	}
	message := e.Message
	for _, fault := range verdict.Faults {
		switch {
		case fault.Blame == finding.Model:
			out, _ := f.rewrite(request, message, nil) // it is counted, with or without its tokens
			out.Faults = []answer.Fault{fault}
			return out, nil
		case cause.ContentAdded.Is(fault.Finding):
			message.Content = nil
		case cause.NameChanged.Is(fault.Finding), cause.MarkerStripped.Is(fault.Finding),
			answer.AnswerEmpty.Is(fault.Finding), cause.NotJSON.Is(fault.Finding),
			len(message.ToolCalls) == 0 && cause.FinishReasonChanged.Is(fault.Finding):
			return Output{}, errors.New("the server that wrote the log damaged the answer, " +
				"so what the model wrote is not known")
		}
	}
	if e.Cut() {
		return Output{}, errors.New("max_tokens cut the answer off")
	} else if verdict.Meant == nil {
		return f.rewrite(request, message, message.ToolCalls)
	}
	if out, err := f.rewrite(request, message, verdict.Meant.ToolCalls); err == nil {
		return out, nil
	}
	return f.rewrite(request, *verdict.Meant, verdict.Meant.ToolCalls)
}

// rewrite returns what the template writes for a message, which must then hold as many calls as are wanted.
func (f *Finder) rewrite(request chat.Request, message chat.Message, want []chat.ToolCall) (Output, error) {
	if message.ContentText() == "" && len(message.ToolCalls) > 0 {
		message.Content = nil
	}
	message = f.withCallIDs(request, message)
	completion, err := f.model.Completion(request, message)
	// The prompt opens reasoning that the log omits.
	if errors.Is(err, model.ErrNoSplit) && message.ReasoningText() == "" {
		message.Reasoning = new("Let me think.")
		completion, err = f.model.Completion(request, message)
	}
	if err != nil {
		return Output{}, errors.New("the chat template cannot write the answer; log token IDs or the raw output")
	}
	out, err := f.Read(request, completion.PromptIDs, completion.IDs, false)
	if err == nil && want != nil && len(out.Case.Message.ToolCalls) != len(want) {
		err = errors.New("the chat template does not write every call of the answer; log token IDs or the raw output")
	}
	return out, err
}

// withCallIDs gives the calls IDs of the form that the template writes. A server's own are often of another.
func (f *Finder) withCallIDs(request chat.Request, message chat.Message) chat.Message {
	form, _ := f.callIDs.Get(true,
		func() (probe.CallIDs, error) { return probe.Template(f.model.Render).CallIDs(), nil })
	message.ToolCalls = slices.Clone(message.ToolCalls)
	for i := range message.ToolCalls {
		message.ToolCalls[i].ID = ""
	}
	return form.Number(request.Messages, message)
}
