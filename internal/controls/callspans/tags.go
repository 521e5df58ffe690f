package callspans

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/vocab"
)

// Tag is a part of a grammar that describes the calls of one tool.
type Tag struct {
	Name string
	// Parameters is the schema of the arguments as far as the grammar tells it.
	// It is absent where the grammar leaves them free.
	Parameters chat.Value
	Separator  string // between two calls, if the tag stands in a list

	lead     *regexp.Regexp // matches up to the end of a call's ID, where that comes before begin
	begin    string
	ends     []string
	nameAt   int       // in begin
	wrappers []wrapper // innermost first
}

// beginsAt returns the offset of the tag's fixed beginning in text, if text starts with a call under this tag.
func (t Tag) beginsAt(text string) (offset int, ok bool) {
	if t.lead != nil {
		if offset = len(t.lead.FindString(text)); offset == 0 {
			return 0, false
		}
	}
	return offset, strings.HasPrefix(text[offset:], t.begin)
}

// wrapper is the text that opens and closes a section of calls.
type wrapper struct{ open, close string }

var (
	// plainMarker is markup that cannot hold a name, such as <tool_call> or [ARGS].
	plainMarker = regexp.MustCompile(`<[^<>="]*>|\[[A-Z_]+\]`)
	word        = regexp.MustCompile(`[\pL_][\pL\pN_.-]*`)
	nameLead    = regexp.MustCompile(`(?:name"?\s*[:=]\s*"|tool="|function=|functions\.|>call:)`)
	// markupWords are what formats write around a name.
	markupWords = strings.Fields(`analysis args arguments assistant call calls commentary final function functions
		index input invoke json message name parameters params response think to tool tools tool_call tool_calls type`)
)

// tagReader collects the call tags of a grammar.
type tagReader struct {
	vocab *vocab.Vocab
	tools []chat.Tool // of the request, if there is one
	tags  []Tag
	// answers are the schemas that stand outside any call.
	answers []chat.Value
}

// walk visits f, which stands inside wrappers, and directly in list unless that is zero.
func (r *tagReader) walk(f, list grammar.Format, wrappers []wrapper) {
	children := f.Children()
	switch f.Type() {
	case "tag":
		begin, ends := r.literal(f.Get("begin")), r.ends(f)
		if tag, ok := r.callTag(begin, children, !list.IsZero()); ok {
			tag.ends, tag.wrappers, tag.Separator = ends, wrappers, list.Get("separator").Text()
			r.tags = append(r.tags, tag)
			return
		}
		wrappers = wrap(wrappers, begin, ends[0])
		list = grammar.Format{}
	case "tags_with_separator", "triggered_tags", "token_triggered_tags":
		list = f
	case "json_schema":
		r.answers = append(r.answers, f.Get("json_schema"))
	}
	for i, child := range children {
		inside := wrappers
		if f.Type() == "sequence" && i > 0 && i+1 < len(children) {
			inside = wrap(wrappers, r.literal(children[i-1].Value()), r.literal(children[i+1].Value()))
		}
		r.walk(child, list, inside)
	}
}

func wrap(outer []wrapper, open, close string) []wrapper {
	inner := wrapper{strings.TrimSpace(open), strings.TrimSpace(close)}
	if inner.open == "" || inner.close == "" {
		return outer
	}
	return append([]wrapper{inner}, outer...)
}

// literal returns the one text that a string, a constant or a token node stands for.
func (r *tagReader) literal(v chat.Value) string {
	if id, ok := v.Get("token").Int(); ok {
		return r.vocab.Text(id)
	}
	return v.Text() + v.Get("token").Text() + v.Get("value").Text()
}

// ends returns at least one text that ends a tag.
func (r *tagReader) ends(tag grammar.Format) []string {
	items := tag.Get("end").Items()
	if len(items) == 0 {
		return []string{r.literal(tag.Get("end"))}
	}
	ends := make([]string, len(items))
	for i, item := range items {
		ends[i] = r.literal(item)
	}
	return ends
}

func (r *tagReader) callTag(begin string, content []grammar.Format, listed bool) (Tag, bool) {
	if len(content) == 0 || content[0].Get("tags").Given() {
		return Tag{}, false
	}
	body := content[0]
	if body.Type() == "any_text" && !listed && !nameLead.MatchString(begin) && !r.namesTool(begin) {
		return Tag{}, false // reasoning or an answer
	}
	name, at := r.name(begin)
	if parts := body.Children(); body.Type() == "sequence" && len(parts) > 2 && parts[0].Type() == "regex" && !r.namesTool(begin) {
		rest := r.literal(parts[1].Value())
		lead, err := regexp.Compile("^" + regexp.QuoteMeta(begin) + "(?:" + parts[0].Get("pattern").Text() + ")")
		if name, at := r.name(rest); err == nil && name != "" && nameLead.MatchString(rest) {
			return Tag{Name: name, Parameters: parameters(body), lead: lead, begin: rest, nameAt: at}, true
		}
	}
	if first := body.Children(); name == "" && body.Type() == "sequence" && len(first) > 0 {
		begin += r.literal(first[0].Value())
		name, at = r.name(begin)
	}
	return Tag{Name: name, Parameters: parameters(body), begin: begin, nameAt: at}, name != ""
}

func (r *tagReader) namesTool(begin string) bool {
	name, _ := r.name(begin)
	return r.tools != nil && name != "" && !slices.Contains(markupWords, name)
}

// name returns the tool name in the text that begins a tag, and its offset.
func (r *tagReader) name(begin string) (string, int) {
	if lead := nameLead.FindStringIndex(begin); lead != nil {
		if name := r.nameAt(begin, lead[1]); name != "" {
			return name, lead[1]
		}
	}
	bare := plainMarker.ReplaceAllStringFunc(begin, func(marker string) string { return strings.Repeat(" ", len(marker)) })
	for _, w := range slices.Backward(word.FindAllStringIndex(bare, -1)) {
		if name := r.nameAt(begin, w[0]); name != "" && (r.tools != nil || !slices.Contains(markupWords, name)) {
			return name, w[0]
		}
	}
	return "", 0
}

// nameAt returns the tool whose name stands at an offset, or any word there if the tools are unknown.
func (r *tagReader) nameAt(text string, at int) (name string) {
	if w := word.FindStringIndex(text[at:]); r.tools == nil && w != nil && w[0] == 0 {
		return text[at : at+w[1]]
	}
	for _, tool := range r.tools {
		if len(tool.Name) > len(name) && strings.HasPrefix(text[at:], tool.Name) && !isWordByte(text, at+len(tool.Name)) {
			name = tool.Name
		}
	}
	return name
}

// triggers returns the texts at which free text must go on as a tag.
func (r *tagReader) triggers(f grammar.Format) []string {
	var texts []string
	for node := range f.All() {
		list := slices.Concat(node.Get("triggers").Items(), node.Get("trigger_tokens").Items())
		for _, rule := range node.Get("rules").Items() {
			list = append(list, rule.Items()[:min(1, len(rule.Items()))]...)
		}
		for _, trigger := range list {
			text := trigger.Text()
			if id, ok := trigger.Int(); ok {
				text = r.vocab.Text(id)
			}
			if text != "" && !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
	}
	return texts
}
