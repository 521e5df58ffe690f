// Package family knows how each family of models writes reasoning and tool
// calls. A family is one short data file, from which a [Processor] both
// builds a request's grammar and parses its output.
package family

import (
	"cmp"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
)

// A Family is the models that share a wire format. Callers must not change it.
type Family struct {
	Name    string
	Aliases []string // vLLM's names for its parsers
	Models  []string // hub names of the models that have shipped cases
	Encoder string   // names the native encoder, for models that ship no chat template
	Limits  Limits

	definition *definition
}

// All returns every shipped family, by name. [Lookup] and [OfModelType] return the same
// pointers, so copy a Family before changing it.
func All() []*Family { return slices.Clone(shipped()) }

// OfModelType returns the shipped family that lists the model_type of a config.json, or nil.
// It is only a hint: a fine-tune keeps its base model's type, and may change the format.
func OfModelType(modelType string) *Family {
	for _, f := range slices.Backward(shipped()) {
		if slices.Contains(f.Spec().Match.ModelTypes, modelType) {
			return f
		}
	}
	return nil
}

// Thinking returns the chat_template_kwargs that turn reasoning on or off, and whether the family has that mode.
func (f *Family) Thinking(on bool) (templateArgs chat.Value, ok bool) {
	switch {
	case f.Limits.AlwaysThinks || f.Limits.NeverThinks:
		return chat.Value{}, on == f.Limits.AlwaysThinks
	case f.Spec().Thinking != nil && on:
		return f.Spec().Thinking.On, true
	case f.Spec().Thinking != nil:
		return f.Spec().Thinking.Off, true
	}
	return chat.Object().With("thinking", chat.Bool(on)).With("enable_thinking", chat.Bool(on)), true
}

// thinkingOff reports whether a request says so. Unset counts as on.
func thinkingOff(r chat.Request) bool {
	isFalse := func(key string) bool { return r.TemplateArgs.Get(key).Equal(chat.Bool(false)) }
	effort := reasoningEffort(r)
	return isFalse("enable_thinking") || isFalse("thinking") || effort == "none" || effort == "no_think"
}

func reasoningEffort(r chat.Request) string {
	return cmp.Or(r.ReasoningEffort, r.TemplateArgs.Get("reasoning_effort").Text())
}
