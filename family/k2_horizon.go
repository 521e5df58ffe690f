package family

import (
	"cmp"
	"fmt"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/syntax"
)

func init() {
	k2 := Family{
		Name:       "k2_horizon",
		Aliases:    []string{"k2_v3", "k2"},
		Models:     []string{"IFM/K2-Horizon-7B"},
		Limits:     Limits{AlwaysThinks: true, NeedsReasoning: true},
		signature:  []string{"<ifm|tool_calls>"},
		modelTypes: []string{"k2_horizon"},
		adapt:      k2Syntax,
		arguments: func(b builder, tool chat.Tool) grammar.Format {
			if b.syntax.Calls.Pairs == nil {
				return grammar.Schema(b.schema(tool), "json")
			}
			return spelledPairs(b, tool)
		},
		excludes: []string{"</ifm|tool_calls>", "<ifm|tool_call>"},
	}
	declare(k2)

	// The generic reading, which also takes a call outside the wrapper. Only --family selects it.
	declare(Family{
		Name: "multi_format", Limits: k2.Limits, arguments: k2.arguments, excludes: k2.excludes,
		adapt: func(s Setup) (syntax.Format, error) {
			format, err := k2Syntax(s)
			if err == nil {
				format.Calls.Section.Optional = true
			}
			return format, err
		},
	})
}

func k2Syntax(s Setup) (syntax.Format, error) {
	effort := cmp.Or(reasoningEffort(s.Request), "high")
	tag, ok := map[string]string{"high": "think", "medium": "think_fast", "low": "think_faster"}[effort]
	if !ok {
		return syntax.Format{}, fmt.Errorf("reasoning_effort: want high, medium or low, got %q", effort)
	}
	calls := syntax.Calls{
		Trigger: "<ifm|tool_calls>",
		Section: &syntax.Section{Open: "<ifm|tool_calls>\n", Separator: "\n", Close: "\n</ifm|tool_calls>", AllOrNothing: true},
		Open:    "<ifm|tool_call>", NameEnd: "\n", Close: "</ifm|tool_call>",
		Pairs: &syntax.Pairs{
			KeyOpen: "<ifm|arg_key>", ValueOpen: "</ifm|arg_key>\n<ifm|arg_value>", ValueClose: "</ifm|arg_value>",
			After: "\n", GuessJSON: true,
		},
		DeclaredOnly: true, ForcedJSON: true,
	}
	switch format := s.Request.TemplateArgs.Get("tool_call_format"); {
	case format.Text() == "json":
		calls.Pairs, calls.Envelope = nil, "arguments"
	case format.Text() == "xml_typed":
		calls.Pairs.TypeOpen, calls.Pairs.ValueOpen = "</ifm|arg_key>\n<ifm|arg_type>", "</ifm|arg_type>\n<ifm|arg_value>"
	case format.Given() && format.Text() != "xml":
		return syntax.Format{}, fmt.Errorf("tool_call_format: want xml, xml_typed or json, got %s", format)
	}
	reasoning := syntax.Reasoning{Open: "<ifm|" + tag + ">", AfterOpen: "\n", Close: "</ifm|" + tag + ">", NeedsClose: true}
	return syntax.Format{Reasoning: reasoning, Calls: calls, NeverNull: true}, nil
}
