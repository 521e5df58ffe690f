package session

import (
	"cmp"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/tokens"
)

// reproduce returns given, which may be nil, with its empty parts filled in from g.
func (s *Session) reproduce(variant string, g *generation.Generation, given *finding.Repro) *finding.Repro {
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
		r.Tokens = tokens.Listed(s.Vocab, g.IDs)
	}
	if r.CaseFile == nil && len(g.IDs) > 0 {
		r.CaseFile = s.EmptyFile(g).Single(s.Vocab, s.CaseOf(variant, g)).Encode()
	}
	r.Command = cmp.Or(r.Command, s.Target.Command(g))
	return &r
}

// EmptyFile returns a case file without cases, for the model and g's stop set.
func (s *Session) EmptyFile(g *generation.Generation) cases.File {
	file := cases.File{
		ModelID: s.Model.Name(), StopIDs: g.Rendered.StopIDs, Fidelity: s.Model.Fidelity(), Fingerprint: s.Model.Fingerprint(),
	}
	if s.Family != nil {
		file.Family = s.Family.Name
	}
	return file
}

// CaseOf returns g as a case, with the coverage that says how the engine applies its grammar.
func (s *Session) CaseOf(variant string, g *generation.Generation) cases.Case {
	c := cases.Case{
		Variant: variant, IDs: g.IDs, Request: &g.Request, Message: g.Message,
		PromptTail: tokens.PromptTail(g.PromptIDs),
	}
	if g.Rendered.Grammar != nil {
		c.Grammar = &grammar.Grammar{Format: g.Rendered.Grammar.Format, Coverage: grammar.FromTokenZero}
		if g.Waits() {
			c.Grammar.Coverage = grammar.FinalOutputOnly
		}
	}
	if g.TemplateIDs {
		c.Origin = cases.Rendered
	}
	return c
}
