package check

import (
	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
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
		r.CaseFile = s.caseFile(variant, g).Encode()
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

// caseFile returns g as a file that replays without the model.
func (s *session) caseFile(variant string, g *generation) *cases.File {
	file := cases.File{
		ModelID: s.model.Name(), StopIDs: g.rendered.StopIDs, Fidelity: s.model.Fidelity(), Fingerprint: s.model.Fingerprint(),
	}
	if s.family != nil {
		file.Family = s.family.Name
	}
	c := cases.Case{
		Variant: variant, Grammar: g.rendered.Grammar, IDs: g.ids, Request: &g.request, Message: g.message,
		PromptTail: g.promptIDs[max(0, len(g.promptIDs)-promptTail):],
	}
	if g.templateIDs {
		c.Origin = cases.Rendered
	}
	return file.Single(s.vocab, c)
}
