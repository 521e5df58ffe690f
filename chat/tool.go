package chat

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Tool is a function that the model may call.
type Tool struct {
	Name        string
	Description string
	Parameters  Value // a JSON Schema; absent if the request gave none
	Strict      *bool

	// EmptyDescription tells "description": "" from none, as templates do.
	EmptyDescription bool
}

// DecodeTool reads a tool as the APIs of OpenAI (chat, Responses and legacy functions), Anthropic,
// Bedrock or MCP write it, or one of Gemini's function declarations. A schema under a name that none
// of them uses is an error, since the tool would otherwise pass for one without parameters.
func DecodeTool(v Value) (Tool, error) {
	anthropic := v.Get("type").Text() == "custom" && v.Get("input_schema").Given()
	if kind := v.Get("type"); kind.Given() && kind.Text() != "function" && !anthropic {
		return Tool{}, fmt.Errorf(`type: only "function" is supported, got %s`, kind)
	}
	var beside Value // the members next to a wrapped function
	for _, wrapper := range []string{"function", "toolSpec"} {
		if inner := v.Get(wrapper); inner.Given() {
			beside, v = v.Without(wrapper), inner
		}
	}
	f := readFields(v)
	tool := Tool{Name: f.requiredText("name"), Description: f.text("description"), Strict: f.optionalBool("strict")}
	tool.EmptyDescription = tool.Description == "" && v.Get("description").Given()
	keys := []string{"parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema"}
	for _, key := range keys {
		if s := f.take(key); tool.Parameters.IsZero() {
			tool.Parameters = s
		}
	}
	if bedrock := tool.Parameters.Get("json"); bedrock.Given() && len(tool.Parameters.members) == 1 {
		tool.Parameters = bedrock
		if bedrock.kind == KindString { // as its speech models want it
			var err error
			tool.Parameters, err = Parse([]byte(bedrock.text))
			f.fail("inputSchema: json", err)
		}
	}
	if stray := slices.Concat(f.rest.members, beside.members); tool.Parameters.IsZero() {
		if i := slices.IndexFunc(stray, looksLikeParameters); i >= 0 {
			f.fail(stray[i].Key, errStraySchema)
		}
	}
	return tool, f.err
}

var (
	errStraySchema = errors.New(`looks like the tool's schema, which must stand next to "name" as ` +
		`"parameters", "input_schema", "inputSchema" or "parametersJsonSchema"`)

	parametersLike = regexp.MustCompile(`(?i)param|schema|arg|^inputs?$|^properties$`)
	resultLike     = regexp.MustCompile(`(?i)^(output|response|return)`)
)

func looksLikeParameters(m Member) bool {
	isFlat := len(m.Value.members)+len(m.Value.items) == 0 && !strings.HasPrefix(m.Value.Text(), "{")
	if isFlat || resultLike.MatchString(m.Key) {
		return false
	}
	return parametersLike.MatchString(m.Key) ||
		m.Value.Get("properties").Given() || m.Value.Get("type").Text() == "object"
}

// Value returns the tool in the form of OpenAI's chat API.
func (t Tool) Value() Value {
	description := nonEmpty(t.Description)
	if t.EmptyDescription {
		description = String(t.Description)
	}
	return Object(Member{"type", String("function")}, Member{"function", Object(
		Member{"name", String(t.Name)},
		Member{"description", description},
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
