package callspans

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
)

// findCalls returns the calls of the message, or without one those that a parser finds.
func (l *Layout) findCalls(known *family.Family, setup family.Setup, message *chat.Message) []Call {
	if message != nil && len(message.ToolCalls) == 0 {
		return nil
	}
	fits := func(calls []Call) bool {
		sameName := func(call Call, want chat.ToolCall) bool { return call.Name == want.Name }
		return len(calls) > 0 && (message == nil || slices.EqualFunc(calls, message.ToolCalls, sameName))
	}
	if known != nil {
		if calls, _ := l.parse(known, setup); fits(calls) {
			return calls
		}
	}
	// A new model mostly writes its calls as a shipped family does. The one that leaves least as content fits best.
	var best []Call
	least := len(l.Text)
	for _, other := range family.All() {
		if spec := other.Spec(); spec.MarkerSuffix == nil && !strings.Contains(l.Text, spec.Calls.Trigger) {
			continue
		}
		calls, content := l.parse(other, setup)
		// Prose may look like a call, so the message or the grammar must bear the parser out.
		if fits(calls) && content < least && (message != nil || l.tagOf(calls[0]) != nil) {
			best, least = calls, content
		}
	}
	if best == nil && message != nil {
		return l.namedCalls(*message)
	}
	return best
}

// parse returns the calls that a family's parser finds, and how many bytes it leaves as content.
func (l *Layout) parse(f *family.Family, setup family.Setup) (calls []Call, content int) {
	calls, content = l.parseOnce(f, setup)
	if len(setup.Request.Tools) > 0 || len(calls) == 0 {
		return calls, content
	}
	// Without a request, only the grammar's schemas can type the arguments.
	for _, call := range calls {
		setup.Request.Tools = append(setup.Request.Tools, chat.Tool{Name: call.Name, Parameters: call.Parameters})
	}
	return l.parseOnce(f, setup)
}

func (l *Layout) parseOnce(f *family.Family, setup family.Setup) (calls []Call, content int) {
	processor, err := f.Start(setup)
	if err != nil {
		return nil, 0
	}
	reader := processor.NewParser()
	reader.FeedText(wellFormed(l.Text))
	if len(l.Stop) > 0 {
		reader.Finish("stop")
	} else {
		reader.Finish("")
	}
	message := reader.Message()
	for i, spans := range reader.Spans() {
		if spans.Name.End <= spans.Name.Start {
			return nil, 0
		}
		call := Call{
			Span: spans.Call, Delimited: true, section: spans.Section,
			Name: message.ToolCalls[i].Name, NameAt: spans.Name,
			JSON: spans.Braces, Quote: f.Spec().Calls.StringQuote, Body: spans.Body,
		}
		// A repeated key, or a null that the format leaves out, has no place of its own.
		arguments, _ := chat.Parse([]byte(message.ToolCalls[i].Arguments))
		written := arguments.Kind() == chat.KindObject && spans.Body != (Span{})
		if written && len(arguments.Members()) == len(spans.Members) {
			call.Arguments, call.Members = arguments, spans.Members
		}
		l.takeCloserSpace(&call, f.Spec().Calls.Close)
		l.applyTag(&call)
		calls = append(calls, call)
	}
	return calls, len(strings.TrimSpace(message.ContentText()))
}

// takeCloserSpace gives a call's closer the whitespace that its family spells around it, which a parser passes over.
func (l *Layout) takeCloserSpace(call *Call, closer string) {
	before, after, _ := strings.Cut(closer, strings.TrimSpace(closer))
	if strings.HasPrefix(l.Text[call.End:], after) && strings.HasSuffix(l.Text[:call.End], strings.TrimSpace(closer)) {
		call.End += len(after)
	}
	if !call.JSON && strings.HasSuffix(l.Text[call.Body.Start:call.Body.End], before) {
		call.Body.End -= len(before)
	}
}

// untriggered reports whether the grammar waits for a trigger, and none comes before the call has ended.
func (l *Layout) untriggered(call Call) bool {
	fired := func(trigger string) bool { return strings.Contains(l.Text[:call.End], trigger) }
	return len(l.Triggers) > 0 && !slices.ContainsFunc(l.Triggers, fired)
}

// strip leaves a call's markup out. Where that is free text, all its mutants would survive for one reason.
func (c *Call) strip(keepArguments bool) {
	c.Span, c.Delimited, c.section = c.NameAt, false, Span{}
	if !keepArguments || c.Arguments.IsZero() {
		c.Arguments, c.Members, c.Body = chat.Value{}, nil, Span{}
	} else if c.JSON {
		c.End = max(c.End, c.Body.End+len("}"))
	} else if len(c.Members) > 0 {
		c.End = c.Members[len(c.Members)-1].Value.End
	}
}

// wellFormed puts "?" for each byte that is no UTF-8, which the parser would make three.
func wellFormed(text string) string {
	out := []byte(text)
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			out[i] = '?'
		}
	}
	return string(out)
}

// namedCalls finds the message's calls by their names, and their arguments if those are the next JSON object.
func (l *Layout) namedCalls(message chat.Message) []Call {
	var calls []Call
	at := l.Visible
	content := strings.TrimSpace(message.ContentText())
	for i, want := range message.ToolCalls {
		name, found := findWord(l.Text, at, want.Name)
		if !found {
			break
		}
		// Content may mention the tool, and may stand before or after the calls.
		if start := strings.Index(l.Text[at:], content); i == 0 && start >= 0 && at+start <= name.Start {
			if later, ok := findWord(l.Text, at+start+len(content), want.Name); ok {
				name = later
			}
		}
		call := Call{Span: name, Name: want.Name, NameAt: name}
		withObject := call
		arguments, _ := chat.Parse([]byte(want.Arguments))
		brace := name.End + max(0, strings.IndexByte(l.Text[name.End:], '{'))
		// A {} beyond the next mention of a tool belongs to a later call.
		later := i+1 < len(message.ToolCalls) && strings.Contains(l.Text[name.End:brace], message.ToolCalls[i+1].Name)
		if !later && withObject.readObject(l.Text, brace) && withObject.Arguments.Equal(arguments) {
			call = withObject
		}
		l.applyTag(&call)
		calls = append(calls, call)
		at = call.End
	}
	return calls
}

// findWord returns the first place from an offset where w is not part of a longer word.
func findWord(text string, from int, w string) (Span, bool) {
	for w != "" {
		i := strings.Index(text[from:], w)
		if i < 0 {
			break
		}
		span := Span{Start: from + i, End: from + i + len(w)}
		if !isWordByte(text, span.Start-1) && !isWordByte(text, span.End) {
			return span, true
		}
		from += i + 1
	}
	return Span{}, false
}

func isWordByte(text string, at int) bool {
	const wordBytes = "_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return at >= 0 && at < len(text) && strings.IndexByte(wordBytes, text[at]) >= 0
}
