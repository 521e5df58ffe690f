package check

import (
	"errors"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/schema"
)

func init() {
	register(Check{
		Name: "values",
		Doc:  "What the chat template writes parses back to the same message, byte for byte.",
		plan: func(s *session) ([]job, error) {
			return append(diagnose(s.examples, s.judgeValues), s.skippedInputs()...), nil
		},
	})
}

// parsable returns an example's generation, or a skip if a parser will never be given it.
func (s *session) parsable(e *example) (*generation, error) {
	g, err := s.generate(e)
	if err != nil {
		return nil, err
	}
	return g, s.admitted(g)
}

func (s *session) judgeValues(e *example) ([]symptom, error) {
	g, err := s.parsable(e)
	if err != nil {
		return nil, err
	}
	if g.message == nil {
		return nil, skipf("the case holds no message")
	}
	reply, g, err := s.parse(g)
	if f, failed := errors.AsType[*fault](err); failed && f.Cause != "derender-hangs" && s.cannotCarry(e, g) {
		return symptoms(g, s.excuse(e, g, reply.Message, f.Finding)), nil
	} else if err != nil {
		return nil, err
	}
	found := compareMessages(g.expected(), reply.Message)
	if hasError(found) {
		found[0] = s.excuse(e, g, reply.Message, found[0])
	}
	// A finish reason that claims calls is a fault of its own: clients loop on it.
	return symptoms(g, append(found, compareFinish(g.finish, reply.FinishReason, len(reply.Message.ToolCalls))...)...), nil
}

// excuse turns an error into a warning where the format or a quirk of the template is to blame.
func (s *session) excuse(e *example, g *generation, got chat.Message, f finding.Finding) finding.Finding {
	switch {
	case s.cannotCarry(e, g):
		f.Severity, f.Cause = finding.Warning, "format-cannot-carry-value"
		f.Message = "the format has no escape for " + quoted(e.marker) + " in a value, so " + f.Message
	case f.Cause == "content-lost" && g.templateIDs && s.contentFollowsCalls(g):
		f.Severity, f.Cause = finding.Warning, "content-after-calls-lost"
		f.Message += "; the template writes it after the calls, where a model seldom does"
	case g.templateIDs && s.writtenAlike(g, got):
		f.Severity, f.Cause = finding.Warning, "format-ambiguous"
		f.Message += "; both fit the schema, and the template writes them alike"
	}
	return f
}

// cannotCarry reports whether g's value holds what the format takes for its end: a
// special token, or the very marker that the template writes after the raw value.
func (s *session) cannotCarry(e *example, g *generation) bool {
	if e.marker == "" {
		return false
	}
	_, after, raw := strings.Cut(s.text(g), aroundMarker(e.marker))
	return raw && strings.HasPrefix(strings.TrimSpace(after), strings.TrimSpace(e.marker)) ||
		slices.ContainsFunc(g.ids, func(id int) bool {
			token, _ := s.vocab.Token(id)
			return token.Special && strings.Contains(e.marker, token.Text)
		})
}

func (s *session) contentFollowsCalls(g *generation) bool {
	before, _, _ := strings.Cut(s.text(g), strings.TrimSpace(g.message.ContentText()))
	return len(g.message.ToolCalls) > 0 && strings.Contains(before, g.message.ToolCalls[0].Name)
}

// writtenAlike reports whether got is a second legitimate reading of g.
func (s *session) writtenAlike(g *generation, got chat.Message) bool {
	if len(got.ToolCalls) != len(g.message.ToolCalls) || len(got.ToolCalls) == 0 {
		return false
	}
	other := *g.message
	other.ToolCalls = slices.Clone(other.ToolCalls)
	for i, call := range got.ToolCalls {
		tool, _ := g.request.Tool(call.Name)
		arguments, err := chat.Parse([]byte(call.Arguments))
		if err != nil || !schema.Admits(tool.Parameters, arguments) {
			return false
		}
		other.ToolCalls[i].Name, other.ToolCalls[i].Arguments = call.Name, arguments.Spaced()
	}
	if !hasError(compareCalls(g.message.ToolCalls, other.ToolCalls)) {
		return false // the difference lies in the texts
	}
	completion, err := s.model.Completion(g.request, other)
	return err == nil && completion.Text == s.text(g)
}
