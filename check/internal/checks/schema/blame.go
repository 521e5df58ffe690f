package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/format/schema/argumentgen"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// A wrong verdict is the front end's error only if it could have done better.
// It is a limit, and so a warning, if XGrammar gives the same verdict for the
// bare schema, if the front end hands the schema to one of XGrammar's styles
// as it is, or if the format leaves no place for the keyword.

// blameAdmission returns the finding for a broken instance that the grammar admits.
func (p *schemaProbe) blameAdmission(g *generation.Generation, v argumentgen.Variant) (finding.Finding, error) {
	what := fmt.Sprintf("%s at %s is not enforced: the grammar admits %s, %s", v.Keyword, pointerOf(v), v.Name,
		safetext.Head(v.Leaf.Spaced(), 60))
	limit := cause.KeywordDropped.Blaming(finding.Engine)
	bare, err := p.XGrammar.BareAdmits(g, p.tool, v.Value.Spaced())
	switch {
	case err != nil:
		return finding.Finding{}, err
	case p.Target.RefusesStrict && !p.handsOver(g, v) && !bare:
		return finding.Finding{}, outcome.Skipf("the front end takes no strict tools, and so promises nothing")
	case v.Path != "" && p.shared.untyped():
		untyped := cause.UntypedValues
		if p.Family != nil && p.Family.Limits.UntypedValues {
			untyped = untyped.Blaming(finding.Format)
		}
		return untyped.Newf("%s, as it takes a value of the wrong type or any other text", what), nil
	case !g.OnXGrammar() && !schema.IsBasic(p.tool.Parameters, v.Keyword, v.Path):
		return limit.Newf("%s (which few grammar engines can do)", what), nil
	case bare && g.OnXGrammar():
		return limit.Newf("%s (a limit of XGrammar)", what), nil
	case p.handsOver(g, v):
		return limit.Newf("%s (in XGrammar's style for this format)", what), nil
	case p.spelledOut(g, v) && !schema.IsBasic(p.tool.Parameters, v.Keyword, v.Path):
		return limit.Newf("%s (a limit of a format that is not JSON)", what), nil
	}
	if g.OnXGrammar() {
		what += ", which XGrammar would refuse if it were given the schema"
	}
	return cause.KeywordDropped.Newf("%s", what), nil
}

// blameRefusal returns the finding for a valid instance that the grammar refuses.
func (p *schemaProbe) blameRefusal(g *generation.Generation, v argumentgen.Variant) (finding.Finding, error) {
	reordered := false
	if other := requiredFirst(p.tool.Parameters, v.Value); other.String() != v.Value.String() {
		twin, err := p.calling(other)
		if err == nil {
			reordered, err = p.shared.admits(twin, nil)
		}
		if err != nil && !outcome.IsSkip(err) {
			return finding.Finding{}, err
		}
	}
	if v.Name == argumentgen.KeyOrder || reordered {
		const message = "the keys at %s must come in one order, so a model that picks another loses some"
		return cause.KeyOrderFixed.Newf(message, pointerOf(v)), nil
	}

	f := cause.ValidRefused.Newf("valid arguments are refused (%s)", strings.TrimSuffix(v.Name+" at "+v.Path, " at "))
	if v.Name == argumentgen.Escape && !p.spelledOut(g, v) {
		odd := v.Leaf.Text()[strings.IndexAny(v.Leaf.Text(), "\n\"\\\t"):][:1]
		f = cause.ValidRefused.With("escape").
			Newf("at %s, %s forbids the escape %s", pointerOf(v), stringUnder(v), chat.String(odd).String()[1:3])
	}
	if v.Name == argumentgen.AroundMatch { // a server can mend this by rewriting the pattern, as ours does
		const message = "at %s, the pattern %s may match a part of the string, yet %s is refused"
		unanchored := cause.ValidRefused.With("unanchored-pattern")
		return unanchored.Newf(message, pointerOf(v), v.Schema.Get("pattern"), v.Leaf), nil
	}
	bare, err := p.XGrammar.BareAdmits(g, p.tool, v.Value.Spaced())
	if !bare {
		f = cause.Blame(f, finding.Engine)
		f.Message += ", which XGrammar refuses on any server"
	} else if p.handsOver(g, v) {
		f = cause.Blame(f, finding.Engine)
		f.Message += ", in XGrammar's style for this format"
	}
	return f, err
}

func requiredFirst(root, arguments chat.Value) chat.Value {
	_, required := schema.Properties(root, root)
	isRequired := func(m chat.Member, _ int) bool { return slices.Contains(required, m.Key) }
	first, last := lo.FilterReject(arguments.Members(), isRequired)
	return chat.Object(append(first, last...)...)
}

// handsOver reports whether the grammar gives the schema around v, unchanged, to a style of XGrammar other than JSON.
func (p *schemaProbe) handsOver(g *generation.Generation, v argumentgen.Variant) bool {
	if !g.OnXGrammar() {
		return false
	}
	root := p.tool.Parameters
	var property chat.Value
	if v.Path != "" {
		property = root.Get("properties").Get(argumentOf(v))
	}
	for node := range g.Rendered.Grammar.Format.All() {
		given := node.Get("json_schema")
		if node.Type() == "json_schema" && cmp.Or(node.Get("style").Text(), "json") != "json" &&
			(given.Equal(root) || property.Given() && holdsValue(given, property)) {
			return true
		}
	}
	return false
}

func holdsValue(whole, part chat.Value) bool {
	return whole.Equal(part) ||
		slices.ContainsFunc(whole.Items(), func(item chat.Value) bool { return holdsValue(item, part) }) ||
		slices.ContainsFunc(whole.Members(), func(m chat.Member) bool { return holdsValue(m.Value, part) })
}

// spelledOut reports whether the template writes the argument that holds v's leaf as markup, raw text or Python, where
// no JSON Schema applies.
func (p *schemaProbe) spelledOut(g *generation.Generation, v argumentgen.Variant) bool {
	inJSON := func(g *generation.Generation, value chat.Value) bool {
		return strings.Contains(g.Text(), value.Spaced()) || strings.Contains(g.Text(), value.String())
	}
	if inJSON(g, v.Value) {
		return false
	}
	if v.Path == "" || v.Leaf.Kind() == chat.KindString && strings.Count(v.Path, "/") == 1 {
		return true
	}
	// An empty object looks like JSON in any notation, so its twin has a say too.
	return slices.ContainsFunc([]chat.Value{v.Value, v.Twin}, func(arguments chat.Value) bool {
		argument := arguments.Get(argumentOf(v))
		if kind := argument.Kind(); kind != chat.KindObject && kind != chat.KindArray {
			return false
		}
		written, err := p.calling(arguments)
		return err == nil && !inJSON(written, argument)
	})
}

// argumentOf returns the top-level key under which v's leaf stands.
func argumentOf(v argumentgen.Variant) string {
	key, _, _ := strings.Cut(strings.TrimPrefix(v.Path, "/"), "/")
	return strings.NewReplacer("~1", "/", "~0", "~").Replace(key)
}

func pointerOf(v argumentgen.Variant) string { return cmp.Or(v.Path, "the top level") }

// stringUnder names the string at v's path by what constrains it: "maxLength on a string".
func stringUnder(v argumentgen.Variant) string {
	keywords := slices.DeleteFunc([]string{"minLength", "maxLength", "pattern", "format"},
		func(keyword string) bool { return !v.Schema.Get(keyword).Given() })
	return strings.TrimPrefix(strings.Join(keywords, " and ")+" on a string", " on ")
}
