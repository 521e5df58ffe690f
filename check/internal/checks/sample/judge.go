package sample

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

// judge parses a generation that the grammar admits. The finding is zero if all is well.
func (s *sampler) judge(ids []int) (finding.Finding, error) {
	g := s.base.With(ids)
	reply, _, err := s.Target.Parse(g)
	failed, isFault := errors.AsType[*outcome.Fault](err)
	if err != nil && (!isFault || slices.Equal(ids, s.base.IDs)) {
		return finding.Finding{}, err
	}
	shape, err := s.shapeOf(ids)
	if err != nil {
		return finding.Finding{}, err
	}
	calls, written := len(reply.Message.ToolCalls), shape.calls
	if !g.Request.Parallel() { // a server may enforce this by dropping the later calls
		written = min(written, 1)
	}
	var f finding.Finding
	switch {
	case isFault:
		f = failed.Finding
	case calls < written:
		f = cause.CallLost.Newf("%d of its %s come back", calls, outcome.Count(written, "call"))
	default:
		if slices.Equal(ids, s.base.IDs) {
			s.keepsContent = strings.Contains(reply.Message.ContentText(), s.base.Message.ContentText())
		}
		if f, err = s.judgeMessage(reply.Message); f.Cause == "" && err == nil {
			f, err = s.judgeContent(ids, reply.Message)
		}
		if f.Cause == "" {
			return f, err
		}
	}
	f.Actual = compare.Show(reply.Message)
	switch {
	case f.Severity != finding.Error:
	case StrainsJSON(g.Text()):
		f = cause.JSONOutOfRange.Prefixed("JSON lets a parser refuse a number beyond a float or half a surrogate pair, so that ", f)
	case calls > shape.calls:
		f = cause.CallUnconstrained.With("call-in-text").Prefixed("the parser reads a call where the grammar saw text, so that ", f)
	case shape.strays > s.shape.strays:
		f = cause.MarkupInText.Prefixed("the parser takes for markup what the grammar took for text, so that ", f)
	case shape.keys > s.shape.keys*max(written, 1) && s.welcomesKeys():
		f = cause.SchemaViolated.With("repeated-key").Blaming(finding.Engine).Prefixed("no grammar can keep a free key from repeating another, so that ", f)
	case shape.controls > s.shape.controls && s.boundsStrings():
		f = cause.NotJSON.With("control-character").Blaming(finding.Engine).Prefixed("a bounded string holds a raw control character, so that ", f)
	}
	return f, nil
}

var (
	jsonNumber    = regexp.MustCompile(`\d+(\.\d+)?([eE][-+]?\d+)?`)
	surrogatePair = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..`)
	surrogate     = regexp.MustCompile(`(?i)\\ud[89a-f]`)
)

// StrainsJSON reports whether text has what JSON's syntax allows and its readers need not take.
func StrainsJSON(text string) bool {
	return surrogate.MatchString(surrogatePair.ReplaceAllString(text, "")) || slices.ContainsFunc(jsonNumber.FindAllString(text, -1), func(number string) bool {
		_, err := strconv.ParseFloat(number, 64)
		return err != nil
	})
}

// welcomesKeys reports whether a tool takes keys that it does not declare.
func (s *sampler) welcomesKeys() bool {
	return slices.ContainsFunc(s.base.Request.Tools, func(tool chat.Tool) bool {
		rest := tool.Parameters.Get("additionalProperties")
		return !requests.IsStrict(tool) || rest.Given() && !rest.Equal(chat.Bool(false)) || tool.Parameters.Get("patternProperties").Given()
	})
}

// boundsStrings reports whether a tool has strings of the kind for which XGrammar knows no escapes.
func (s *sampler) boundsStrings() bool {
	return slices.ContainsFunc(s.base.Request.Tools, func(tool chat.Tool) bool {
		return schema.Uses(tool.Parameters, "maxLength", "minLength", "pattern")
	})
}

// judgeMessage holds a message against its request.
func (s *sampler) judgeMessage(m chat.Message) (finding.Finding, error) {
	request := s.base.Request
	switch n := len(m.ToolCalls); {
	case n == 0 && requests.ForcesCall(request):
		return cause.NoCall.Newf("there is no call, though tool_choice is %s", request.Mode()), nil
	case n > 1 && !request.Parallel():
		return cause.TooManyCalls.Newf("there are %d calls, though parallel_tool_calls is false", n), nil
	case n == 0 && request.ResponseSchema().Given():
		return s.judgeJSON("the content", m.ContentText(), chat.Tool{Parameters: request.ResponseSchema(), Strict: new(true)})
	}
	for _, call := range m.ToolCalls {
		tool, _ := request.Tool(call.Name)
		if !slices.ContainsFunc(request.CallableTools(), func(t chat.Tool) bool { return t.Name == call.Name }) {
			return cause.WrongTool.Newf("it calls %q, which the request does not allow", call.Name), nil
		}
		if f, err := s.judgeJSON("the arguments", call.Arguments, tool); f.Cause != "" || err != nil {
			return f, err
		}
	}
	return finding.Finding{}, nil
}

// judgeJSON holds text against a tool's schema, if that is to be enforced.
func (s *sampler) judgeJSON(what, text string, tool chat.Tool) (finding.Finding, error) {
	if !json.Valid([]byte(text)) {
		return cause.NotJSON.Newf("%s, %s, cannot be read as JSON", what, outcome.Quoted(text)), nil
	}
	value, err := chat.Parse([]byte(text))
	if err != nil || !requests.IsStrict(tool) {
		return finding.Finding{}, nil //nolint:nilerr // JSON that only a lenient reader takes, such as half a surrogate pair, is legal
	}
	validator, err := s.validators.Get(tool.Parameters.String(), func() (*schema.Validator, error) { return schema.Compile(tool.Parameters) })
	if err != nil {
		return finding.Finding{}, outcome.Skipf("%v", err)
	}
	violations := validator.Violations(value)
	if schema.Uses(tool.Parameters, "nullable") { // OpenAPI's word, which a validator does not know
		violations = slices.DeleteFunc(violations, func(v schema.Violation) bool { return strings.HasPrefix(v.Message, "got null") })
	}
	if len(violations) == 0 {
		return finding.Finding{}, nil
	}
	broken := violations[0]
	f := cause.SchemaViolated.Newf("the schema fails on %s %s", what, broken)
	bare, err := s.XGrammar.BareAdmits(s.base, tool, value.Spaced())
	switch {
	case broken.Path != "" && s.Family != nil && s.Family.Limits.UntypedValues:
		f = cause.UntypedValues.Blaming(finding.Format).Newf("%s, as the grammar takes any text for a value", f.Message)
	case bare || !schema.IsBasic(tool.Parameters, broken.Keyword, broken.Path):
		f = cause.KeywordDropped.Blaming(finding.Engine).Newf("%s, which the grammar cannot enforce", f.Message)
	case validator.Violations(trimStrings(value)) == nil:
		f = cause.FramingKept.With("padded-value").Newf("%s, as the parser keeps whitespace that XGrammar allows around a value", f.Message)
	}
	return f, err
}

func trimStrings(arguments chat.Value) chat.Value {
	for _, m := range arguments.Members() {
		if m.Value.Kind() == chat.KindString {
			arguments = arguments.With(m.Key, chat.String(strings.TrimSpace(m.Value.Text())))
		}
	}
	return arguments
}
