package infer

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

// objectAt returns the JSON object that starts at an offset of text, if one does.
func objectAt(text string, at int) (string, bool) {
	var object json.RawMessage
	if text[at] != '{' || json.NewDecoder(strings.NewReader(text[at:])).Decode(&object) != nil {
		return "", false
	}
	return string(object), true
}

// findArguments returns the bounds of the first JSON object in text that is the probe's arguments.
func findArguments(text string) (from, to int, ok bool) {
	for at := range text {
		if object, ok := objectAt(text, at); ok {
			if v, err := chat.Parse([]byte(object)); err == nil && v.Equal(chat.MustParse(plainArguments)) {
				return at, at + len(object), true
			}
		}
	}
	return 0, 0, false
}

// readJSONCall reads a call that is one JSON object, such as {"name": …, "arguments": …}.
// The object is the innermost that holds both, so a list of calls may stand in another.
func (d *draft) readJSONCall(text, tool string) (before, after string, ok bool) {
	for at := strings.Index(text, tool); at >= 0; at-- {
		object, isObject := objectAt(text, at)
		from, to, hasArguments := findArguments(object)
		if isObject && hasArguments && strings.Contains(object, tool) && !strings.Contains(text[:at], tool) {
			layout := object[:from] + syntax.Arguments + object[to:]
			d.Calls.JSON = syntax.Layout(strings.Replace(layout, tool, syntax.Name, 1))
			d.Grammar.Arguments = "json"
			return text[:at], text[at+len(object):], true
		}
	}
	return "", "", false
}

// readNameThenJSON reads a call such as [TOOL_CALLS]name[ARGS]{…}.
func (d *draft) readNameThenJSON(text, tool string) (before, after string, ok bool) {
	before, rest, _ := strings.Cut(text, tool)
	from, to, ok := findArguments(rest)
	if !ok || strings.Contains(rest[:from], tool) {
		return "", "", false
	}
	d.Calls.NameEnd, d.Grammar.Arguments = rest[:from], "json"
	return before, rest[to:], true
}

// readKeyedCall reads a call that writes each key and value by itself: in tags, or as Python does.
func (d *draft) readKeyedCall(text, tool string) (before, after string, ok bool) {
	parts, ok := around(text, tool, firstKey, firstVal, otherKey, otherVal)
	if !ok {
		return "", "", false
	}
	before, toKey, toString, toNext, toNumber, after := parts[0], parts[1], parts[2], parts[3], parts[4], parts[5]
	c := &d.Calls
	d.readValues()
	if quote, assigns := strings.CutPrefix(toString, "="); toKey == "(" && assigns {
		c.NameEnd, c.Python = "(", &syntax.Python{Quote: quote, Unescaped: quote != "" && !d.escapes()}
		d.Grammar.Arguments = syntax.PythonLiterals
		c.QuoteAll = quote != "" && toNumber == toString
		return before, strings.TrimPrefix(after, toNumber[1:]), true
	}
	if quote, assigns := strings.CutPrefix(toString, ":"); strings.HasSuffix(toKey, "{") && assigns && quote != "" {
		c.NameEnd, c.StringQuote, d.Grammar.Arguments = strings.TrimSuffix(toKey, "{"), quote, "gemma"
		c.QuoteAll = toNumber == toString
		if c.QuoteAll {
			d.Grammar.Arguments = syntax.PythonLiterals
		}
		after, ok = strings.CutPrefix(after, toNumber[1:]+"}")
		return before, after, ok
	}

	p := &syntax.Pairs{KeyOpen: trimLeft(d.alphabet.commonSuffix(toKey, toNext)), ValueOpen: toString}
	p.CDATA = strings.Contains(d.callWith(`Zq<&\nZq`), syntax.CDATAOpen)
	if toString != toNumber { // the markup says which values are strings
		p.TypeOpen = d.alphabet.commonPrefix(toString, toNumber)
		p.ValueOpen = d.alphabet.commonSuffix(toString, toNumber)
		p.StringType = strings.TrimSuffix(strings.TrimPrefix(toString, p.TypeOpen), p.ValueOpen)
	}
	end := strings.TrimSuffix(toNext, p.KeyOpen)
	p.Padding, p.ValueClose, p.After = padded(end)
	p.ValueOpen = strings.TrimSuffix(p.ValueOpen, p.Padding)
	c.NameEnd, c.Pairs, d.Grammar.Arguments = strings.TrimSuffix(toKey, p.KeyOpen), p, syntax.SpelledPairs
	after, ok = strings.CutPrefix(after, end)
	return before, after, ok && p.KeyOpen != "" && p.ValueClose != ""
}

// escapes reports whether the template escapes a backslash in a string.
func (d *draft) escapes() bool { return strings.Contains(d.callWith(`Zq\\Zq`), `Zq\\Zq`) }

// callWith returns how the template writes a call with a string, which is given as it stands in JSON.
func (d *draft) callWith(value string) string {
	t, _ := d.plainest(d.mode, oneCall)
	t.message.ToolCalls = slices.Clone(t.message.ToolCalls)
	t.message.ToolCalls[0].Arguments = strings.Replace(plainArguments, firstVal, value, 1)
	_, text, _ := d.Write(t.request, t.message, d.Reasoning)
	return text
}

// readValues finds whether values are spelled as JSON or as Python prints them.
func (d *draft) readValues() {
	switch t, _ := d.plainest(d.mode, typedCall); {
	case strings.Contains(t.text, "False"), strings.Contains(t.text, "['one'"):
		d.Calls.Values = syntax.PythonValues
	case strings.Contains(t.text, "True"):
		d.Calls.Values = syntax.PythonScalars
	}
}
