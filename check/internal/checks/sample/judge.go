package sample

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/traffic/answer"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

// judge parses a generation that the grammar admits. The finding is zero if all is well.
func (s *sampler) judge(ids []int) (finding.Finding, error) {
	g, isBase := s.base, slices.Equal(ids, s.base.IDs)
	if !isBase {
		g = g.With(ids)
	}
	if s.ours && !isBase { // a limit of our own grammar is no fault of the server
		reply, err := frontend.Builtin{Model: s.Model}.Derender(s.Ctx, g.Output())
		if f, _ := s.judgeReply(g, reply, nil); err != nil || f.Cause != "" {
			return finding.Finding{}, s.Ctx.Err()
		}
	}
	reply, _, err := s.Target.Parse(g)
	failed, isFault := errors.AsType[*outcome.Fault](err)
	switch {
	case !isBase && errors.Is(err, script.ErrNotFollowed): // the server's own grammar has the last word
		return finding.Finding{}, nil
	case err != nil && (!isFault || isBase):
		return finding.Finding{}, err
	}
	return s.judgeReply(g, reply, failed)
}

// judgeReply judges what a parser made of g: a reply, unless it failed.
func (s *sampler) judgeReply(
	g *generation.Generation, reply frontend.Reply, failed *outcome.Fault,
) (finding.Finding, error) {
	ids := g.IDs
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
	case failed != nil:
		f = failed.Finding
	case calls < written:
		f = cause.CallLost.Newf("%d of its %s come back", calls, safetext.Count(written, "call"))
	default:
		if slices.Equal(ids, s.base.IDs) {
			s.keepsContent = strings.Contains(reply.Message.ContentText(), s.base.Message.ContentText())
		}
		f, err = s.judgeMessage(reply.Message)
		if f.Cause == "" && err == nil {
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
		f = cause.JSONOutOfRange.Prefixed(
			"JSON lets a parser refuse a number beyond a float or half a surrogate pair, so that ", f)
	case failed != nil: // however the text is read, the client must get an answer
	case calls > shape.calls:
		f = cause.CallUnconstrained.With("call-in-text").
			Prefixed("the parser reads a call where the grammar saw text, so that ", f)
	case shape.strays > s.shape.strays:
		f = cause.MarkupInText.Prefixed("the parser takes for markup what the grammar took for text, so that ", f)
	case calls < written && s.hasNoObject(g):
		f = cause.KeywordDropped.Blaming(finding.Engine).
			Prefixed("XGrammar lets this tool's arguments be no object, so that ", f)
	case shape.keys > s.shape.keys*max(written, 1) && s.welcomesKeys():
		f = cause.SchemaViolated.With("repeated-key").
			Blaming(finding.Engine).
			Prefixed("no grammar can keep a free key from repeating another, so that ", f)
	case shape.controls > s.shape.controls && s.boundsStrings():
		f = cause.NotJSON.With("control-character").
			Blaming(finding.Engine).
			Prefixed("a bounded string holds a raw control character, so that ", f)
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
	return surrogate.MatchString(surrogatePair.ReplaceAllString(text, "")) ||
		slices.ContainsFunc(jsonNumber.FindAllString(text, -1), func(number string) bool {
			_, err := strconv.ParseFloat(number, 64)
			return err != nil
		})
}

// hasNoObject reports whether g has arguments that are no object, which our own parser too leaves in content.
// XGrammar admits those for a tool without strict, and for some schemas, as under allOf.
func (s *sampler) hasNoObject(g *generation.Generation) bool {
	ours, err := frontend.Builtin{Model: s.Model}.Derender(s.Ctx, g.Output())
	if err != nil || ours.Message.ContentText() == "" {
		return false
	}
	return slices.ContainsFunc(g.Request.Tools, func(tool chat.Tool) bool {
		if !requests.IsStrict(tool) {
			return s.opensNoObject(g, tool.Name)
		}
		admitted, _ := s.XGrammar.BareAdmits(g, tool, "[]")
		return admitted
	})
}

// opensNoObject reports whether the markup that leads to the base's JSON arguments leads to anything but { in g.
func (s *sampler) opensNoObject(g *generation.Generation, name string) bool {
	before, _, inJSON := strings.Cut(s.base.Text(), s.base.Message.ToolCalls[0].Arguments)
	at := strings.LastIndex(before, name)
	return inJSON && at >= 0 &&
		regexp.MustCompile(regexp.QuoteMeta(strings.TrimSpace(before[at:]))+`\s*[^\s{]`).MatchString(g.Text())
}

// welcomesKeys reports whether a tool takes keys that it does not declare.
func (s *sampler) welcomesKeys() bool {
	return slices.ContainsFunc(s.base.Request.Tools, func(tool chat.Tool) bool {
		rest := tool.Parameters.Get("additionalProperties")
		return !requests.IsStrict(tool) || rest.Given() && !rest.Equal(chat.Bool(false)) ||
			tool.Parameters.Get("patternProperties").Given()
	})
}

// boundsStrings reports whether a tool has strings of the kind for which XGrammar knows no escapes.
func (s *sampler) boundsStrings() bool {
	return slices.ContainsFunc(s.base.Request.Tools, func(tool chat.Tool) bool {
		return schema.Uses(tool.Parameters, "maxLength", "minLength", "pattern")
	})
}

// judgeMessage returns the first way in which a message breaks what its request had the grammar enforce.
func (s *sampler) judgeMessage(m chat.Message) (finding.Finding, error) {
	for _, fault := range s.answers.Message(s.base.Request, m) {
		switch {
		case fault.Value.IsZero():
			return cause.Blame(fault.Finding, finding.Server), nil // the grammar let it out
		case requests.IsStrict(fault.Tool):
			return s.blameViolation(fault)
		}
	}
	return finding.Finding{}, nil
}

// blameViolation says who let out a value that breaks a strict schema.
func (s *sampler) blameViolation(fault answer.Fault) (finding.Finding, error) {
	tool, broken := fault.Tool, fault.Violation
	f := cause.SchemaViolated.Recast(fault.Finding)
	bare, err := s.XGrammar.BareAdmits(s.base, tool, fault.Value.Spaced())
	switch {
	case broken.Path != "" && s.Family != nil && s.Family.Limits.UntypedValues:
		f = cause.UntypedValues.Blaming(finding.Format).Newf("%s, as the grammar takes any text for a value", f.Message)
	case bare || !schema.IsBasic(tool.Parameters, broken.Keyword, broken.Path):
		f = cause.KeywordDropped.Blaming(finding.Engine).Newf("%s, which the grammar cannot enforce", f.Message)
	case s.answers.Violations(tool, trimStrings(fault.Value)) == nil:
		f = cause.FramingKept.With("padded-value").
			Newf("%s, as the parser keeps whitespace that XGrammar allows around a value", f.Message)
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
