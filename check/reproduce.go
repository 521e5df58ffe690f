package check

import (
	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
)

// promptTail is how many IDs of the prompt a reproduction keeps: enough for any reasoning marker.
const promptTail = 32

// commander is a front end that can spell its calls as shell lines, as a server does with curl.
type commander interface {
	RenderCommand(chat.Request) string
	// DerenderCommand is for a whole parse if chunkLengths is nil.
	DerenderCommand(output frontend.Output, chunkLengths []int) string
}

// reproduce returns given, which may be nil, with its empty parts filled in from g.
func (s *session) reproduce(variant string, g *generation, given *finding.Repro) *finding.Repro {
	var r finding.Repro
	if given != nil {
		r = *given
	}
	if r.Request.IsZero() {
		r.Request = g.request.Value()
	}
	if r.Outline == "" && g.rendered.Grammar != nil {
		r.Outline = g.rendered.Grammar.Format.Outline()
	}
	if r.Tokens == nil {
		for _, id := range g.ids {
			r.Tokens = append(r.Tokens, finding.Token{ID: id, Text: s.vocab.Text(id)})
		}
	}
	if r.CaseFile == nil && len(g.ids) > 0 {
		r.CaseFile = s.emptyFile(g).Single(s.vocab, s.caseOf(variant, g)).Encode()
	}
	if c, ok := s.frontEnd.(commander); ok && r.Command == "" {
		if g.step == renderStep {
			r.Command = c.RenderCommand(g.request)
		} else {
			r.Command = c.DerenderCommand(g.output(), g.chunkLengths)
		}
	}
	return &r
}

// emptyFile returns a case file without cases, for the model and g's stop set.
func (s *session) emptyFile(g *generation) cases.File {
	file := cases.File{
		ModelID: s.model.Name(), StopIDs: g.rendered.StopIDs, Fidelity: s.model.Fidelity(), Fingerprint: s.model.Fingerprint(),
	}
	if s.family != nil {
		file.Family = s.family.Name
	}
	return file
}

// caseOf returns g as a case, with the coverage that says how the engine applies its grammar.
func (s *session) caseOf(variant string, g *generation) cases.Case {
	c := cases.Case{
		Variant: variant, IDs: g.ids, Request: &g.request, Message: g.message,
		PromptTail: g.promptIDs[max(0, len(g.promptIDs)-promptTail):],
	}
	if g.rendered.Grammar != nil {
		c.Grammar = &grammar.Grammar{Format: g.rendered.Grammar.Format, Coverage: grammar.FromTokenZero}
		if waits(g) {
			c.Grammar.Coverage = grammar.FinalOutputOnly
		}
	}
	if g.templateIDs {
		c.Origin = cases.Rendered
	}
	return c
}
