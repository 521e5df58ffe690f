package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/grammarwalk"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/safetext"
	"github.com/tokenzero/tokenzero/internal/schema"
	"github.com/tokenzero/tokenzero/internal/schema/argumentgen"
	"github.com/tokenzero/tokenzero/internal/tokens"
	"github.com/tokenzero/tokenzero/replay"
)

// For each unit of effort, a tool gets valid and broken variants of variantBytes each, and at least minVariants.
const (
	variantBytes = 64 << 10
	minVariants  = 8
)

// schemaProbe puts instances of one tool's schema to its grammar.
type schemaProbe struct {
	*trial
	shared  *schemaProbes
	tool    chat.Tool
	request chat.Request
	matcher *grammarwalk.Cursor
	written map[string]*generation // by their arguments
	seen    map[string]bool        // findings, by cause, keyword and path
	judged  int
}

func (s *schemaProbes) run(t *trial, tool chat.Tool) error {
	set, err := argumentgen.Generate(tool.Parameters, t.seed)
	if err != nil {
		return skipf("%v", err)
	} else if set.Full.Kind() != chat.KindObject {
		return errNoObject
	}
	p := &schemaProbe{trial: t, shared: s, tool: tool, written: map[string]*generation{}, seen: map[string]bool{}}
	if p.request, err = s.requestFor(tool); err != nil {
		return err
	}
	g, err := p.calling(set.Full)
	if err != nil {
		return err
	}
	if p.matcher, err = s.cursor(g); err != nil {
		return p.blameCompile(g, err)
	}
	defer p.matcher.Close()

	valid := append([]argumentgen.Variant{
		{Name: "only what is required", Value: set.Minimal},
		{Name: "every key, in the schema's order", Value: set.Full},
	}, t.someVariants(set.Valid)...)
	for i, v := range slices.Concat(valid, t.someVariants(set.Broken)) {
		judge := p.judgeValid
		if i >= len(valid) {
			judge = p.judgeBroken
		}
		if err := judge(v); err != nil && !isSkip(err) {
			return blameGrammar(g, err)
		}
	}
	t.detailf("%d of %s judged", p.judged, count(2+len(set.Valid)+len(set.Broken), "instance"))
	return nil
}

// someVariants returns a seeded choice of the variants, in order, if they are too many. Each is a whole call to render.
func (t *trial) someVariants(all []argumentgen.Variant) []argumentgen.Variant {
	if len(all) == 0 {
		return nil
	}
	most := t.effort * max(minVariants, variantBytes/len(all[0].Value.String()))
	var some []argumentgen.Variant
	for _, i := range slices.Sorted(slices.Values(t.random().Perm(len(all))[:min(most, len(all))])) {
		some = append(some, all[i])
	}
	return some
}

// blameCompile makes a warning of a schema that XGrammar cannot compile for anyone.
func (p *schemaProbe) blameCompile(g *generation, err error) error {
	failure, ok := errors.AsType[*replay.Failure](err)
	if !ok || failure.Cause != "does-not-compile" {
		return err
	}
	if _, bareErr := p.bareAdmits(g, p.tool, "{}"); bareErr == nil {
		return err
	}
	p.report(g, warningf("schema-unsupported", "%s, and the schema alone fails too", failure.Message))
	return skipf("XGrammar cannot compile the schema")
}

// calling returns what the template writes for a call with these arguments.
func (p *schemaProbe) calling(arguments chat.Value) (*generation, error) {
	text := arguments.Spaced()
	if g, ok := p.written[text]; ok {
		return g, nil
	}
	g, err := p.generateFrom(p.request, calling(chat.ToolCall{Name: p.tool.Name, Arguments: text}))
	if err == nil {
		p.written[text] = g
	}
	return g, err
}

