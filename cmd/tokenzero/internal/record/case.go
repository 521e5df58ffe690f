package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/traffic"
	"github.com/tokenzero/tokenzero/internal/traffic/written"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
	"github.com/tokenzero/tokenzero/model"
)

// Recording is a generation as a case without a name or a grammar.
type Recording struct {
	written.Output
	// Delivered is the server's own message, if it can be held against the case's.
	Delivered *chat.Message
}

// FromGeneration returns a server's generation. Its message is what our parser reads in the tokens, since the server's
// may be the very bug. Only for a model of no known family is it the server's.
func FromGeneration(m *model.Model, request chat.Request, g Generation) (Recording, error) {
	said := *cmp.Or(g.Message, &chat.Message{})
	err := cmp.Or(written.Fits(m, g.IDs, &g.Text, said), written.Fits(m, g.PromptIDs, nil, chat.Message{}))
	if err != nil {
		return Recording{}, err
	}
	_, stop := tokens.CutStop(g.IDs, m.StopIDs())
	if len(stop) == 0 && g.FinishReason != "length" && !g.StopString {
		return Recording{}, fmt.Errorf("the token IDs are incomplete: the generation stopped, "+
			"but its last token %q is "+
			"none of the stop tokens of %s", m.Vocab().Text(g.IDs[len(g.IDs)-1]), m.Name())
	}
	if g.PromptIDs == nil {
		prompt, err := m.Prompt(request)
		if err != nil {
			return Recording{}, err
		}
		g.PromptIDs = prompt.IDs
	}
	output, err := written.NewFinder(m).Read(request, g.PromptIDs, g.IDs, len(stop) == 0)
	switch {
	case err != nil || g.Message == nil:
	case g.StopString:
		output.Case.Message = nil // the server cut the stop string from its message, but not from the IDs
	case m.Family() == nil:
		output.Case.Message = g.Message
	default:
		return Recording{output, g.Message}, nil
	}
	return Recording{Output: output}, err
}

// FromLog returns the first exchange at a line of a log.
func FromLog(ctx context.Context, m *model.Model, paths []string, line int) (Recording, error) {
	for e, err := range traffic.Read(ctx, traffic.Log{Paths: paths, Prompts: true}) {
		switch {
		case err != nil:
			return Recording{}, err
		case e.Line != line:
			continue
		case e.Problem != "" || e.Skip != "":
			return Recording{}, fmt.Errorf("%s: %s", e.Place, e.Problem+e.Skip)
		}
		recording, err := FromExchange(written.NewFinder(m), e)
		if err != nil {
			err = fmt.Errorf("%s: %w", e.Place, err)
		}
		return recording, err
	}
	return Recording{}, fmt.Errorf("the log has no answer at line %d", line)
}

// FromExchange returns a logged answer.
func FromExchange(finder *written.Finder, e *traffic.Exchange) (r Recording, err error) {
	if r.Output, err = finder.Find(e); err == nil && r.Case.IDs == nil {
		err = errors.New("the chat template cannot write the answer")
	}
	if e.HasMessage {
		r.Delivered = &e.Message
	}
	return r, err
}

// Difference says how the server's message departs from what the tokens mean, or returns "".
func (r Recording) Difference() string {
	if r.Delivered == nil || !r.Ended {
		return ""
	}
	want := *r.Case.Message
	if requests.HidesReasoning(*r.Case.Request) {
		want.Reasoning = r.Delivered.Reasoning
	}
	for _, f := range compare.Messages(want, *r.Delivered) {
		if f.Severity == finding.Error {
			return f.Cause + ": " + f.Message
		}
	}
	return ""
}
