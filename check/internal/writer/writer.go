// Package writer has the model's own chat template write each message as
// token IDs, so that a check does not rest on our idea of the format.
package writer

import (
	"errors"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/memo"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/model"
)

// Writer writes generations. It is safe for concurrent use.
type Writer struct {
	Model  *model.Model
	Corpus *corpus.Corpus
	Target *target.Target

	generations memo.Map[*corpus.Example, *generation.Generation]
	jsonModes   memo.Map[chat.Mode, bool]
}

// ErrOtherPrompt skips an output that follows another prompt than the front end's.
var ErrOtherPrompt = outcome.Coveredf(
	"the front end's prompt ends otherwise than the template's, so the template does not show what follows it")

// Write returns what the model writes for an example. It is a skip if the template cannot write it.
func (w *Writer) Write(e *corpus.Example) (*generation.Generation, error) {
	return w.generations.Get(e, func() (*generation.Generation, error) {
		write := w.writeExample
		if e.Recorded != nil {
			write = w.takeRecording
		}
		g, err := write(e)
		if err == nil {
			g.Example = e
		}
		return g, err
	})
}

func (w *Writer) takeRecording(e *corpus.Example) (*generation.Generation, error) {
	g, err := w.Begin(e.Request)
	if err != nil {
		return nil, err
	}
	g = g.With(e.Recorded.IDs)
	g.Message = e.Recorded.Message
	closer := w.Corpus.Markup.Closer
	g.Reasons = e.Message.ReasoningText() != "" || closer != "" && strings.Contains(g.Text(), closer)
	return g, nil
}

// WriteMessage is Write for a request and message outside the corpus. The message need not be legitimate.
func (w *Writer) WriteMessage(request chat.Request, message chat.Message) (*generation.Generation, error) {
	return w.write(request, message, false)
}

// WriteCall is WriteMessage for a turn of one call.
func (w *Writer) WriteCall(request chat.Request, tool, arguments string) (*generation.Generation, error) {
	return w.WriteMessage(request, corpus.Calling(chat.ToolCall{Name: tool, Arguments: arguments}))
}

// WriteUnswitched is WriteMessage for the request without chat_template_kwargs.
// The message then reasons if the model does so by default.
func (w *Writer) WriteUnswitched(request chat.Request, message chat.Message) (*generation.Generation, error) {
	request.TemplateArgs = chat.Value{}
	if !w.Corpus.ThinksByDefault(request) {
		message.Reasoning = nil
	} else if message.Reasoning == nil {
		message.Reasoning = new(corpus.Reasoning)
	}
	return w.write(request, message, true)
}

// write has the template write a message. If it drops a part, that is a skip, unless lenient is set.
func (w *Writer) write(request chat.Request, message chat.Message, lenient bool) (*generation.Generation, error) {
	if len(message.ToolCalls) > 0 && w.ForcesJSON(request.Mode()) {
		return w.writeAsJSON(request, message, lenient)
	}
	return w.writeNatively(request, message, lenient)
}

func (w *Writer) writeNatively(
	request chat.Request, message chat.Message, lenient bool,
) (*generation.Generation, error) {
	message = w.Corpus.WithCallIDs(request.Messages, message)
	if lenient && w.Model.Family() != nil {
		message = w.Model.Family().Limits.Fit(message)
	}
	reasoningAsked := message.Reasoning != nil
	if !reasoningAsked && w.Corpus.Markup.AlwaysReasons {
		message.Reasoning = new(corpus.Reasoning)
	}
	completion, err := w.Model.Completion(request, message)
	if err != nil {
		return nil, BlameTemplate(err)
	}
	drops := func(text string) bool {
		line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
		return !strings.Contains(completion.Text, line)
	}
	if drops(message.ReasoningText()) {
		message.Reasoning = nil
		if reasoningAsked && !lenient {
			return nil, outcome.Skipf("the template drops this turn's reasoning")
		}
	}
	if drops(message.ContentText()) {
		message.Content = nil
		if !lenient {
			return nil, outcome.Skipf("the template drops this turn's content")
		}
	}
	if w.dropsNulls(request, message, completion.Text) {
		return nil, outcome.Skipf("the template leaves out an argument that is null")
	}
	if n := len(message.ToolCalls); n > 0 && w.dropsLastCall(request, message, completion.Text) {
		return nil, outcome.Skipf("the template does not write %s", safetext.Count(n, "call"))
	}

	g, err := w.Begin(request)
	if err != nil {
		return nil, err
	}
	if w.Target.KnowsNoFormat && message.Reasoning != nil {
		return nil, target.ErrUnknownFormat
	}
	if !EndAlike(g.PromptIDs, completion.PromptIDs) {
		return nil, ErrOtherPrompt
	}
	g.IDs, g.Finish, g.Message, g.TemplateIDs = completion.IDs, "stop", &message, true
	g.Reasons = message.Reasoning != nil
	return g, nil
}

func (w *Writer) dropsLastCall(request chat.Request, message chat.Message, text string) bool {
	n := len(message.ToolCalls)
	if n == 1 {
		return !strings.Contains(text, message.ToolCalls[0].Name)
	}
	message.ToolCalls = message.ToolCalls[:n-1]
	fewer, err := w.Model.Completion(request, message)
	return err == nil && fewer.Text == text
}

// dropsNulls reports whether a message has null arguments, and the template writes the same without them.
func (w *Writer) dropsNulls(request chat.Request, message chat.Message, text string) bool {
	message.ToolCalls = slices.Clone(message.ToolCalls)
	hasNull := false
	for i, call := range message.ToolCalls {
		arguments, _ := chat.Parse([]byte(call.Arguments)) // what is no JSON has no members
		for _, m := range arguments.Members() {
			if !m.Value.Given() {
				arguments, hasNull = arguments.Without(m.Key), true
				message.ToolCalls[i].Arguments = arguments.Spaced()
			}
		}
	}
	if !hasNull {
		return false
	}
	without, err := w.Model.Completion(request, message)
	return err == nil && without.Text == text
}

// BlameTemplate turns what a template cannot write into a skip, and a turn that cannot end into a finding.
func BlameTemplate(err error) error {
	switch {
	case errors.Is(err, model.ErrStopToken):
		return &outcome.Fault{Finding: cause.StopTokenMissing.Blaming(finding.Template).Newf("%v", err), Err: err}
	case errors.Is(err, model.ErrRefused), errors.Is(err, model.ErrNoSplit):
		return outcome.Skipf("%v", err)
	}
	return err
}
