// Package speller writes an assistant message in a family's format, for a model whose template does not.
package speller

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

// Turn returns the output, without a stop token, that gives a message after a prompt that leaves start.
func Turn(spec *syntax.Spec, start syntax.Start, m chat.Message) (string, error) {
	c := spec.Calls
	if len(m.ToolCalls) > 0 && c.Trigger == "" && spec.Channels == nil {
		return "", errors.New("it has no markup for calls")
	}
	calls := make([]string, len(m.ToolCalls))
	for i, call := range m.ToolCalls {
		arguments, err := chat.Parse([]byte(call.Arguments))
		if err != nil || arguments.Kind() != chat.KindObject {
			return "", fmt.Errorf("the arguments of %s are no JSON object", call.Name)
		}
		if spec.Limits.SortsKeys {
			arguments = sorted(arguments)
		}
		calls[i] = speller{c}.call(call, arguments, i)
	}
	if spec.Channels != nil {
		return messages(spec, start, m, calls), nil
	}
	out, err := reasoning(spec.Reasoning, start, m.ReasoningText())
	if err != nil {
		return "", err
	}
	lead := c.BareLead
	if blocks := spec.Grammar.Blocks; blocks != nil && start.Marker == spec.Content.Open {
		out += m.ContentText() + spec.Content.Close
	} else if m.ContentText() != "" || blocks != nil {
		out, lead = out+spec.Content.Open+m.ContentText()+spec.Content.Close, c.Lead
	}
	switch {
	case len(calls) == 0:
		return out, nil
	case c.Section != nil:
		return out + lead + c.Section.Open + strings.Join(calls, c.Section.Separator) + c.Section.Close + c.Trail, nil
	}
	return out + lead + strings.Join(calls, c.Joiner) + c.Trail, nil
}

func sorted(v chat.Value) chat.Value {
	return v.SortKeys(strings.Compare).Map(func(_ string, part chat.Value) chat.Value { return sorted(part) })
}

func reasoning(r syntax.Reasoning, start syntax.Start, text string) (string, error) {
	rest := text + r.BeforeClose + r.Close + r.AfterClose
	switch {
	case start.Phase == syntax.Inside:
		return start.Owed + rest, nil
	case start.Phase == syntax.After && text != "":
		return "", errors.New("the prompt leaves no room for reasoning")
	case start.Phase == syntax.After:
		return start.Owed, nil
	case text != "" || start.Phase == syntax.Unknown && !r.ModelOpens:
		return r.BeforeOpen + r.Open + r.AfterOpen + rest, nil
	case r.BareClose:
		return r.Close + r.AfterClose, nil
	}
	return "", nil
}

func messages(spec *syntax.Spec, start syntax.Start, m chat.Message, calls []string) string {
	c := spec.Channels
	var all []string
	add := func(headers []string, tool, body string) {
		if len(headers) > 0 {
			all = append(all, strings.ReplaceAll(headers[0], syntax.Name, tool)+c.BodyOpen+body)
		}
	}
	if m.ReasoningText() != "" {
		add(c.Headers.Reasoning, "", m.ReasoningText())
	}
	if len(calls) == 0 {
		add(c.Headers.Answer, "", m.ContentText())
	} else if m.ContentText() != "" {
		add(slices.Concat(c.Headers.Aside, c.Headers.Answer), "", m.ContentText())
	}
	for i, call := range calls {
		if section := spec.Calls.Section; section != nil {
			call = section.Open + call + section.Close
		} else if spec.Calls.JSON == "" {
			call = chat.MustParse(m.ToolCalls[i].Arguments).Spaced()
		}
		add(c.Headers.Call, m.ToolCalls[i].Name, call)
	}
	out := start.Owed + strings.TrimPrefix(strings.Join(all, c.End()+c.Start), start.Tail)
	if c.Closed {
		return out + c.End()
	}
	return out
}

type speller struct{ syntax.Calls }