// try returns v's generation and whether the grammar admits it. It is a skip
// unless the grammar admits the twin, and the template writes the two differently.
func (p *schemaProbe) try(v argumentgen.Variant) (g *generation, admitted bool, err error) {
	if g, err = p.calling(v.Value); err != nil {
		return nil, false, err
	}
	if !v.Twin.IsZero() {
		twin, err := p.calling(v.Twin)
		if err != nil {
			return nil, false, err
		}
		if ok, err := p.matcher.Admits(twin.ids); !ok || slices.Equal(g.ids, twin.ids) {
			return nil, false, cmp.Or(err, skipf("the instance has no twin"))
		}
	}
	p.judged++
	admitted, err = p.matcher.Admits(g.ids)
	return g, admitted, err
}

func (p *schemaProbe) judgeValid(v argumentgen.Variant) error {
	g, admitted, err := p.try(v)
	if err != nil {
		return err
	}
	if admitted {
		return p.judgeRawTab(g, v)
	}
	verdict, err := p.walk(g)
	if err != nil || verdict.Outcome == replay.Accepted {
		return err
	}
	rejection, err := p.explain(g, verdict)
	if err != nil {
		return err
	}
	f, err := p.blameRefusal(g, v)
	if err != nil {
		return err
	}
	rejection.Severity, rejection.Cause, rejection.Message = f.Severity, f.Cause, f.Message+": "+rejection.Message
	p.reportOnce(g, v, rejection)
	return p.judgeRawTab(g, v)
}

func (p *schemaProbe) judgeBroken(v argumentgen.Variant) error {
	g, admitted, err := p.try(v)
	if !admitted {
		return err
	}
	// Where strings are raw, the number 77 is written as the string "77" is, and that may be valid.
	if asText := v.With(chat.String(v.Leaf.Spaced())); v.Keyword == "type" && v.Schema.Get("type").Text() == "string" || schema.Admits(p.tool.Parameters, asText) {
		if same, err := p.calling(asText); err == nil && slices.Equal(same.ids, g.ids) {
			return nil
		}
	}
	f, err := p.blameAdmission(g, v)
	if err != nil {
		return err
	}
	twin, _ := p.calling(v.Twin)
	at := tokens.CommonPrefix(g.ids, twin.ids)
	f.Expected, f.Actual = "a rejection", safetext.Head(v.Value.Spaced(), 200)
	p.reportOnce(g, v, f.At(at, g.ids[min(at, len(g.ids)-1)]))
	return nil
}

// judgeRawTab writes the tab of a JSON string without its escape, which JSON forbids.
func (p *schemaProbe) judgeRawTab(g *generation, v argumentgen.Variant) error {
	escaped := v.Leaf.String()
	if v.Name != argumentgen.Escape || !strings.Contains(v.Leaf.Text(), "\t") || !strings.Contains(p.text(g), escaped) {
		return nil
	}
	unescape := strings.NewReplacer(escaped, strings.ReplaceAll(escaped, `\t`, "\t"))
	ids, err := p.model.Encode(unescape.Replace(p.text(g)))
	if err != nil {
		return err
	}
	raw := g.with(append(ids, g.ids[len(g.ids)-1]))
	if admitted, err := p.matcher.Admits(raw.ids); !admitted {
		return err
	}
	f := errorf("control-character-admitted", "at %s, %s admits a raw tab, which is no JSON", pointerOf(v), stringUnder(v))
	if limit, err := p.bareAdmits(g, p.tool, unescape.Replace(v.Value.Spaced())); err != nil {
		return err
	} else if limit || p.handsOver(g, v) || p.shared.untyped() {
		f.Severity = finding.Warning
	}
	at := tokens.CommonPrefix(raw.ids, g.ids)
	p.reportOnce(raw, v, f.At(at, raw.ids[at]))
	return nil
}

func (p *schemaProbe) reportOnce(g *generation, v argumentgen.Variant, f finding.Finding) {
	key := fmt.Sprint(f.Cause, " ", v.Keyword, " ", v.Path)
	if f.Cause == valuesUntyped { // it says all that there is to say of every value
		key = f.Cause
	}
	if !p.seen[key] {
		p.seen[key] = true
		p.report(g, f)
	}
}
