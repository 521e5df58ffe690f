package chat

import (
	"cmp"
	"errors"
	"fmt"
)

// Request is a chat completion request. Copy it to vary it: nothing here
// changes a request's slices in place, and callers must not either.
type Request struct {
	Model                string
	Messages             []Message
	Tools                []Tool
	ToolChoice           ToolChoice
	ParallelToolCalls    *bool
	ResponseFormat       Value
	ReasoningEffort      string
	IncludeReasoning     *bool
	TemplateArgs         Value // chat_template_kwargs
	AddGenerationPrompt  *bool
	ContinueFinalMessage bool
	Extra                Value // any other members, such as max_tokens and stream

	// AllowedTools, from a tool_choice of type "allowed_tools", names the tools that may be
	// called under Auto or Required. The prompt still shows all tools. Nil allows all.
	AllowedTools []string
}

// DecodeRequest reads a request. It checks types only; see [Request.Validate].
func DecodeRequest(v Value) (Request, error) {
	f := readFields(v)
	r := Request{
		Model:                f.text("model"),
		Messages:             takeList(f, "messages", decodeRequestMessage),
		Tools:                takeList(f, "tools", DecodeTool),
		ParallelToolCalls:    f.optionalBool("parallel_tool_calls"),
		ResponseFormat:       f.takeKind("response_format", KindObject),
		ReasoningEffort:      f.text("reasoning_effort"),
		IncludeReasoning:     f.optionalBool("include_reasoning"),
		TemplateArgs:         f.takeKind("chat_template_kwargs", KindObject),
		AddGenerationPrompt:  f.optionalBool("add_generation_prompt"),
		ContinueFinalMessage: f.takeKind("continue_final_message", KindBool).True(),
	}
	f.fail("tool_choice", r.decodeToolChoice(f.take("tool_choice")))
	r.Extra = f.extra()
	return r, f.err
}

// Value returns the request as a client sends it.
func (r Request) Value() Value {
	var continued Value
	if r.ContinueFinalMessage {
		continued = Bool(true)
	}
	return objectWithExtra(r.Extra,
		Member{"model", nonEmpty(r.Model)},
		Member{"messages", ArrayOf(r.Messages, Message.Value)},
		Member{"tools", nonEmptyList(r.Tools, Tool.Value)},
		Member{"tool_choice", r.toolChoiceValue()},
		Member{"parallel_tool_calls", optional(r.ParallelToolCalls, Bool)},
		Member{"response_format", r.ResponseFormat},
		Member{"reasoning_effort", nonEmpty(r.ReasoningEffort)},
		Member{"include_reasoning", optional(r.IncludeReasoning, Bool)},
		Member{"chat_template_kwargs", r.TemplateArgs},
		Member{"add_generation_prompt", optional(r.AddGenerationPrompt, Bool)},
		Member{"continue_final_message", continued},
	)
}

// MarshalJSON implements json.Marshaler with [Request.Value].
func (r Request) MarshalJSON() ([]byte, error) { return r.Value().MarshalJSON() }

// UnmarshalJSON implements json.Unmarshaler with [DecodeRequest].
func (r *Request) UnmarshalJSON(data []byte) error { return unmarshal(data, r, DecodeRequest) }

// Mode returns the tool choice in effect: None without tools, and Auto by default.
func (r Request) Mode() Mode {
	if len(r.Tools) == 0 {
		return None
	}
	return cmp.Or(r.ToolChoice.Mode, Auto)
}

// Parallel reports whether the request lets one turn make several calls.
func (r Request) Parallel() bool { return r.ParallelToolCalls == nil || *r.ParallelToolCalls }

// Tool returns the tool with a name.
func (r Request) Tool(name string) (Tool, bool) {
	for _, tool := range r.Tools {
		if tool.Name == name {
			return tool, true
		}
	}
	return Tool{}, false
}

// ResponseSchema returns the JSON Schema that response_format asks of the content, or an absent value.
func (r Request) ResponseSchema() Value {
	switch r.ResponseFormat.Get("type").Text() {
	case "json_schema":
		return r.ResponseFormat.Get("json_schema").Get("schema")
	case "json_object":
		return Object(Member{"type", String("object")})
	}
	return Value{}
}

// Validate returns the first reason why a server must refuse the request.
func (r Request) Validate() error {
	if len(r.Messages) == 0 {
		return errors.New("messages: is missing or empty")
	}
	if r.ContinueFinalMessage && r.AddGenerationPrompt != nil && *r.AddGenerationPrompt {
		return errors.New("continue_final_message and add_generation_prompt cannot both be true")
	}
	return cmp.Or(r.refuseLegacyFunctions(), r.validateTools(), r.validateResponseFormat())
}

// refuseLegacyFunctions keeps a request for OpenAI's first function API from passing as one without tools.
func (r Request) refuseLegacyFunctions() error {
	if len(r.Extra.Get("functions").items) > 0 {
		return errors.New(`functions: the legacy "functions" and "function_call" are not supported; ` +
			`write "tools" and "tool_choice"`)
	}
	for i, m := range r.Messages {
		if m.Extra.Get("function_call").Given() {
			return fmt.Errorf(`messages[%d]: the legacy "function_call" is not supported; write "tool_calls"`, i)
		}
	}
	return nil
}

func (r Request) validateTools() error {
	declared := map[string]bool{}
	for i, tool := range r.Tools {
		if declared[tool.Name] {
			return fmt.Errorf("tools[%d]: duplicate tool name %q", i, tool.Name)
		}
		declared[tool.Name] = true
		if err := tool.validate(); err != nil {
			return fmt.Errorf("tools[%d] (%q): %w", i, tool.Name, err)
		}
	}
	for _, name := range r.AllowedTools {
		if !declared[name] {
			return fmt.Errorf("tool_choice: allows the tool %q, which is not in tools", name)
		}
	}
	switch choice := r.ToolChoice; {
	case choice.Mode == Named && !declared[choice.Name]:
		return fmt.Errorf("tool_choice: names the tool %q, which is not in tools", choice.Name)
	case choice.Mode == Required && len(r.Tools) == 0:
		return errors.New(`tool_choice: is "required", but there are no tools`)
	}
	return nil
}

func (r Request) validateResponseFormat() error {
	switch kind := r.ResponseFormat.Get("type"); {
	case r.ResponseFormat.IsZero(), kind.Text() == "text", kind.Text() == "json_object":
		return nil
	case kind.Text() != "json_schema":
		return fmt.Errorf(`response_format: type: want "text", "json_object" or "json_schema", got %s`, kind)
	case r.ResponseSchema().kind != KindObject:
		return fmt.Errorf("response_format: json_schema.schema must be a JSON Schema object, got %s",
			r.ResponseSchema().kind)
	}
	return nil
}