func (s speller) call(call chat.ToolCall, arguments chat.Value, index int) string {
	before, after := s.Around(call.Name)
	if s.IndexOpen != "" {
		number := strconv.Itoa(index)
		if !matches(s.IndexPattern, "0") {
			number = strconv.Itoa(index + 1)
		}
		before += number + s.NameEnd
	}
	id := call.ID
	if !matches(s.ID.Regexp(), id) {
		id = fmt.Sprintf("%0*d", s.ID.Length, index)
	}
	body := s.arguments(arguments)
	if body == "" && strings.HasSuffix(before, "\n") {
		after = strings.TrimPrefix(after, "\n")
	}
	return strings.Replace(before, syntax.ID, id, 1) + body + strings.Replace(after, syntax.ID, id, 1)
}

func matches(pattern, text string) bool {
	matched, _ := regexp.MatchString("^(?:"+pattern+")$", text) // the family's patterns were compiled as it loaded
	return matched
}

func (s speller) arguments(object chat.Value) string {
	switch {
	case s.Pairs != nil:
		// A newline before the call's closer also stands between its pairs.
		separator := ""
		if s.Pairs.After == "" && strings.HasPrefix(s.Close, "\n") {
			separator = "\n"
		}
		return join(object, separator, s.pair)
	case s.Python != nil:
		return join(object, ", ", func(m chat.Member) string { return m.Key + "=" + s.keywordValue(m.Value) })
	case s.Elements != nil:
		return join(object, "", func(m chat.Member) string { return s.element(&m.Key, m.Value) })
	case s.StringQuote != "":
		if s.QuoteAll {
			object = object.Map(func(_ string, v chat.Value) chat.Value { return chat.String(s.unquoted(v)) })
		}
		return syntax.Bare(object, s.StringQuote)
	}
	return s.unquoted(object)
}

func join(object chat.Value, separator string, spell func(chat.Member) string) string {
	var parts []string
	for _, m := range object.Members() {
		parts = append(parts, spell(m))
	}
	return strings.Join(parts, separator)
}

// unquoted spells a string as raw text, and any other value in the family's notation.
func (s speller) unquoted(v chat.Value) string {
	switch {
	case v.Kind() == chat.KindString:
		return v.Text()
	case s.Values == syntax.PythonValues, v.Kind() < chat.KindString && (s.Values != "" || s.Python != nil):
		return syntax.Repr(v)
	}
	return v.Spaced()
}

func (s speller) pair(m chat.Member) string {
	p, typeName := s.Pairs, ""
	if p.StringType == "true" {
		typeName = strconv.FormatBool(m.Value.Kind() == chat.KindString)
	} else if p.TypeOpen != "" {
		typeName = m.Value.Kind().String()
	}
	text := s.unquoted(m.Value)
	if p.CDATA && strings.ContainsAny(m.Value.Text(), "<&\n") {
		text = syntax.CDATAOpen + text + syntax.CDATAClose
	}
	return p.KeyOpen + s.Attribute(m.Key) + p.TypeOpen + typeName +
		p.ValueOpen + p.Padding + text + p.Padding + p.ValueClose + p.After
}

func (s speller) keywordValue(v chat.Value) string {
	switch quote := s.Python.Quote; {
	case v.Kind() != chat.KindString && !s.QuoteAll:
		return s.unquoted(v)
	case s.Python.Raw() || v.Kind() != chat.KindString:
		return quote + s.unquoted(v) + quote
	default:
		return syntax.Quoted(v.Text(), quote)
	}
}

func (s speller) element(key *string, v chat.Value) string {
	body := join(v, "", func(m chat.Member) string { return s.element(&m.Key, m.Value) })
	for _, item := range v.Items() {
		body += s.element(nil, item)
	}
	if v.Kind() <= chat.KindString {
		body = s.unquoted(v)
	}
	open, end := s.Elements.Around(key, v.Kind().String())
	return open + body + end
}
