// Package prompt checks the front end's prompt against the model's own template.
package prompt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/check/internal/witness"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/cause"
	"github.com/tokenzero/tokenzero/internal/requests"
	"github.com/tokenzero/tokenzero/internal/safetext"
	"github.com/tokenzero/tokenzero/internal/tokens"
	"github.com/tokenzero/tokenzero/model"
)

// Plan lists the cases of the prompt check.
func Plan(s *session.Session) ([]session.Job, error) {
	seen := map[string]bool{}
	return s.Diagnose(s.Corpus.Where(func(e *corpus.Example) bool {
		request := e.Request.Value().String()
		first := !seen[request]
		seen[request] = true
		return first && (!e.VariesValue || !requests.ForcesCall(e.Request))
	}), judgePrompt), nil
}

func judgePrompt(s *session.Session, e *corpus.Example) ([]outcome.Symptom, error) {
	rendered, err := s.Target.Render(e.Request)
	if err != nil {
		return nil, err
	}
	if len(rendered.PromptIDs) == 0 {
		return nil, outcome.Skipf("the front end gives no prompt IDs")
	}
	want, err := s.Model.Prompt(e.Request)
	if err != nil {
		return nil, witness.BlameTemplate(err)
	}
	if slices.Equal(want.IDs, rendered.PromptIDs) {
		return nil, nil
	}
	return outcome.Symptoms(&generation.Generation{Request: e.Request, Rendered: rendered}, comparePrompts(s, e, want, rendered.PromptIDs)), nil
}

// comparePrompts says how two prompts differ. Servers may word a prompt in
// their own way, so only what changes the model's task or state is an error.
func comparePrompts(s *session.Session, e *corpus.Example, want model.Prompt, got []int) finding.Finding {
	wantText, gotText := s.Vocab.Decode(want.IDs), s.Vocab.Decode(got)
	at := tokens.CommonPrefix([]byte(wantText), []byte(gotText))
	var f finding.Finding
	switch lost := slices.IndexFunc(partsOf(e), func(part string) bool {
		return strings.Contains(wantText, part) && !strings.Contains(gotText, part)
	}); {
	case wantText == gotText:
		return compareTokens(s, want.IDs, got)
	case lost >= 0:
		f = cause.PromptLosesText.Newf("the prompt lacks %s, which the template writes", outcome.Quoted(partsOf(e)[lost]))
	case !witness.EndAlike(want.IDs, got):
		f = cause.PromptEndsOtherwise.Newf("the prompt ends in %q, and the template's in %q", safetext.Tail(gotText, 48), safetext.Tail(wantText, 48))
	case len(want.IDs) > 0 && slices.Equal(got, slices.Concat(want.IDs[:1], want.IDs)):
		f = cause.PromptRepeatsFirstToken.Newf("the prompt begins with %q twice", s.Vocab.Text(got[0]))
	default:
		f = cause.PromptDiffers.Newf("after %q the prompt has %q, and the template writes %q",
			safetext.Tail(wantText[:at], 32), safetext.Head(gotText[at:], 48), safetext.Head(wantText[at:], 48))
	}
	from := max(0, at-32)
	f.Expected, f.Actual = safetext.Head(strings.ToValidUTF8(wantText[from:], ""), 160), safetext.Head(strings.ToValidUTF8(gotText[from:], ""), 160)
	return f
}

// compareTokens says how two encodings of one text differ.
func compareTokens(s *session.Session, want, got []int) finding.Finding {
	at := tokens.CommonPrefix(want, got)
	show := func(ids []int) string {
		var texts []string
		for _, id := range ids[at:min(len(ids), at+4)] {
			texts = append(texts, s.Vocab.Text(id))
		}
		return fmt.Sprintf("%q", texts)
	}
	markers := func(ids []int) []int {
		return slices.DeleteFunc(slices.Clone(ids), func(id int) bool {
			token, _ := s.Vocab.Token(id)
			return !token.Added
		})
	}
	f := cause.PromptSplitOtherwise.Newf("the prompt has the template's text in other tokens: from token %d, %s for %s", at, show(got), show(want))
	if !slices.Equal(markers(want), markers(got)) {
		f = cause.PromptMarkersDiffer.Recast(f)
	}
	f.Expected, f.Actual = show(want), show(got)
	return f
}

// partsOf returns the texts of a request that the model must get to see.
func partsOf(e *corpus.Example) (parts []string) {
	for _, m := range e.Request.Messages {
		parts = append(parts, m.ContentText())
	}
	if e.Request.ToolChoice.Name != "" {
		return append(parts, e.Request.ToolChoice.Name)
	}
	if e.Request.Mode() != chat.None { // there, servers may leave the tools out
		for _, tool := range e.Request.Tools {
			parts = append(parts, tool.Name)
		}
	}
	return parts
}
