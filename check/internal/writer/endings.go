package writer

import (
	"strings"
	"unicode"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/internal/corpus"
)

// layOut rearranges the template's turn g into the example's ending.
func (w *Writer) layOut(e *corpus.Example, g *generation.Generation) (*generation.Generation, error) {
	text, closer := g.Text(), w.Corpus.Markup.Closer
	answer, err := w.Write(w.Corpus.Basic(corpus.Auto, corpus.Says))
	if err != nil {
		return nil, err
	}
	_, reasoned := find(text, corpus.Reasoning)
	switch {
	case e.Ending == corpus.StopInReasoning:
		// A turn without a call may end on another token than one with a call.
		stopped, err := w.replace(g, reasoned, len(text), "")
		if err == nil {
			stopped.IDs[len(stopped.IDs)-1] = answer.IDs[len(answer.IDs)-1]
			stopped.Message = &chat.Message{Role: "assistant", Reasoning: g.Message.Reasoning}
		}
		return stopped, err
	case e.Ending == corpus.TextAfterCall && ContentFollowsCalls(g):
		return g, nil
	case !w.textIsBare(answer):
		return nil, outcome.Skipf("the format wraps text in markup of its own, so a call has no place beside it")
	case e.Ending == corpus.TextAfterCall:
		call, err := w.write(e.Request, corpus.Calling(e.Message.ToolCalls...), false)
		if err != nil {
			return nil, err
		}
		call.Message = g.Message
		return w.replace(call, len(call.Text()), len(call.Text()), e.Message.ContentText())
	}

	_, rest, closed := strings.Cut(text[reasoned:], closer)
	if closer == "" || !closed {
		return nil, outcome.Skipf("the template shows no marker that closes reasoning")
	}
	call := strings.TrimLeftFunc(rest, unicode.IsSpace)
	if e.Ending == corpus.CallInReasoning {
		gap := text[reasoned : len(text)-len(call)]
		return w.replace(g, reasoned, reasoned+len(gap), gap[:strings.Index(gap, closer)])
	}
	draft := "\n" + call + "\nYes, that will do."
	drafted, err := w.replace(g, reasoned, reasoned, draft)
	if err == nil {
		message := *g.Message
		message.Reasoning, drafted.Message = new(corpus.Reasoning+draft), &message
	}
	return drafted, err
}

// textIsBare reports whether an answer's text stands where a call would, with no header or ending of its own.
func (w *Writer) textIsBare(answer *generation.Generation) bool {
	call, err := w.Write(w.Corpus.Basic(corpus.Auto, corpus.Calls))
	before, after, _ := strings.Cut(answer.Text(), corpus.Content)
	return err == nil && strings.TrimSpace(after) == "" &&
		strings.HasPrefix(strings.TrimSpace(call.Text()), strings.TrimSpace(before))
}

// ContentFollowsCalls reports whether g has content, and has it after a call.
func ContentFollowsCalls(g *generation.Generation) bool {
	content := strings.TrimSpace(g.Message.ContentText())
	at := strings.LastIndex(g.Text(), content)
	return content != "" && at >= 0 && len(g.Message.ToolCalls) > 0 &&
		strings.Contains(g.Text()[:at], g.Message.ToolCalls[0].Name)
}
