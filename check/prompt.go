package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/safetext"
	"github.com/tokenzero/tokenzero/internal/tokens"
	"github.com/tokenzero/tokenzero/model"
)

func init() {
	register(Check{
		Name: "prompt",
		Doc:  "The front end's prompt IDs are those of the model's own template and tokenizer.",
		plan: func(s *session) ([]job, error) {
			seen := map[string]bool{}
			return diagnose(s.where(func(e *example) bool {
				request := e.request.Value().String()
				first := !seen[request]
				seen[request] = true
				return first && (!e.detail || !forced(e.request))
			}), s.judgePrompt), nil
		},
	})
}

func (s *session) judgePrompt(e *example) ([]symptom, error) {
	rendered, err := s.render(e.request)
	if err != nil {
		return nil, err
	}
	if len(rendered.PromptIDs) == 0 {
		return nil, skipf("the front end gives no prompt IDs")
	}
	want, err := s.model.Prompt(e.request)
	if err != nil {
		return nil, blameTemplate(err)
	}
	if slices.Equal(want.IDs, rendered.PromptIDs) {
		return nil, nil
	}
	return symptoms(&generation{request: e.request, rendered: rendered}, s.comparePrompts(e, want, rendered.PromptIDs)), nil
}

// comparePrompts says how two prompts differ. Servers may word a prompt in
// their own way, so only what changes the model's task or state is an error.
func (s *session) comparePrompts(e *example, want model.Prompt, got []int) finding.Finding {
	wantText, gotText := s.vocab.Decode(want.IDs), s.vocab.Decode(got)
	at := tokens.CommonPrefix([]byte(wantText), []byte(gotText))
	var f finding.Finding
	switch lost := slices.IndexFunc(partsOf(e), func(part string) bool {
		return strings.Contains(wantText, part) && !strings.Contains(gotText, part)
	}); {
	case wantText == gotText:
		return s.compareTokens(want.IDs, got)
	case lost >= 0:
		f = errorf("prompt-loses-text", "the prompt lacks %s, which the template writes", quoted(partsOf(e)[lost]))
	case !endAlike(want.IDs, got):
		f = errorf("prompt-ends-otherwise", "the prompt ends in %q, and the template's in %q", safetext.Tail(gotText, 48), safetext.Tail(wantText, 48))
	case len(want.IDs) > 0 && slices.Equal(got, slices.Concat(want.IDs[:1], want.IDs)):
		f = errorf("prompt-repeats-first-token", "the prompt begins with %q twice", s.vocab.Text(got[0]))
	default:
		f = warningf("prompt-differs", "after %q the prompt has %q, and the template writes %q",
			safetext.Tail(wantText[:at], 32), safetext.Head(gotText[at:], 48), safetext.Head(wantText[at:], 48))
	}
	from := max(0, at-32)
	f.Expected, f.Actual = safetext.Head(strings.ToValidUTF8(wantText[from:], ""), 160), safetext.Head(strings.ToValidUTF8(gotText[from:], ""), 160)
	return f
}

// compareTokens says how two encodings of one text differ.
func (s *session) compareTokens(want, got []int) finding.Finding {
	at := tokens.CommonPrefix(want, got)
	show := func(ids []int) string {
		var texts []string
		for _, id := range ids[at:min(len(ids), at+4)] {
			texts = append(texts, s.vocab.Text(id))
		}
		return fmt.Sprintf("%q", texts)
	}
	markers := func(ids []int) []int {
		return slices.DeleteFunc(slices.Clone(ids), func(id int) bool {
			token, _ := s.vocab.Token(id)
			return !token.Added
		})
	}
	f := warningf("prompt-split-otherwise", "the prompt has the template's text in other tokens: from token %d, %s for %s", at, show(got), show(want))
	if !slices.Equal(markers(want), markers(got)) {
		f.Severity, f.Cause = finding.Error, "prompt-markers-differ"
	}
	f.Expected, f.Actual = show(want), show(got)
	return f
}

// partsOf returns the texts of a request that the model must get to see.
func partsOf(e *example) (parts []string) {
	for _, m := range e.request.Messages {
		parts = append(parts, m.ContentText())
	}
	if e.request.ToolChoice.Name != "" {
		return append(parts, e.request.ToolChoice.Name)
	}
	if e.request.Mode() != chat.None { // there, servers may leave the tools out
		for _, tool := range e.request.Tools {
			parts = append(parts, tool.Name)
		}
	}
	return parts
}

// endAlike reports whether two prompts leave the model in one state, going by their last tokens.
func endAlike(a, b []int) bool {
	n := min(3, len(a), len(b))
	return slices.Equal(a[len(a)-n:], b[len(b)-n:])
}
