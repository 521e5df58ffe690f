package rig

import (
	"context"
	"regexp"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/model"
)

// Replacing returns a function that replaces each match of a pattern.
func Replacing(pattern, with string) func(string) string {
	return func(text string) string { return regexp.MustCompile(pattern).ReplaceAllString(text, with) }
}

// NeverFiring is a grammar whose trigger belongs to another format.
func NeverFiring(node grammar.Format) grammar.Format {
	if node.Type() == "triggered_tags" && !node.Get("at_least_one").True() {
		return grammar.Triggered([]string{"<tool_call><function="},
			[]grammar.Format{grammar.Tag("<tool_call><function=tide>", grammar.Text(), "</tool_call>")})
	}
	return node
}

// RebuiltFor is a fault that builds the grammar of another request.
func RebuiltFor(m *model.Model, change func(*chat.Request)) FrontEnd {
	return FrontEnd{
		Model: m,
		Cases: "one-call|two-tools|parallel|response-format",
		Rendered: func(request chat.Request, r *frontend.Rendered) error {
			change(&request)
			other, err := frontend.Builtin{Model: m}.Render(context.Background(), request)
			r.Grammar = other.Grammar
			return err
		},
	}
}

// SwapNodes returns a rewrite that changes the nodes of one type.
func SwapNodes(nodeType string, change func(grammar.Format) grammar.Format) func(grammar.Format) grammar.Format {
	return func(node grammar.Format) grammar.Format {
		if node.Type() == nodeType {
			return change(node)
		}
		return node
	}
}

// SwapArguments returns a rewrite that puts a format in the place of every schema whose port has a type.
func SwapArguments(portType string, format grammar.Format) func(grammar.Format) grammar.Format {
	return SwapNodes("json_schema", func(node grammar.Format) grammar.Format {
		if node.Get("json_schema").Get("properties").Get("port").Get("type").Text() != portType {
			return node
		}
		return format
	})
}

// PortAs returns a rewrite that leaves the text of the argument port to a format.
func PortAs(text grammar.Format) func(grammar.Format) grammar.Format {
	return SwapArguments("string", grammar.Sequence(grammar.Const(`{"port": "`), text, grammar.Const(`"}`)))
}

// WithoutGrammar is a fault that leaves every generation unconstrained.
func WithoutGrammar(_ chat.Request, r *frontend.Rendered) error {
	r.Grammar = nil
	return nil
}

// ChangingValues is a fault of the whole parse that changes each argument.
func ChangingValues(change func(chat.Value) chat.Value) func(frontend.Output, *frontend.Reply) error {
	return func(_ frontend.Output, reply *frontend.Reply) error {
		for i, call := range reply.Message.ToolCalls {
			arguments := chat.MustParse(call.Arguments)
			for _, m := range arguments.Members() {
				arguments = arguments.With(m.Key, change(m.Value))
			}
			reply.Message.ToolCalls[i].Arguments = arguments.String()
		}
		return nil
	}
}

// ChangingStrings is [ChangingValues] for the arguments that are strings.
func ChangingStrings(change func(string) string) func(frontend.Output, *frontend.Reply) error {
	return ChangingValues(func(v chat.Value) chat.Value {
		if v.Kind() == chat.KindString {
			return chat.String(change(v.Text()))
		}
		return v
	})
}
