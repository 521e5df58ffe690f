// Package readback compares the message that a client got with the one that an output means.
package readback

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/writer"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
	"github.com/tokenzero/tokenzero/vocab"
)

// Differences returns how got departs from what g means. A fault in a call does not hide one in the text,
// unless the one explains the other: a call that is lost, or cut short at a marker, often turns up as content.
func Differences(p *pass.Pass, g *generation.Generation, got chat.Message) []finding.Finding {
	want := meaning(g, got)
	found := compare.Messages(want, got)
	if !outcome.HasError(found) {
		return found
	}
	if g.Example.Marker == "" && len(got.ToolCalls) == len(want.ToolCalls) {
		texts := want
		texts.ToolCalls = got.ToolCalls
		if more := compare.Messages(texts, got); outcome.HasError(more) && more[0].Kind() != found[0].Kind() {
			more[0].Expected = found[0].Expected
			found = append(found, more[0])
		}
	}
	for i, f := range found {
		found[i] = Classify(p, g, got, f)
	}
	return found
}

// meaning returns the message that the client of g should get. Where there is more than one fair reading, it is the
// nearest to got.
func meaning(g *generation.Generation, got chat.Message) chat.Message {
	want, e := g.Expected(), g.Example
	switch {
	case e.Ending == corpus.StopInReasoning && strings.TrimSpace(got.ReasoningText()) == "" && got.ContentText() != "":
		want.Content, want.Reasoning = want.Reasoning, nil // with no closer, the text may as well be the answer
	case e.Ending == corpus.DraftInReasoning && strings.Contains(got.ReasoningText(), corpus.Reasoning):
		want.Reasoning = got.Reasoning // the draft's special tokens may be dropped
	}
	return want
}

// Classify gives an error a closer cause, or turns it into a limit where the format or JSON is to blame.
func Classify(p *pass.Pass, g *generation.Generation, got chat.Message, f finding.Finding) finding.Finding {
	python := p.Syntax.Calls.Python
	switch e := g.Example; {
	case CannotCarry(p, e):
		why := "the format has no escape for " + safetext.Quoted(cmp.Or(e.Marker, `"`)) + ", so "
		f = cause.FormatCannotCarryValue.Prefixed(why, f)
	case cause.ContentLost.Is(f) && writer.ContentFollowsCalls(g):
		f = cause.ContentLost.With("text-after-call").Recast(f)
		f.Message += "; it follows the call"
	case cause.ValueChanged.Is(f) && beyond64Bits(e.Text):
		f = cause.JSONOutOfRange.Recast(f)
		f.Message += "; JSON lets a reader round an integer beyond 64 bits"
	case cause.ValueChanged.Is(f) && python != nil && python.Raw() && strings.ContainsAny(e.Text, `'"\`):
		f = cause.FormatAmbiguous.Recast(f)
		f.Message += "; the template writes no escapes, and Python reads the string otherwise"
	case g.TemplateIDs && writtenAlike(p, g, got):
		f = cause.FormatAmbiguous.Recast(f)
		f.Message += "; both fit the schema, and the template writes them alike"
	}
	return f
}

func beyond64Bits(number string) bool {
	_, err := strconv.ParseInt(number, 10, 64)
	return errors.Is(err, strconv.ErrRange)
}

// CannotCarry reports whether e quotes what the format takes for markup: a special
// token, or the very marker that the template writes after a raw value.
func CannotCarry(p *pass.Pass, e *corpus.Example) bool {
	if e.Marker == "" {
		return HasBareQuote(p, e)
	}
	isInMarker := func(t vocab.Token) bool { return t.Special && strings.Contains(e.Marker, t.Text) }
	if slices.ContainsFunc(p.Vocab.Added(), isInMarker) {
		return true
	}
	// A nested value ends where the plain one does, so that one shows it.
	return slices.ContainsFunc(append(e.Ancestors(), e), func(a *corpus.Example) bool {
		if a.Marker != e.Marker || a.Place == corpus.InText {
			return false
		}
		g, err := p.Writer.Write(a)
		if err != nil {
			return false
		}
		_, after, raw := strings.Cut(g.Text(), corpus.AroundMarker(a.Marker))
		return raw && strings.HasPrefix(strings.TrimSpace(after), strings.TrimSpace(a.Marker))
	})
}

// HasBareQuote reports whether the template puts a value of e in quotes without escaping a quote that seems to end it,
// as in port="a", b".
func HasBareQuote(p *pass.Pass, e *corpus.Example) bool {
	for _, call := range e.Message.ToolCalls {
		if !strings.Contains(call.Arguments, `\",`) && !strings.Contains(call.Arguments, `\")`) {
			continue
		}
		g, err := p.Writer.Write(e)
		return err == nil && g.TemplateIDs && slices.ContainsFunc(corpus.ArgumentTexts(call), func(text string) bool {
			return strings.Contains(text, `"`) && strings.Contains(g.Text(), `="`+text+`"`)
		})
	}
	return false
}

// CallIDs demands distinct IDs, and the model's own where it writes them. A bare parser may give none.
func CallIDs(g *generation.Generation, got chat.Message) []finding.Finding {
	if f, _, found := compare.RepeatedID(got.ToolCalls); found {
		return outcome.One(f)
	} else if len(g.Message.ToolCalls) != len(got.ToolCalls) {
		return nil
	}
	for i, written := range g.Message.ToolCalls {
		// The server's ID is left out of the message, since it is often random.
		id := got.ToolCalls[i].ID
		if id != "" && written.ID != "" && id != written.ID && strings.Contains(g.Text(), written.ID) {
			id = safetext.Quoted(written.ID)
			return outcome.One(cause.CallIDChanged.Newf("the model wrote the id %s, and the client gets another", id))
		}
	}
	return nil
}

// writtenAlike reports whether got is a second legitimate reading of g.
func writtenAlike(p *pass.Pass, g *generation.Generation, got chat.Message) bool {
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
	completion, err := p.Model.Completion(g.Request, other)
	return err == nil && completion.Text == g.Text()
}

// Malformed returns a finding for the problems of a stream, if it has any.
func Malformed(problems []string) []finding.Finding {
	if len(problems) == 0 {
		return nil
	}
	return outcome.One(StreamMalformed.Newf("%s", strings.Join(problems, "; ")))
}
