package schema

import (
	"cmp"
	"slices"
	"sync"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/corpus/usertools"
)

// schemaProbes is what the cases of the check share.
type schemaProbes struct {
	*pass.Pass
	// plain is a call under a tool choice whose grammar constrains it, as the grammar lets it out.
	plain   func() (*generation.Generation, error)
	untyped func() bool // the grammar takes any text for an integer
}

func plan(p *pass.Pass) ([]pass.Job, error) {
	probes := &schemaProbes{Pass: p}
	probes.plain, probes.untyped = sync.OnceValues(probes.findPlain), sync.OnceValue(probes.findUntyped)
	var jobs []pass.Job
	for _, k := range keywordSchemas {
		job := pass.Job{Name: "keyword/" + k.name, Tier: corpus.Default, Kind: k.kind}
		if slices.Contains(coreKeywords, k.name) {
			job.Tier = corpus.Core
		}
		job.Run = func(t *pass.Trial) error { return probes.run(t, corpus.Tool("tide", k.schema), usertools.Whole) }
		jobs = append(jobs, job)
	}
	jobs = append(jobs, probes.userJobs()...)
	if p.Masks != nil {
		jobs = slices.Concat(jobs, probes.whitespaceJobs(), probes.speedJobs())
	}
	return jobs, nil
}

func (s *schemaProbes) findPlain() (*generation.Generation, error) {
	var reason error
	for _, mode := range []chat.Mode{chat.Required, chat.Named, chat.Auto} {
		g, err := s.Writer.Constraining(corpus.Forcing(s.Corpus.Ask(s.Strict(corpus.Tide())), mode, "tide"))
		if err == nil {
			return g, nil
		}
		reason = cmp.Or(reason, err)
	}
	return nil, reason
}

func (s *schemaProbes) findUntyped() bool {
	g, err := s.write(corpus.Tool("tide", port(`{"type":"integer"}`)), corpus.TideCall("seven").Arguments)
	if err != nil {
		return false // the case keyword/integer meets the same error
	}
	admitted, _ := s.admits(g, nil)
	return admitted
}

// write returns a call of tool, under a request that enforces its schema.
func (s *schemaProbes) write(tool chat.Tool, arguments string) (*generation.Generation, error) {
	plain, err := s.plain()
	if err != nil {
		return nil, err
	}
	request := corpus.Forcing(s.Corpus.Ask(s.Strict(tool)), plain.Request.Mode(), tool.Name)
	return s.Writer.WriteCall(request, tool.Name, arguments)
}

// admits reports whether the model can write g, if need be in the markup that the grammar wants for any call.
func (s *schemaProbes) admits(g, like *generation.Generation) (bool, error) {
	if plain, _ := s.plain(); !plain.TemplateIDs {
		steered, _, err := s.Writer.Steer(g)
		return steered != nil, err
	}
	return s.Judge.Admits(g, like)
}
