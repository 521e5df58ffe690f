// Package prompts holds what the checks of prompts share: how to read one, and how a server's differs from the
// template's.
package prompts

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/writer"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/vocab"
)

// Compare says how the front end's prompt differs from the template's. Servers may word
// a prompt in their own way, so only what changes the model's task or state is an error.
func Compare(e *corpus.Example, g *generation.Generation, want []int) (found []outcome.Symptom) {
	got := g.Rendered.PromptIDs
	wantText, gotText := g.Vocab.Decode(want), g.Vocab.Decode(got)
	switch {
	case slices.Equal(want, got):
		return nil
	case wantText == gotText && strings.Contains(e.Text, corpus.BeforeMarker):
		return nil // a server may keep a marker that a client sent from becoming the marker's token
	case wantText == gotText:
		return outcome.Symptoms(g, compareTokens(g.Vocab, want, got))
	}
	at := tokens.CommonPrefix([]byte(wantText), []byte(gotText))
	add := func(f finding.Finding, signs ...string) {
		from := max(0, at-32)
		f.Expected = safetext.Head(strings.ToValidUTF8(wantText[from:], ""), 160)
		f.Actual = safetext.Head(strings.ToValidUTF8(gotText[from:], ""), 160)
		found = append(found, outcome.Symptom{Finding: f, Generation: g, Signs: signs})
	}
	inTemplate, inPrompt := Read(wantText), Read(gotText)
	kept := func(text string) bool { return !inTemplate.Has(text) || inPrompt.Has(text) }
	if lost := slices.DeleteFunc(textsOf(e.Request), kept); len(lost) > 0 {
		add(cause.PromptLosesText.Newf("the prompt lacks %s, which the template writes", safetext.Quoted(lost[0])))
	} else if !writer.EndAlike(want, got) {
		add(PromptEndsOtherwise.Newf("the prompt ends in %q, and the template's in %q",
			safetext.Tail(gotText, 48), safetext.Tail(wantText, 48)))
	}
	if len(got) > 1 && len(want) > 1 && got[0] == got[1] && got[0] == want[0] && want[0] != want[1] {
		add(cause.PromptMarkersDiffer.Newf("the prompt begins with %q twice", g.Vocab.Text(got[0])))
	}
	for _, added := range addedPlaceholders(e.Request, wantText, gotText) {
		const message = "the prompt has %s, which neither the request nor the template has"
		add(cause.PromptAddsValue.Newf(message, safetext.Quoted(added)), added)
	}
	if len(found) == 0 {
		add(cause.PromptDiffers.Newf("after %q the prompt has %q, and the template writes %q",
			safetext.Tail(wantText[:at], 32), safetext.Head(gotText[at:], 48), safetext.Head(wantText[at:], 48)))
	}
	return found
}

// compareTokens says how two encodings of one text differ.
func compareTokens(v *vocab.Vocab, want, got []int) finding.Finding {
	at := tokens.CommonPrefix(want, got)
	show := func(ids []int) string {
		var texts []string
		for _, id := range ids[at:min(len(ids), at+4)] {
			texts = append(texts, v.Text(id))
		}
		return fmt.Sprintf("%q", texts)
	}
	markers := func(ids []int) []int {
		return slices.DeleteFunc(slices.Clone(ids), func(id int) bool {
			token, _ := v.Token(id)
			return !token.Added
		})
	}
	f := cause.PromptDiffers.Newf("the prompt has the template's text in other tokens: from token %d, %s for %s", at,
		show(got), show(want))
	if !slices.Equal(markers(want), markers(got)) {
		f = cause.PromptMarkersDiffer.Recast(f)
	}
	f.Expected, f.Actual = show(want), show(got)
	return f
}
