package chat

import (
	"errors"
	"fmt"
)

// Tool is a function that the model may call.
type Tool struct {
	Name        string
	Description string
	Parameters  Value // a JSON Schema; absent if the request gave none
	Strict      *bool
}

// DecodeTool reads a tool in the form of OpenAI's chat API, of its Responses API, or of MCP.
func DecodeTool(v Value) (Tool, error) {
	if kind := v.Get("type"); kind.Given() && kind.Text() != "function" {
		return Tool{}, fmt.Errorf(`type: only "function" is supported, got %s`, kind)
	}
	if function := v.Get("function"); function.Given() {
		v = function
	}
	f := readFields(v)
	tool := Tool{Name: f.requiredText("name"), Description: f.text("description"), Strict: f.optionalBool("strict")}
	if tool.Parameters = f.take("parameters"); tool.Parameters.IsZero() {
		tool.Parameters = f.take("inputSchema")
	}
	return tool, f.err
}

// Value returns the tool in the form of OpenAI's chat API.
func (t Tool) Value() Value {
	return Object(Member{"type", String("function")}, Member{"function", Object(
		Member{"name", String(t.Name)},
		Member{"description", nonEmpty(t.Description)},
		Member{"parameters", t.Parameters},
		Member{"strict", optional(t.Strict, Bool)},
	)})
}

func (t Tool) validate() error {
	if t.Parameters.IsZero() {
		return nil
	}
	if t.Parameters.kind != KindObject {
		return fmt.Errorf("parameters must be a JSON Schema object, got %s", t.Parameters.kind)
	}
	types := t.Parameters.Get("type")
	if !types.Given() || types.Text() == "object" {
		return nil
	}
	for _, item := range types.items {
		if item.Text() == "object" {
			return nil
		}
	}
	return fmt.Errorf("parameters must describe an object, got type %s", types)
}

// Mode says whether the model may, must or must not call tools.
type Mode string

// The modes of tool_choice.
const (
	Auto     Mode = "auto"
	Required Mode = "required"
	Named    Mode = "named"
	None     Mode = "none"
)

// ToolChoice is a request's tool_choice. The zero value means that it gave none.
type ToolChoice struct {
	Mode Mode
	Name string // the function, under Named
}

func decodeToolChoice(v Value) (ToolChoice, error) {
	switch mode := Mode(v.Text()); {
	case v.IsZero(), mode == Auto, mode == Required, mode == None:
		return ToolChoice{Mode: mode}, nil
	case v.Get("function").Get("name").Text() != "":
		return ToolChoice{Named, v.Get("function").Get("name").Text()}, nil
	case v.Get("type").Text() == "function" && v.Get("name").Text() != "":
		return ToolChoice{Named, v.Get("name").Text()}, nil
	}
	return ToolChoice{}, errors.New(`want "auto", "required", "none" or {"type":"function","function":{"name":…}}`)
}

func (c ToolChoice) value() Value {
	if c.Mode != Named {
		return nonEmpty(string(c.Mode))
	}
	return Object(Member{"type", String("function")}, Member{"function", Object(Member{"name", String(c.Name)})})
}
