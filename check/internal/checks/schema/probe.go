package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/judge"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/writer"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/memo"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/corpus/usertools"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/format/schema/argumentgen"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/replay"
)

// As a rule, a tool gets valid and broken variants of variantBytes each, and at least minVariants.
const (
	variantBytes = 64 << 10
	minVariants  = 8
	leastBroken  = 2 // however costly they are
)

// schemaProbe puts instances of one tool's schema to its grammar.
type schemaProbe struct {
	*pass.Trial
	shared  *schemaProbes
	tool    chat.Tool
	full    chat.Value                               // valid arguments
	written memo.Map[string, *generation.Generation] // by their arguments
	seen    map[string]bool                          // findings, by cause, keyword and path
	judged  int
}

func (s *schemaProbes) run(t *pass.Trial, tool chat.Tool, scope usertools.Scope) error {
	set, err := argumentgen.Generate(tool.Parameters, t.Seed)
	if err != nil {
		return outcome.Skipf("%v", err)
	}
	outOfScope := func(v argumentgen.Variant) bool {
		return scope != usertools.Whole && (v.Path == "") != (scope == usertools.Outline)
	}
	set.Valid, set.Broken = slices.DeleteFunc(set.Valid, outOfScope), slices.DeleteFunc(set.Broken, outOfScope)
	p := &schemaProbe{Trial: t, shared: s, tool: tool, full: set.Full, seen: map[string]bool{}}
	g, err := p.calling(set.Full)
	if err != nil {
		return err
	}
	if _, err := s.admits(g, nil); err != nil {
		return p.blameCompile(g, err)
	}

	valid := append([]argumentgen.Variant{
		{Name: "only what is required", Value: set.Minimal},
		{Name: "every key, in the schema's order", Value: set.Full},
	}, someVariants(t, g, set.Valid, 0)...)
	for i, v := range slices.Concat(valid, someVariants(t, g, oneOfEachKeywordFirst(set.Broken), leastBroken)) {
		examine := p.judgeValid
		if i >= len(valid) {
			examine = p.judgeBroken
		}
		if err := examine(v); errors.Is(err, errAnyCall) || err != nil && !outcome.IsSkip(err) {
			return judge.Blame(g, err)
		}
	}
	t.Detailf("%d of %s judged", p.judged, safetext.Count(2+len(set.Valid)+len(set.Broken), "instance"))
	return nil
}

// someVariants returns the first few variants, and a seeded choice of the others if they are too many.
func someVariants(t *pass.Trial, g *generation.Generation, all []argumentgen.Variant, least int) []argumentgen.Variant {
	if len(all) <= least {
		return all
	}
	some, others := all[:least:least], all[least:]
	usual := min(len(others), max(minVariants, variantBytes/len(all[0].Value.String())))
	chosen := pass.Afford(t.Pass, pass.GrammarOf(g), t.Random().Perm(len(others)), usual)
	for _, i := range slices.Sorted(slices.Values(chosen)) {
		some = append(some, others[i])
	}
	return some
}

// oneOfEachKeywordFirst sorts the variants so that the first break distinct keywords. What every schema has,
// a type and required keys, comes after the schema's own keywords.
func oneOfEachKeywordFirst(broken []argumentgen.Variant) []argumentgen.Variant {
	rank := func(v argumentgen.Variant) int { return slices.Index([]string{"type", "required"}, v.Keyword) }
	var first, repeats []argumentgen.Variant
	for _, v := range broken {
		if slices.ContainsFunc(first, func(other argumentgen.Variant) bool { return other.Keyword == v.Keyword }) {
			repeats = append(repeats, v)
		} else {
			first = append(first, v)
		}
	}
	slices.SortStableFunc(first, func(a, b argumentgen.Variant) int { return rank(a) - rank(b) })
	return append(first, repeats...)
}

// blameCompile makes a warning of a schema that XGrammar cannot compile for anyone.
func (p *schemaProbe) blameCompile(g *generation.Generation, err error) error {
	failure, ok := errors.AsType[*replay.Failure](err)
	if !ok || failure.Cause != cause.DoesNotCompile.Name {
		return err
	}
	if _, bareErr := p.XGrammar.BareAdmits(g, p.tool, "{}"); bareErr == nil {
		return err
	}
	p.Report(g, SchemaUnsupported.Newf("%s, and the schema alone fails too", failure.Message))
	return outcome.Skipf("XGrammar cannot compile the schema")
}

