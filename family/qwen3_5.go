package family

import (
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/schema"
	"github.com/tokenzero/tokenzero/internal/syntax"
)

func init() {
	declare(Family{
		Name:       "qwen3_5",
		Aliases:    []string{"qwen3_coder", "qwen3_xml", "qwen3.5"},
		Models:     []string{"Qwen/Qwen3.5-4B"},
		Limits:     Limits{TrimsText: true},
		signature:  []string{`<tool_call>\n<function=`, "<parameter=", "</function>"},
		modelTypes: []string{"qwen3_5", "qwen3_5_moe"},
		syntax: syntax.Format{
			Reasoning: thinkOnLines,
			Calls: syntax.Calls{
				Trigger: "<tool_call>\n<function=", Lead: "\n\n",
				Open: "<tool_call>\n<function=", NameEnd: ">\n", Close: "\n</function>\n</tool_call>",
				Pairs: &syntax.Pairs{KeyOpen: "<parameter=", ValueOpen: ">", Padding: "\n", ValueClose: "</parameter>"},
			},
		},
		arguments: func(b builder, tool chat.Tool) grammar.Format {
			return grammar.Schema(withPythonScalars(b.schema(tool)), "qwen_xml")
		},
		excludes:    thinkMarkersAnd(),
		bareCallEnd: "</function>\n</tool_call>",
	})
}

// withPythonScalars also admits True, False and None as arguments, which is how the template spells them.
func withPythonScalars(root chat.Value) chat.Value {
	properties := slices.Clone(root.Get("properties").Members())
	if len(properties) == 0 {
		return root
	}
	python := []chat.Member{{Key: "True", Value: chat.Bool(true)}, {Key: "False", Value: chat.Bool(false)}, {Key: "None", Value: chat.Null()}}
	for i, property := range properties {
		var spellings []chat.Value
		types := schema.Types(root, property.Value)
		for _, scalar := range python {
			if slices.Contains(types, scalar.Value.Kind().String()) && schema.Admits(schema.Detach(root, property.Value), scalar.Value) {
				spellings = append(spellings, chat.String(scalar.Key))
			}
		}
		if spellings != nil {
			properties[i].Value = chat.Object().With("anyOf", chat.Array(property.Value, chat.Object().With("enum", chat.Array(spellings...))))
		}
	}
	return root.With("properties", chat.Object(properties...))
}
