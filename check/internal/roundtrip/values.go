package roundtrip

import (
	"errors"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/cause"
	"github.com/tokenzero/tokenzero/internal/compare"
	"github.com/tokenzero/tokenzero/internal/schema"
)

// PlanValues lists the cases of the values check.
func PlanValues(s *session.Session) ([]session.Job, error) {
	return append(s.Diagnose(s.Corpus.Examples, judgeValues), s.SkippedInputs()...), nil
}

func judgeValues(s *session.Session, e *corpus.Example) ([]outcome.Symptom, error) {
	g, err := s.Witness.Parsable(e)
	if err != nil {
		return nil, err
	}
	if g.Message == nil {
		return nil, outcome.Skipf("the case holds no message")
	}
	reply, g, err := s.Target.Parse(g)
	if f, failed := errors.AsType[*outcome.Fault](err); failed && f.Cause != cause.DerenderHangs.Name && cannotCarry(s, e, g) {
		return outcome.Symptoms(g, excuse(s, e, g, reply.Message, f.Finding)), nil
	} else if err != nil {
		return nil, err
	}
	found := compare.Messages(g.Expected(), reply.Message)
	if outcome.HasError(found) {
		found[0] = excuse(s, e, g, reply.Message, found[0])
	}
	// A finish reason that claims calls is a fault of its own: clients loop on it.
	return outcome.Symptoms(g, append(found, compare.Finish(g.Finish, reply.FinishReason, len(reply.Message.ToolCalls))...)...), nil
}

// excuse turns an error into a warning where the format or a quirk of the template is to blame.
func excuse(s *session.Session, e *corpus.Example, g *generation.Generation, got chat.Message, f finding.Finding) finding.Finding {
	switch {
	case cannotCarry(s, e, g):
		f = cause.FormatCannotCarryValue.Recast(f)
		f.Message = "the format has no escape for " + outcome.Quoted(e.Marker) + " in a value, so " + f.Message
	case f.Cause == cause.ContentLost.Name && g.TemplateIDs && contentFollowsCalls(s, g):
		f = cause.ContentAfterCallsLost.Recast(f)
		f.Message += "; the template writes it after the calls, where a model seldom does"
	case g.TemplateIDs && writtenAlike(s, g, got):
		f = cause.FormatAmbiguous.Recast(f)
		f.Message += "; both fit the schema, and the template writes them alike"
	}
	return f
}

// cannotCarry reports whether g's value holds what the format takes for its end: a
// special token, or the very marker that the template writes after the raw value.
func cannotCarry(s *session.Session, e *corpus.Example, g *generation.Generation) bool {
	if e.Marker == "" {
		return false
	}
	_, after, raw := strings.Cut(g.Text(), corpus.AroundMarker(e.Marker))
	return raw && strings.HasPrefix(strings.TrimSpace(after), strings.TrimSpace(e.Marker)) ||
		slices.ContainsFunc(g.IDs, func(id int) bool {
			token, _ := s.Vocab.Token(id)
			return token.Special && strings.Contains(e.Marker, token.Text)
		})
}

func contentFollowsCalls(s *session.Session, g *generation.Generation) bool {
	before, _, _ := strings.Cut(g.Text(), strings.TrimSpace(g.Message.ContentText()))
	return len(g.Message.ToolCalls) > 0 && strings.Contains(before, g.Message.ToolCalls[0].Name)
}

// writtenAlike reports whether got is a second legitimate reading of g.
func writtenAlike(s *session.Session, g *generation.Generation, got chat.Message) bool {
	if len(got.ToolCalls) != len(g.Message.ToolCalls) || len(got.ToolCalls) == 0 {
		return false
	}
	other := *g.Message
	other.ToolCalls = slices.Clone(other.ToolCalls)
	for i, call := range got.ToolCalls {
		tool, _ := g.Request.Tool(call.Name)
		arguments, err := chat.Parse([]byte(call.Arguments))
		if err != nil || !schema.Admits(tool.Parameters, arguments) {
			return false
		}
		other.ToolCalls[i].Name, other.ToolCalls[i].Arguments = call.Name, arguments.Spaced()
	}
	if !outcome.HasError(compare.Calls(g.Message.ToolCalls, other.ToolCalls)) {
		return false // the difference lies in the texts
	}
	completion, err := s.Model.Completion(g.Request, other)
	return err == nil && completion.Text == g.Text()
}
