package chat

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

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

// CallableTools returns the tools that tool_choice does not rule out by name: the named one, the allowed ones, or all.
func (r Request) CallableTools() []Tool {
	names := r.AllowedTools
	if r.ToolChoice.Mode == Named {
		names = []string{r.ToolChoice.Name}
	} else if len(names) == 0 {
		return r.Tools
	}
	return slices.DeleteFunc(slices.Clone(r.Tools), func(t Tool) bool { return !slices.Contains(names, t.Name) })
}

func (r *Request) decodeToolChoice(v Value) error {
	switch mode := Mode(v.Text()); {
	case v.IsZero(), mode == Auto, mode == Required, mode == None:
		r.ToolChoice.Mode = mode
	case v.Get("type").Text() == "allowed_tools" && v.Get("allowed_tools").Given():
		return r.decodeAllowedTools(v.Get("allowed_tools"))
	case v.Get("type").Text() == "allowed_tools": // the Responses API does not nest it
		return r.decodeAllowedTools(v)
	case functionName(v) != "":
		r.ToolChoice = ToolChoice{Named, functionName(v)}
	default:
		return errors.New(`want "auto", "required", "none", {"type":"function","function":{"name":…}} ` +
			`or {"type":"allowed_tools",…}`)
	}
	return nil
}

func (r *Request) decodeAllowedTools(v Value) error {
	f := readFields(v)
	r.ToolChoice.Mode = cmp.Or(Mode(f.text("mode")), Auto)
	r.AllowedTools = takeList(f, "tools", func(tool Value) (string, error) {
		if functionName(tool) == "" {
			return "", fmt.Errorf("want a function with a name, got %s", tool)
		}
		return functionName(tool), nil
	})
	switch mode := r.ToolChoice.Mode; {
	case mode != Auto && mode != Required:
		f.fail("mode", fmt.Errorf(`want "auto" or "required", got %q`, mode))
	case len(r.AllowedTools) == 0:
		f.fail("tools", errors.New(`is missing or empty; to allow no tool, write "tool_choice": "none"`))
	}
	return f.err
}

// functionName reads a reference to a function, as the chat API or the Responses API writes it.
func functionName(v Value) string {
	if v.Get("type").Text() == "function" {
		return cmp.Or(v.Get("function").Get("name").Text(), v.Get("name").Text())
	}
	return v.Get("function").Get("name").Text()
}

func (r Request) toolChoiceValue() Value {
	function := func(name string) Value {
		return Object(Member{"type", String("function")}, Member{"function", Object(Member{"name", String(name)})})
	}
	switch mode := r.ToolChoice.Mode; {
	case mode == Named:
		return function(r.ToolChoice.Name)
	case mode != None && len(r.AllowedTools) > 0:
		tools := ArrayOf(r.AllowedTools, function)
		allowed := Object(Member{"mode", String(string(cmp.Or(mode, Auto)))}, Member{"tools", tools})
		return Object(Member{"type", String("allowed_tools")}, Member{"allowed_tools", allowed})
	}
	return nonEmpty(string(r.ToolChoice.Mode))
}
