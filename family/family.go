// Package family knows how each family of models writes reasoning and tool
// calls. A family is one short declaration, from which a [Processor] both
// builds a request's grammar and parses its output.
package family

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/syntax"
)

// A Family is the models that share a wire format. Callers must not change it.
type Family struct {
	Name    string
	Aliases []string // vLLM's names for its parsers
	Models  []string // hub names of the models that have shipped cases
	Encoder string   // names the native encoder, for models that ship no chat template
	Limits  Limits

	// A model is of this family if its template holds all of signature,
	// or else if it holds the first and the model has one of modelTypes.
	signature, modelTypes []string
	// thinking returns the template arguments that switch reasoning, if they are not the usual two.
	thinking func(on bool) chat.Value

	syntax syntax.Format
	// adapt replaces syntax where the markers depend on the request or the vocabulary.
	adapt func(Setup) (syntax.Format, error)

	// arguments returns the grammar of a call's arguments. A family without it has no builder.
	arguments func(builder, chat.Tool) grammar.Format
	// excludes is markup that the grammar forbids in content.
	excludes []string
	// bareCallEnd, if set, ends a call that has no arguments.
	bareCallEnd string
	// oneSection ends the turn with its first section of calls.
	oneSection bool
	// turn replaces the shared shapes, and finalTurn gives a final_output_only form beside it.
	turn, finalTurn func(builder) grammar.Format
}

var families []*Family

// declare adds a family. Only the files of this package call it, as the program starts.
func declare(f Family) {
	families = append(families, &f)
	slices.SortFunc(families, func(a, b *Family) int { return cmp.Compare(a.Name, b.Name) })
}

// All returns every family, by name.
func All() []*Family { return slices.Clone(families) }

// Lookup returns the family with a name or an alias.
func Lookup(name string) (*Family, error) {
	var names []string
	for _, f := range families {
		if f.Name == strings.ToLower(name) || slices.Contains(f.Aliases, strings.ToLower(name)) {
			return f, nil
		}
		names = append(names, f.Name)
	}
	return nil, fmt.Errorf("unknown family %q; choose one of %s", name, strings.Join(names, ", "))
}

// Infer returns the family of a model from the model_type in its config and its chat template, or nil.
// The template weighs more, because a fine-tune keeps its base model's type and may change the format.
func Infer(modelType, template string) *Family {
	var bySignature, byType *Family
	for _, f := range families {
		if slices.Contains(f.modelTypes, modelType) {
			byType = f
		}
		missing := func(text string) bool { return !strings.Contains(template, text) }
		if len(f.signature) > 0 && !slices.ContainsFunc(f.signature, missing) &&
			(bySignature == nil || len(f.signature) > len(bySignature.signature)) {
			bySignature = f
		}
	}
	switch {
	case byType == nil:
	case byType.Encoder != "", template == "", bySignature == nil && strings.Contains(template, byType.signature[0]):
		return byType
	}
	return bySignature
}

// Thinking returns the chat_template_kwargs that turn reasoning on or off, and whether the family has that mode.
func (f *Family) Thinking(on bool) (templateArgs chat.Value, ok bool) {
	switch {
	case f.Limits.AlwaysThinks || f.Limits.NeverThinks:
		return chat.Value{}, on == f.Limits.AlwaysThinks
	case f.thinking != nil:
		return f.thinking(on), true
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
