package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/instance"
	"github.com/tokenzero/tokenzero/internal/safetext"
	"github.com/tokenzero/tokenzero/internal/sample"
	"github.com/tokenzero/tokenzero/internal/schema"
	"github.com/tokenzero/tokenzero/replay"
)

func init() {
	register(Check{
		Name: "schema",
		Doc:  "The grammar enforces each schema keyword, takes valid arguments, and has no endless whitespace; with more effort, no keyword is slow.",
		plan: planSchema,
	})
}

// schemaProbes is what the cases of the schema check share.
type schemaProbes struct {
	*session
	mode    func() (chat.Mode, error) // the tool choice under which the grammar constrains the template's calls
	untyped func() bool               // the grammar takes any text for an integer
}

func planSchema(s *session) ([]job, error) {
	probes := &schemaProbes{session: s}
	probes.mode, probes.untyped = sync.OnceValues(probes.findMode), sync.OnceValue(probes.findUntyped)
	var jobs []job
	for _, k := range keywordSchemas {
		jobs = append(jobs, job{"keyword/" + k.name, func(t *trial) error { return probes.run(t, s.tool("tide", k.schema)) }})
	}
	for _, tool := range s.options.Tools {
		jobs = append(jobs, job{"tool/" + tool.Name, func(t *trial) error { return probes.run(t, tool) }})
	}
	jobs = append(jobs, probes.whitespaceJobs()...)
	if s.effort > 1 {
		jobs = append(jobs, probes.speedJobs()...)
	}
	return jobs, nil
}

// findMode returns a tool choice whose grammar takes a good call and refuses one of an unknown tool.
func (s *schemaProbes) findMode() (chat.Mode, error) {
	var reason error
	for _, mode := range []chat.Mode{chat.Required, chat.Named, chat.Auto} {
		request := forcing(s.ask(s.tide()), mode, "tide")
		good, err := s.admitsCall(request, tideCall(sampleValue))
		if good {
			var bad bool
			if bad, err = s.admitsCall(request, chat.ToolCall{Name: "zzz", Arguments: tideCall(sampleValue).Arguments}); !bad && err == nil {
				return mode, nil
			}
		}
		reason = cmp.Or(reason, err)
	}
	return "", cmp.Or(reason, skipf("under no tool choice does the grammar both take and constrain the template's call"))
}

func (s *schemaProbes) findUntyped() bool {
	request, err := s.requestFor(s.tool("tide", objectOf(`{"type":"integer"}`)))
	if err != nil {
		return false
	}
	admitted, _ := s.admitsCall(request, tideCall("seven")) // the case keyword/integer meets the same error
	return admitted
}

func (s *session) admitsCall(request chat.Request, call chat.ToolCall) (bool, error) {
	g, err := s.generateFrom(request, calling(call))
	if err != nil {
		return false, err
	}
	verdict, err := s.walk(g)
	return verdict.Outcome == replay.Accepted, err
}

// requestFor returns the request that asks for a call of tool, with its schema enforced.
func (s *schemaProbes) requestFor(tool chat.Tool) (chat.Request, error) {
	mode, err := s.mode()
	tool.Strict = s.strict
	return forcing(s.ask(tool), mode, tool.Name), err
}

// schemaProbe puts instances of one tool's schema to its grammar.
type schemaProbe struct {
	*trial
	shared  *schemaProbes
	tool    chat.Tool
	request chat.Request
	matcher *sample.Cursor
	written map[string]*generation // by their arguments
	seen    map[string]bool        // findings, by cause, keyword and path
	judged  int
}

func (s *schemaProbes) run(t *trial, tool chat.Tool) error {
	set, err := instance.Generate(tool.Parameters, t.seed)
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

	valid := append([]instance.Variant{
		{Name: "only what is required", Value: set.Minimal},
		{Name: "every key, in the schema's order", Value: set.Full},
	}, set.Valid...)
	for i, v := range slices.Concat(valid, set.Broken) {
		judge := p.judgeValid
		if i >= len(valid) {
			judge = p.judgeBroken
		}
		if err := judge(v); err != nil && !isSkip(err) {
			return blameGrammar(g, err)
		}
	}
	t.notef("%d of %s judged", p.judged, count(len(valid)+len(set.Broken), "instance"))
	return nil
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
func (p *schemaProbe) try(v instance.Variant) (g *generation, admitted bool, err error) {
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

func (p *schemaProbe) judgeValid(v instance.Variant) error {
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

func (p *schemaProbe) judgeBroken(v instance.Variant) error {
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
	at := commonPrefix(g.ids, twin.ids)
	f.Expected, f.Actual = "a rejection", safetext.Head(v.Value.Spaced(), 200)
	p.reportOnce(g, v, f.At(at, g.ids[min(at, len(g.ids)-1)]))
	return nil
}

// judgeRawTab writes the tab of a JSON string without its escape, which JSON forbids.
func (p *schemaProbe) judgeRawTab(g *generation, v instance.Variant) error {
	escaped := v.Leaf.String()
	if v.Name != instance.Escape || !strings.Contains(v.Leaf.Text(), "\t") || !strings.Contains(p.text(g), escaped) {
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
	at := commonPrefix(raw.ids, g.ids)
	p.reportOnce(raw, v, f.At(at, raw.ids[at]))
	return nil
}

func (p *schemaProbe) reportOnce(g *generation, v instance.Variant, f finding.Finding) {
	if key := fmt.Sprint(f.Cause, " ", v.Keyword, " ", v.Path); !p.seen[key] {
		p.seen[key] = true
		p.report(g, f)
	}
}
