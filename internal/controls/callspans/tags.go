package callspans

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/vocab"
)

// tag is a tag of the grammar, which may describe the calls of one tool.
type tag struct {
	node      grammar.Format
	begin     string
	separator string // of the list that it stands in
}

// tagsOf returns the tags in f, each before those that it holds.
func tagsOf(v *vocab.Vocab, f grammar.Format, separator string) (tags []tag) {
	switch f.Type() {
	case "tag":
		tags, separator = []tag{{f, literal(v, f.Get("begin")), separator}}, ""
	case "tags_with_separator", "triggered_tags", "token_triggered_tags":
		separator = f.Get("separator").Text()
	}
	for _, child := range f.Children() {
		tags = append(tags, tagsOf(v, child, separator)...)
	}
	return tags
}

// tagOf returns the tag whose beginning stands in the text around a call's name, or nil.
func (l *Layout) tagOf(call Call) *tag {
	for i, t := range l.tags {
		if l.nameIn(t, call) >= 0 {
			return &l.tags[i]
		}
	}
	return nil
}

// nameIn returns where a call's name stands in a tag's beginning, or -1 if the call does not begin so.
func (l *Layout) nameIn(t tag, call Call) int {
	for at := len(t.begin); ; {
		at = strings.LastIndex(t.begin[:at], l.Text[call.NameAt.Start:call.NameAt.End])
		if at < 0 || at <= call.NameAt.Start && strings.HasPrefix(l.Text[call.NameAt.Start-at:], t.begin) {
			return at
		}
	}
}

// applyTag adds what the grammar says of a call. Its tag also delimits a call that was found by name.
func (l *Layout) applyTag(call *Call) {
	t := l.tagOf(*call)
	if t == nil {
		return
	}
	call.Separator = t.separator
	if content := t.node.Children(); len(content) > 0 {
		call.Parameters = parameters(content[0])
	}
	if call.Delimited {
		return
	}
	start := call.NameAt.Start - l.nameIn(*t, *call)
	from := max(call.End, start+len(t.begin))
	for _, end := range ends(l.Vocab, t.node) {
		if i := strings.Index(l.Text[from:], end); i >= 0 && (!call.Delimited || from+i+len(end) < call.End) {
			call.Span, call.Delimited = Span{Start: start, End: from + i + len(end)}, true
			if !call.JSON {
				call.Body = Span{Start: from, End: from + i}
			}
		}
	}
}

// ToolNames returns the tools that the generation calls, and those of the tags that begin as such a call does.
func (l *Layout) ToolNames() []string {
	var names []string
	for _, call := range l.Calls {
		if slices.Contains(names, call.Name) {
			continue
		}
		names = append(names, call.Name)
		own := l.tagOf(call)
		if own == nil {
			continue
		}
		before, _, _ := strings.Cut(own.begin, call.Name)
		for _, other := range l.tags {
			rest, ok := strings.CutPrefix(other.begin, before)
			if name := word.FindString(rest); ok && other.begin == strings.ReplaceAll(own.begin, call.Name, name) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// answerSchemas returns the schemas that stand outside any list of calls.
func answerSchemas(f grammar.Format) (schemas []chat.Value) {
	if f.Type() == "json_schema" {
		return []chat.Value{f.Get("json_schema")}
	}
	if f.Get("tags").Given() {
		return nil
	}
	for _, child := range f.Children() {
		schemas = append(schemas, answerSchemas(child)...)
	}
	return schemas
}

// ReasoningTag returns the tag of free text that a grammar begins with, or a zero format.
func ReasoningTag(f grammar.Format) grammar.Format {
	for children := f.Children(); len(children) > 0; children = f.Children() {
		switch {
		case f.Type() == "tag" && strings.HasPrefix(children[0].Type(), "any_"):
			return f
		case f.Type() != "sequence" && f.Type() != "optional":
			return grammar.Format{}
		}
		f = children[0]
	}
	return grammar.Format{}
}

// literal returns the one text that a string or a token node stands for.
func literal(v *vocab.Vocab, node chat.Value) string {
	if id, ok := node.Get("token").Int(); ok {
		return v.Text(id)
	}
	return node.Text() + node.Get("token").Text()
}

// ends returns at least one text that ends a tag.
func ends(v *vocab.Vocab, tag grammar.Format) (texts []string) {
	for _, item := range tag.Get("end").Items() {
		texts = append(texts, literal(v, item))
	}
	if texts == nil {
		return []string{literal(v, tag.Get("end"))}
	}
	return texts
}

// triggers returns the texts at which free text must go on as a tag.
func triggers(v *vocab.Vocab, f grammar.Format) []string {
	var texts []string
	for node := range f.All() {
		list := slices.Concat(node.Get("triggers").Items(), node.Get("trigger_tokens").Items())
		for _, rule := range node.Get("rules").Items() {
			list = append(list, rule.Items()[:min(1, len(rule.Items()))]...)
		}
		for _, trigger := range list {
			text := trigger.Text()
			if id, ok := trigger.Int(); ok {
				text = v.Text(id)
			}
			if text != "" && !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
	}
	return texts
}
