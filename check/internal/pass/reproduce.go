package pass

import (
	"cmp"
	"slices"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// reproduce returns given, which may be nil, with its empty parts filled in from g.
func (p *Pass) reproduce(
	variant string, g *generation.Generation, given *finding.Repro, evidence chat.Value,
) *finding.Repro {
	var r finding.Repro
	if given != nil {
		r = *given
	}
	if r.Request.IsZero() {
		r.Request = g.Request.Value()
	}
	if r.Outline == "" && g.Rendered.Grammar != nil {
		r.Outline = g.Rendered.Grammar.Format.Outline()
	}
	if r.Tokens == nil {
		r.Tokens = tokens.Listed(p.Vocab, g.IDs)
	}
	if r.CaseFile == nil && len(g.IDs) > 0 {
		c := p.CaseOf(variant, g)
		c.Extra = evidence
		r.CaseFile = p.EmptyFile(g).Single(p.Vocab, c).Encode()
	}
	r.Command = cmp.Or(r.Command, p.Target.Command(g))
	return &r
}

// wronglyAdmitted are the causes whose generation is itself what the grammar should have refused.
var wronglyAdmitted = []*cause.Cause{
	cause.NoCall, cause.WrongTool, cause.TooManyCalls, cause.CallUnconstrained,
	cause.KeywordDropped, cause.UntypedValues, cause.NotJSON, cause.StopTooEarly,
}

// evidence returns the members that a case needs for its replay to fail where the grammar accepts its tokens.
func (p *Pass) evidence(g *generation.Generation, f finding.Finding) chat.Value {
	switch c := cause.Of(f.Cause); {
	case g == nil || f.Severity != finding.Error:
		return chat.Value{}
	case g.OnXGrammar() && g.Step == generation.RenderStep && slices.Contains(wronglyAdmitted, c):
		return chat.Object().With("forbidden", chat.String(c.Name))
	}
	return chat.Object().With("delivered", p.delivered(g))
}

// delivered asks the front end again for its message, if g is about a parse.
func (p *Pass) delivered(g *generation.Generation) chat.Value {
	if g.Message == nil || g.Step == generation.RenderStep {
		return chat.Value{}
	}
	var reply frontend.Reply
	var err error
	if g.Step == generation.DerenderStep {
		reply, err = p.Target.Derender(g)
	} else {
		var stream frontend.Stream
		stream, err = p.Target.Stream(g, g.ChunkLengths)
		reply = stream.Reply()
	}
	if err != nil {
		return chat.Value{}
	}
	reply.Message.Role, reply.Message.ToolCalls = "assistant", slices.Clone(reply.Message.ToolCalls)
	for i := range reply.Message.ToolCalls {
		reply.Message.ToolCalls[i].ID = "" // servers draw them at random, and equal runs must give equal reports
	}
	return reply.Message.Value()
}

// EmptyFile returns a case file without cases, for the model and g's stop set.
func (p *Pass) EmptyFile(g *generation.Generation) cases.File {
	file := *cases.New(p.Model)
	file.StopIDs = g.Rendered.StopIDs
	return file
}

// CaseOf returns g as a case, with the coverage that says how the engine applies its grammar.
func (p *Pass) CaseOf(variant string, g *generation.Generation) cases.Case {
	c := g.Case(variant)
	if g.Rendered.Grammar != nil {
		c.Grammar = &grammar.Grammar{Format: g.Rendered.Grammar.Format, Coverage: grammar.FromTokenZero}
		if g.Waits() {
			c.Grammar.Coverage = grammar.FinalOutputOnly
		}
	}
	return c
}