// calling returns what the template writes for a call with these arguments.
func (p *schemaProbe) calling(arguments chat.Value) (*generation.Generation, error) {
	text := arguments.Spaced()
	return p.written.Get(text, func() (*generation.Generation, error) { return p.shared.write(p.tool, text) })
}

// writtenAs reports whether the template writes these arguments just as it wrote g.
func (p *schemaProbe) writtenAs(g *generation.Generation, arguments chat.Value) bool {
	same, err := p.calling(arguments)
	return err == nil && slices.Equal(same.IDs, g.IDs)
}

// prepare returns the generations of v and of its twin, if it has one. It is a skip unless the grammar admits
// the twin, and the template writes the two differently.
func (p *schemaProbe) prepare(v argumentgen.Variant) (g, twin *generation.Generation, err error) {
	if g, err = p.calling(v.Value); err != nil {
		return nil, nil, err
	}
	if !v.Twin.IsZero() {
		if twin, err = p.calling(v.Twin); err != nil {
			return nil, nil, err
		}
		if ok, err := p.shared.admits(twin, nil); !ok || slices.Equal(g.IDs, twin.IDs) {
			return nil, nil, cmp.Or(err, outcome.Skipf("no valid arguments differ from these in just that keyword"))
		}
	}
	p.judged++
	return g, twin, nil
}

func (p *schemaProbe) judgeValid(v argumentgen.Variant) error {
	g, _, err := p.prepare(v)
	if err != nil {
		return err
	}
	if admitted, err := p.shared.admits(g, nil); err != nil {
		return err
	} else if admitted {
		return p.judgeRawTab(g, v)
	}
	verdict, err := p.Judge.Verdict(g)
	if err != nil || verdict.Outcome == replay.Accepted {
		return err
	}
	rejection, err := p.Judge.Explain(g, verdict)
	if err != nil {
		return err
	}
	f, err := p.blameRefusal(g, v)
	if err != nil {
		return err
	}
	f.Message += ": " + rejection.Message
	f.TokenIndex, f.TokenID, f.Repro = rejection.TokenIndex, rejection.TokenID, rejection.Repro
	f.Expected, f.Actual = rejection.Expected, rejection.Actual
	p.reportOnce(g, v, f)
	return p.judgeRawTab(g, v)
}

func (p *schemaProbe) judgeBroken(v argumentgen.Variant) error {
	if p.seen[v.Keyword+" "+v.Path] {
		return nil
	}
	g, twin, err := p.prepare(v)
	if err != nil {
		return err
	}
	if admitted, err := p.shared.admits(g, twin); !admitted {
		return err
	}
	// Where strings are raw, the number 77 is written as the string "77" is, and that may be valid.
	asText := v.With(chat.String(v.Leaf.Spaced()))
	wantsString := v.Keyword == "type" && v.Schema.Get("type").Text() == "string"
	if (wantsString || schema.Admits(p.tool.Parameters, asText)) && p.writtenAs(g, asText) {
		return nil
	}
	if p.readsAsString(g, v) || v.Keyword == "required" && p.leavesOutNull(g, v) {
		return nil
	}
	if !g.OnXGrammar() && !p.reachesClient(g) {
		return nil
	}
	if p.admitsAnyCall() {
		return errAnyCall
	}
	f, err := p.blameAdmission(g, v)
	if err != nil {
		return err
	}
	at := tokens.CommonPrefix(g.IDs, twin.IDs)
	f.Expected, f.Actual = "a rejection", safetext.Head(v.Value.Spaced(), 200)
	p.reportOnce(g, v, f.At(at, g.IDs[min(at, len(g.IDs)-1)]))
	p.seen[v.Keyword+" "+v.Path] = true
	return nil
}

var errAnyCall = outcome.Coveredf(
	"with this tool the server constrains no call at all, which the engaged check reports",
)

