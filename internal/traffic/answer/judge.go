// Package answer is the one judge of answers: it holds a message against its request. It needs no server and no tokens.
package answer

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/memo"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/model"
)

// Fault is one thing that is wrong with an answer. Its message quotes only the part that is at fault.
type Fault struct {
	finding.Finding
	// Tool is the tool whose call is at fault, or one that has the schema of response_format and no name.
	Tool chat.Tool
	// Value breaks the tool's schema, first by Violation. Both are zero for a fault of another kind.
	Value     chat.Value
	Violation schema.Violation
	// Preventable says that the model is to blame, and that a grammar would have kept it from this.
	Preventable bool
}

// Judge judges answers. The zero value is ready, and it is safe for concurrent use. It keeps only compiled schemas.
type Judge struct {
	// Model, if set, is the one that wrote the answers. Without it, the markup of every family counts as the model's.
	Model *model.Model

	validators memo.Recent[*schema.Validator]
	once       sync.Once
	own        []format
}

// Message returns where a message breaks its request: its tool_choice, its tools' schemas or its response_format.
// A fault is the server's if the request obliged it to use a grammar, and otherwise the model's.
func (j *Judge) Message(request chat.Request, m chat.Message) (faults []Fault) {
	switch n := len(m.ToolCalls); {
	case n == 0 && requests.ForcesCall(request):
		return one(cause.NoCall.Newf("there is no call, though tool_choice is %s", request.Mode()))
	case n == 0 && request.ResponseSchema().Given():
		strict := request.ResponseFormat.Get("json_schema").Get("strict")
		format := chat.Tool{Parameters: request.ResponseSchema(), Strict: new(!strict.Equal(chat.Bool(false)))}
		return j.json("the content", m.ContentText(), format, true)
	case n > 1 && !request.Parallel():
		faults = one(cause.TooManyCalls.Newf("there are %d calls, though parallel_tool_calls is false", n))
	}
	for _, call := range m.ToolCalls {
		faults = append(faults, j.call(request, call)...)
	}
	return faults
}

func one(f finding.Finding) []Fault { return []Fault{{Finding: f}} }

// byModel returns a fault as the model's.
func byModel(f Fault, preventable bool) Fault {
	f.Finding, f.Preventable = cause.Blame(f.Finding, finding.Model), preventable
	return f
}

// markerInName matches what no API lets a tool's name hold, and a parser leaves there.
var markerInName = regexp.MustCompile(`<[|｜/\w]|\[[A-Z_]+\]|^functions\.`)

func (j *Judge) call(request chat.Request, call chat.ToolCall) []Fault {
	tool, declared := request.Tool(call.Name)
	tool.Name = call.Name
	forced := requests.ForcesCall(request)
	allowed := slices.ContainsFunc(request.CallableTools(), func(t chat.Tool) bool { return t.Name == call.Name })
	f := Fault{Tool: tool}
	switch {
	case call.Name == "":
		f.Finding = cause.NameChanged.Newf("a call has no name")
	case !declared && markerInName.MatchString(call.Name):
		f.Finding = cause.NameChanged.With("marker").
			Newf("the name of a call holds markup: %s", safetext.Quoted(call.Name))
		f.Tool.Name = cmp.Or(namedIn(request, call.Name), call.Name)
	case len(request.Tools) == 0 || allowed && request.Mode() != chat.None: // a log may lack the tools
		return j.json("the arguments", call.Arguments, tool, forced || requests.IsStrict(tool))
	default:
		f.Finding = cause.WrongTool.Newf("it calls %s, which the request does not allow", safetext.Quoted(call.Name))
		if !declared && !forced && request.Mode() != chat.None {
			f = byModel(f, true)
		}
	}
	return []Fault{f}
}

// namedIn returns the declared tool that a text names first, as a whole word, or "".
func namedIn(request chat.Request, text string) string {
	inName := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-.", r) }
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !inName(r) }) {
		for _, name := range []string{word, strings.TrimPrefix(word, "functions.")} {
			if _, declared := request.Tool(name); declared {
				return name
			}
		}
	}
	return ""
}

// json holds text against a tool's schema. With enforced, the server owed at least valid JSON.
func (j *Judge) json(what, text string, tool chat.Tool, enforced bool) []Fault {
	f := Fault{Tool: tool}
	value, err := chat.Parse([]byte(text))
	switch {
	case err != nil && json.Valid([]byte(text)): // it is nested too deep for us, and legal
		return nil
	case err != nil, tool.Name != "" && value.Kind() != chat.KindObject:
		f.Finding = cause.NotJSON.Newf("%s, %s, cannot be read as a JSON object", what, safetext.Quoted(text))
		if !enforced && text != "" { // no model's call is empty: it writes {}
			f = byModel(f, true)
		}
		return []Fault{f}
	}
	violations := j.Violations(tool, value)
	if len(violations) == 0 {
		return nil
	}
	f.Value, f.Violation = value, violations[0]
	f.Finding = cause.SchemaViolated.Newf("the schema fails on %s %s", what, safetext.Head(f.Violation.String(), 200))
	if !requests.IsStrict(tool) {
		f = byModel(f, slices.Contains(enforceable, f.Violation.Keyword))
	} else if !slices.Contains(enforceable, f.Violation.Keyword) {
		f.Finding = cause.KeywordDropped.Blaming(finding.Engine).Recast(f.Finding)
	}
	return []Fault{f}
}

// enforceable are the keywords that grammar engines enforce.
var enforceable = []string{
	"type", "enum", "const", "required", "additionalProperties", "anyOf", "pattern", "minLength", "maxLength",
	"minItems", "maxItems", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
}

// Violations returns where a value breaks a tool's schema. A schema that is itself invalid rules nothing out.
func (j *Judge) Violations(tool chat.Tool, value chat.Value) []schema.Violation {
	validator := j.validators.Get(tool.Parameters.String(), func() *schema.Validator {
		compiled, _ := schema.Compile(tool.Parameters)
		return compiled
	})
	if validator == nil {
		return nil
	}
	violations := validator.Violations(value)
	// A validator does not know OpenAPI's word for it.
	if violations != nil && schema.Uses(tool.Parameters, "nullable") {
		ofNull := func(v schema.Violation) bool { return strings.HasPrefix(v.Message, "got null") }
		violations = slices.DeleteFunc(violations, ofNull)
	}
	return violations
}
