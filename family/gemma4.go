package family

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/schema"
	"github.com/tokenzero/tokenzero/internal/syntax"
)

func init() {
	declare(Family{
		Name:       "gemma4",
		Models:     []string{"google/gemma-4-E2B-it", "google/gemma-4-31B-it"},
		Limits:     Limits{SortsKeys: true, TrimsText: true},
		signature:  []string{"<|tool_call>", "<tool_call|>"},
		modelTypes: []string{"gemma4"},
		syntax: syntax.Format{
			Reasoning: syntax.Reasoning{
				Open: "<|channel>", AfterOpen: "thought\n", BeforeClose: "\n", Close: "<channel|>",
				EndsAt: []string{"<|tool_call>"}, ModelOpens: true,
			},
			Framing: []string{"<channel|>"},
			Calls:   syntax.Calls{Trigger: "<|tool_call>", Open: "<|tool_call>call:", StringQuote: `<|"|>`, Close: "<tool_call|>"},
		},
		arguments: func(b builder, tool chat.Tool) grammar.Format {
			return grammar.Schema(sortProperties(asObject(b.schema(tool))), "gemma")
		},
		excludes: []string{"<|channel>", "<channel|>", "<tool_call|>"},
	})
}

// asObject returns a schema for which XGrammar admits only objects, since the braces belong to the call.
// It would take any value for a top-level allOf, or for a choice that names no type.
func asObject(s chat.Value) chat.Value {
	untyped := func(option chat.Value) bool { return option.Get("type").IsZero() && option.Get("$ref").IsZero() }
	if !s.True() && len(s.Get("allOf").Items()) < 2 && !slices.ContainsFunc(choicesOf(s), untyped) {
		return s
	}
	properties, required := schema.Properties(s, s)
	if len(properties) == 0 {
		return chat.MustParse(`{"type":"object","additionalProperties":true}`)
	}
	return s.Without("allOf", "anyOf", "oneOf").With("type", chat.String("object")).
		With("properties", chat.Object(properties...)).With("required", chat.ArrayOf(required, chat.String))
}

// sortProperties orders properties as the template orders keys, in the prompt and in calls alike.
func sortProperties(v chat.Value) chat.Value {
	if v.Kind() == chat.KindArray {
		return chat.ArrayOf(v.Items(), sortProperties)
	} else if v.Kind() != chat.KindObject {
		return v
	}
	members := slices.Clone(v.Members())
	for i, m := range members {
		members[i].Value = sortProperties(m.Value)
		if m.Key == "properties" && m.Value.Kind() == chat.KindObject {
			members[i].Value = chat.Object(slices.SortedStableFunc(slices.Values(members[i].Value.Members()), func(a, b chat.Member) int {
				return strings.Compare(strings.ToLower(a.Key), strings.ToLower(b.Key))
			})...)
		}
	}
	return chat.Object(members...)
}