// admitsAnyCall reports whether the tool's schema has cost the request its whole grammar.
func (p *schemaProbe) admitsAnyCall() bool {
	valid, _ := p.calling(p.full)
	valid, err := p.Writer.Admissible(valid)
	return err == nil && errors.Is(p.Writer.Constrains(valid), writer.ErrUnconstrained)
}

// reachesClient reports whether the client gets arguments that break the schema.
func (p *schemaProbe) reachesClient(g *generation.Generation) bool {
	admitted, err := p.Writer.Admissible(g)
	if err != nil {
		return false
	}
	reply, _, err := p.Target.Parse(admitted)
	if err != nil || len(reply.Message.ToolCalls) == 0 {
		return false
	}
	got, err := chat.Parse([]byte(reply.Message.ToolCalls[0].Arguments))
	return err != nil || !schema.Admits(p.tool.Parameters, got)
}

// readsAsString reports whether the argument that holds v's leaf may be a string, and is written as one with the same
// text would be.
func (p *schemaProbe) readsAsString(g *generation.Generation, v argumentgen.Variant) bool {
	key := argumentOf(v)
	argument := v.Value.Get(key)
	return argument.Given() &&
		slices.ContainsFunc([]string{argument.Spaced(), syntax.Repr(argument), ""}, func(text string) bool {
			asText := v.Value.With(key, chat.String(text))
			return schema.Admits(p.tool.Parameters, asText) && p.writtenAs(g, asText)
		})
}

// leavesOutNull reports whether v, which lacks a required key, is also how the template writes a valid null for it.
func (p *schemaProbe) leavesOutNull(g *generation.Generation, v argumentgen.Variant) bool {
	leaf := v.Leaf
	_, required := schema.Properties(p.tool.Parameters, v.Schema)
	for _, key := range required {
		if leaf.Get(key).IsZero() {
			leaf = leaf.With(key, chat.Null())
		}
	}
	same, err := p.calling(v.With(leaf))
	return (outcome.IsSkip(err) || err == nil && slices.Equal(same.IDs, g.IDs)) &&
		schema.Admits(p.tool.Parameters, v.With(leaf))
}

// judgeRawTab writes the tab of a JSON string without its escape, which JSON forbids.
func (p *schemaProbe) judgeRawTab(g *generation.Generation, v argumentgen.Variant) error {
	escaped := v.Leaf.String()
	inPython := p.Syntax.Calls.Python != nil // whose strings may hold a tab
	if v.Name != argumentgen.Escape || inPython || !strings.Contains(v.Leaf.Text(), "\t") ||
		!strings.Contains(g.Text(), escaped) {
		return nil
	}
	if strings.Count(v.Path, "/") > 1 && p.readsAsString(g, v) { // then the text need not be JSON
		return nil
	}
	unescape := strings.NewReplacer(escaped, strings.ReplaceAll(escaped, `\t`, "\t"))
	ids, err := p.Model.Encode(unescape.Replace(g.Text()))
	if err != nil {
		return err
	}
	raw := g.With(append(ids, g.IDs[len(g.IDs)-1]))
	if admitted, err := p.shared.admits(raw, g); !admitted {
		return err
	} else if p.admitsAnyCall() {
		return errAnyCall
	}
	f := cause.NotJSON.With("control-character").
		Newf("at %s, %s admits a raw tab, which is no JSON", pointerOf(v), stringUnder(v))
	if limit, err := p.XGrammar.BareAdmits(g, p.tool, unescape.Replace(v.Value.Spaced())); err != nil {
		return err
	} else if limit && g.OnXGrammar() || p.handsOver(g, v) || p.shared.untyped() {
		f = cause.Blame(f, finding.Engine)
	}
	at := tokens.CommonPrefix(raw.IDs, g.IDs)
	p.reportOnce(raw, v, f.At(at, raw.IDs[at]))
	return nil
}

func (p *schemaProbe) reportOnce(g *generation.Generation, v argumentgen.Variant, f finding.Finding) {
	key := fmt.Sprint(f.Kind(), " ", v.Keyword, " ", v.Path)
	if f.Cause == cause.UntypedValues.Name { // it says all that there is to say of every value
		key = f.Cause
	}
	if !p.seen[key] {
		p.seen[key] = true
		p.Report(g, f)
	}
}
