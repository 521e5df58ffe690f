package syntax

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// problems collects what is wrong with a file, so that one run shows it all.
type problems []error

// unless notes a problem with a field if ok is false.
func (p *problems) unless(ok bool, field, format string, args ...any) {
	if !ok {
		*p = append(*p, fmt.Errorf("%s: %s", field, fmt.Sprintf(format, args...)))
	}
}

func (p *problems) need(field, value string) {
	p.unless(strings.TrimSpace(value) != "", field, "missing")
}

func (p *problems) oneOf(field, value string, allowed ...string) {
	p.unless(value == "" || slices.Contains(allowed, value), field, "want one of %s, got %q",
		strings.Join(allowed, ", "), value)
}

func (p *problems) pattern(field, pattern string) {
	if pattern != "" {
		_, err := regexp.Compile(pattern)
		p.unless(err == nil, field, "%v", err)
	}
}

func (p *problems) noBlanks(field string, list []string) {
	p.unless(!slices.Contains(list, ""), field, "holds an empty string")
}

var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9_.+-]*$`)

func (s *Spec) validate() error {
	var p problems
	p.unless(validName.MatchString(s.Name), "name", "want lower-case letters, digits, _, - and ., got %q", s.Name)
	p.unless(!s.Limits.AlwaysThinks || !s.Limits.NeverThinks, "limits",
		"always_thinks and never_thinks exclude each other")
	if t := s.Thinking; t != nil {
		p.unless(t.On.Kind() == chat.KindObject && t.Off.Kind() == chat.KindObject, "thinking",
			"on and off must each be an object of chat_template_kwargs")
	}
	if r := s.Reasoning; r.Open+r.AfterOpen+r.AfterClose != "" || r.EndsAt != nil {
		p.need("reasoning.close", r.Close)
		p.noBlanks("reasoning.ends_at", r.EndsAt)
	}
	p.noBlanks("framing", s.Framing)
	if s.Channels != nil {
		s.validateChannels(&p)
	}
	if s.Calls != (Calls{}) {
		s.validateCalls(&p)
	}
	s.validateGrammar(&p)
	for i, v := range s.Variants {
		field := fmt.Sprintf("variants[%d]", i)
		p.need(field+".argument", v.Argument)
		notPatch := func(m chat.Member) bool { return m.Value.Kind() != chat.KindObject }
		p.unless(len(v.Choices.Members()) > 1 && !slices.ContainsFunc(v.Choices.Members(), notPatch), field+".choices",
			"want two or more members, each an object")
	}
	if m := s.MarkerSuffix; m != nil {
		p.need("marker_suffix.placeholder", m.Placeholder)
		p.need("marker_suffix.after", m.After)
	}
	return errors.Join(p...)
}

func (s *Spec) validateChannels(p *problems) {
	c := s.Channels
	p.need("channels.start", c.Start)
	p.unless((c.BodyOpen == "") != (c.BodyOpens == nil), "channels.body_open", "want either this or body_opens")
	p.noBlanks("channels.body_opens", c.BodyOpens)
	p.noBlanks("channels.ends", c.Ends)
	p.unless(!c.Closed || len(c.Ends) > 0, "channels.ends", "missing, and closed needs it")
	p.unless(c.CallHeader == "" || s.Calls.JSON != "", "calls.json", "missing, and channels.call_header needs it")
	if s.Grammar.Arguments != "" {
		p.unless(len(c.Headers.Answer) > 0, "channels.headers.answer", "missing")
		p.unless(len(c.Headers.Call) > 0, "channels.headers.call", "missing")
	}
}

func (s *Spec) validateCalls(p *problems) {
	c := s.Calls
	shapes := 0
	for _, set := range []bool{c.JSON != "", c.Pairs != nil, c.StringQuote != "", c.Python != nil, c.Elements != nil} {
		if set {
			shapes++
		}
	}
	p.unless(shapes <= 1, "calls", "json, pairs, string_quote, python and elements exclude each other")
	begin, _ := c.Around("\x00")
	if c.Section != nil {
		p.need("calls.section.open", c.Section.Open)
		p.unless(c.Open != "" || c.Section.Close != "", "calls.section.close",
			"missing, and calls without an opener need it")
		p.unless(c.Open != "" || !c.Section.Optional, "calls.open", "missing, and section.optional needs it")
		begin = c.Section.Open + begin
	}
	if s.Channels == nil || s.Channels.CallHeader == "" {
		p.need("calls.trigger", c.Trigger)
		fixed, _, _ := strings.Cut(begin, ID)
		p.unless(strings.HasPrefix(fixed, c.Trigger), "calls.trigger", "%q must be how calls begin, which is %q",
			c.Trigger, strings.Replace(begin, "\x00", Name, 1))
	}
	if c.JSON != "" {
		once := func(placeholder string) bool { return strings.Count(string(c.JSON), placeholder) == 1 }
		holdsBoth := c.JSON.Shape().Kind() == chat.KindObject && once(`"`+Name+`"`) && once(Arguments)
		p.unless(holdsBoth, "calls.json", `want a JSON object that holds "$NAME" and $ARGUMENTS once each, `+
			`such as {"name": "$NAME", "arguments": $ARGUMENTS}`)
	}
	p.unless(strings.Count(c.Open+c.NameEnd+string(c.JSON), ID) <= 1 && !strings.Contains(c.Close, ID), "calls",
		"$ID may stand once, in open, name_end or json")
	p.unless(c.ID.Length >= 0 && c.ID.Length <= 64, "calls.id.length", "want at most 64, got %d", c.ID.Length)
	p.pattern("calls.id.pattern", c.ID.Pattern)
	p.unless((c.IndexOpen == "") == (c.IndexPattern == ""), "calls.index_pattern",
		"this and index_open need each other")
	p.pattern("calls.index_pattern", c.IndexPattern)
	p.oneOf("calls.values", c.Values, PythonScalars, PythonValues)
	p.unless(!c.QuoteAll || c.StringQuote != "" || c.Python != nil && c.Python.Quote != "", "calls.quote_all",
		"needs string_quote or python.quote")
	if c.Pairs != nil || c.Python != nil || c.Elements != nil {
		p.need("calls.close", c.Close)
	}
	if c.Pairs != nil {
		p.need("calls.pairs.key_open", c.Pairs.KeyOpen)
		p.need("calls.pairs.value_open", c.Pairs.ValueOpen)
		p.need("calls.pairs.value_close", c.Pairs.ValueClose)
	}
	if c.Python != nil {
		p.need("calls.name_end", c.NameEnd)
		p.oneOf("calls.python.quote", c.Python.Quote, "'", `"`)
	}
	if e := c.Elements; e != nil {
		wellFormed := func(literal string) bool {
			rest := strings.NewReplacer(Key, "\x00", Type, "\x00").Replace(literal)
			return rest != "" && rest == strings.Trim(rest, "\x00") && !strings.Contains(rest, "$") &&
				!strings.Contains(rest, "\x00\x00")
		}
		p.unless(wellFormed(e.Open) && strings.Contains(e.Open, Key), "calls.elements.open",
			"want markup around $KEY, such as <$KEY>")
		p.unless(wellFormed(e.Close), "calls.elements.close", "want markup, such as </$KEY>")
		p.unless(e.Item != "" && e.ItemOpen == "" || e.Item == "" && wellFormed(e.ItemOpen), "calls.elements.item",
			"want either this or item_open")
		typed := e.Types.String != "" && e.Types.JSON != "" && e.Types.Object != "" && e.Types.Array != ""
		p.unless(strings.Contains(e.Open, Type) == typed, "calls.elements.types",
			"all four are needed with $TYPE, and only then")
	}
}

