// Package rendering reads what a front end hands to its engine, in vLLM's spelling:
// the answer of the render route or of an adapter, or a request to the engine itself.
package rendering

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/base/worded"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// Result converts to frontend.Rendered, which describes the fields.
type Result struct {
	PromptIDs         []int
	Grammar           *grammar.Grammar
	ReasoningEnded    *bool
	StopIDs           []int
	SkipSpecialTokens bool
}

// Unreadable starts the error for a grammar in a language or with an option that we do not read.
const Unreadable = "tokenzero cannot read the language of the front end's grammar: it is "

// inexpressible is the error for a constraint that is no structural tag.
func inexpressible(what string) error { return worded.Unsupported("%s%s", Unreadable, what) }

// DecodeVLLM reads the answer of vLLM's render route.
func DecodeVLLM(answer chat.Value, modelStopIDs []int) (Result, error) {
	r, err := Decode(answer, answer.Get("sampling_params"), modelStopIDs)
	if r.Grammar != nil {
		r.Grammar = asVLLMApplies(*r.Grammar, answer)
	}
	return r, err
}

// Decode reads token_ids and reasoning_ended from an answer, and the rest from its
// sampling parameters. Their stop tokens add to the model's, as they do in the engine.
func Decode(answer, sampling chat.Value, modelStopIDs []int) (Result, error) {
	reasoningEnded := answer.Get("reasoning_ended")
	prompt, promptErr := openai.TokenIDs(answer, "token_ids")
	stopIDs, stopErr := openai.TokenIDs(sampling, "stop_token_ids")
	format, formatErr := decodeFormat(sampling.Get("structured_outputs"))
	if err := cmp.Or(promptErr, stopErr, formatErr); err != nil {
		return Result{}, err
	}
	// vLLM leaves skip_special_tokens out when it is true, but then some of its parsers read the IDs, so silence proves
	// nothing.
	r := Result{
		PromptIDs: prompt, StopIDs: lo.Union(modelStopIDs, stopIDs),
		SkipSpecialTokens: sampling.Get("skip_special_tokens").True(),
	}
	coverage := grammar.FromTokenZero
	if reasoningEnded.Given() {
		if reasoningEnded.Kind() != chat.KindBool {
			return Result{}, fmt.Errorf("reasoning_ended: want true, false or null, got %s", reasoningEnded)
		}
		r.ReasoningEnded = new(reasoningEnded.True())
		if !*r.ReasoningEnded {
			coverage = grammar.FinalOutputOnly
		}
	}
	if !format.IsZero() {
		r.Grammar = &grammar.Grammar{Format: format, Coverage: coverage}
	}
	return r, nil
}

// decodeFormat returns the grammar that the engine compiles for structured_outputs, or the zero format for none.
func decodeFormat(outputs chat.Value) (grammar.Format, error) {
	if outputs.Given() && outputs.Kind() != chat.KindObject {
		return grammar.Format{}, fmt.Errorf("structured_outputs: want an object, got %s", outputs.Kind())
	}
	schema, regex, source := outputs.Get("json"), outputs.Get("regex"), outputs.Get("grammar")
	if outputs.Get("json_object").True() {
		schema = chat.MustParse(`{"type": "object"}`)
	}
	switch {
	case outputs.Get("structural_tag").Given():
		return decodeStructuralTag(outputs.Get("structural_tag"))
	case schema.Given() && outputs.Get("disable_any_whitespace").True():
		return grammar.Format{}, inexpressible("a schema with disable_any_whitespace")
	case schema.Given():
		schema, err := embedded("json", schema)
		return grammar.Schema(schema, "json"), err
	case regex.Kind() == chat.KindString:
		return grammar.Regex(regex.Text()), nil
	case source.Kind() == chat.KindString && !strings.Contains(source.Text(), "::="):
		return grammar.Format{}, inexpressible("a Lark grammar")
	case source.Kind() == chat.KindString:
		return grammar.EBNF(source.Text()), nil
	case len(outputs.Get("choice").Items()) > 0:
		var choices []grammar.Format
		for _, choice := range outputs.Get("choice").Items() {
			choices = append(choices, grammar.Const(choice.Text()))
		}
		return grammar.Or(choices...), nil
	case regex.Given() || source.Given() || outputs.Get("choice").Given():
		const message = "structured_outputs: want a text for regex or grammar, or a list for choice, got %s"
		return grammar.Format{}, fmt.Errorf(message, outputs)
	}
	return grammar.Format{}, nil
}

func decodeStructuralTag(v chat.Value) (grammar.Format, error) {
	tag, err := embedded("structural_tag", v)
	if err != nil {
		return grammar.Format{}, err
	}
	if !tag.Get("structures").Given() {
		return grammar.Decode(tag)
	}
	// The layout from before structural tags had formats.
	var triggers []string
	for _, trigger := range tag.Get("triggers").Items() {
		triggers = append(triggers, trigger.Text())
	}
	var tags []grammar.Format
	for _, s := range tag.Get("structures").Items() {
		tags = append(tags,
			grammar.Tag(s.Get("begin").Text(), grammar.Schema(s.Get("schema"), "json"), s.Get("end").Text()))
	}
	return grammar.Triggered(triggers, tags), nil
}

// embedded reads a document that may stand as it is or inside a string.
func embedded(field string, v chat.Value) (chat.Value, error) {
	if v.Kind() != chat.KindString {
		return v, nil
	}
	document, err := chat.Parse([]byte(v.Text()))
	if err != nil {
		return document, fmt.Errorf("%s: %w", field, err)
	}
	return document, nil
}