// taggedStyles are XGrammar's styles for arguments that are pairs.
var taggedStyles = []string{"qwen_xml", "minimax_xml", "deepseek_xml", "deepseek_v4_1_xml", "glm_xml", "kimi_k3_xml"}

func (s *Spec) validateGrammar(p *problems) {
	g, c := s.Grammar, s.Calls
	fitting := []string{"json"}
	switch {
	case c.Pairs != nil:
		fitting = append([]string{SpelledPairs, UntypedPairs}, taggedStyles...)
	case c.Elements != nil:
		fitting = []string{NestedElements, "minimax_m3_xml", "cohere_xml"}
	case c.Python != nil, c.QuoteAll:
		fitting = []string{PythonLiterals}
	case c.StringQuote != "":
		fitting = []string{"gemma"}
	case c.Values == PythonValues:
		fitting = append(fitting, PythonLiterals)
	}
	p.oneOf("grammar.arguments", g.Arguments, fitting...)
	p.unless(g.Arguments == "" || s.Channels != nil || c != (Calls{}), "calls",
		"missing, and grammar.arguments needs it")
	for _, name := range g.SchemaRewrites {
		p.oneOf("grammar.schema_rewrites", name, ObjectOnly, FreeMapKeys, SortKeys, PythonScalars)
	}
	p.noBlanks("grammar.schema_rewrites", g.SchemaRewrites)
	p.noBlanks("grammar.excludes", g.Excludes)
	if g.Blocks != nil {
		hasBlocks := s.Reasoning.Open != "" && s.Content.Open != "" && s.Content.Close != "" && c.Section != nil
		p.unless(hasBlocks && s.Channels == nil, "grammar.blocks",
			"needs reasoning.open, content.open, content.close and calls.section, and no channels")
	}
}
