// Package toolschema checks which keywords of a tool's JSON Schema the grammar enforces.
package toolschema

import (
	"cmp"
	"sync"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/check/internal/usertools"
	"github.com/tokenzero/tokenzero/replay"
)

// schemaProbes is what the cases of the schema check share.
type schemaProbes struct {
	*session.Session
	mode    func() (chat.Mode, error) // the tool choice under which the grammar constrains the template's calls
	untyped func() bool               // the grammar takes any text for an integer
}

// Plan lists the cases of the schema check.
func Plan(s *session.Session) ([]session.Job, error) {
	probes := &schemaProbes{Session: s}
	probes.mode, probes.untyped = sync.OnceValues(probes.findMode), sync.OnceValue(probes.findUntyped)
	var jobs []session.Job
	for _, k := range keywordSchemas {
		jobs = append(jobs, session.Job{Name: "keyword/" + k.name, Run: func(t *session.Trial) error { return probes.run(t, s.Corpus.Tool("tide", k.schema), usertools.Whole) }})
	}
	jobs = append(jobs, probes.userJobs()...)
	jobs = append(jobs, probes.whitespaceJobs()...)
	if s.Effort > 1 {
		jobs = append(jobs, probes.speedJobs()...)
	}
	return jobs, nil
}

// findMode returns a tool choice whose grammar takes a good call and refuses one of an unknown tool.
func (s *schemaProbes) findMode() (chat.Mode, error) {
	var reason error
	for _, mode := range []chat.Mode{chat.Required, chat.Named, chat.Auto} {
		request := corpus.Forcing(s.Corpus.Ask(s.Corpus.Tide()), mode, "tide")
		good, err := admitsCall(s.Session, request, corpus.TideCall(corpus.Value))
		if good {
			var bad bool
			if bad, err = admitsCall(s.Session, request, chat.ToolCall{Name: "zzz", Arguments: corpus.TideCall(corpus.Value).Arguments}); !bad && err == nil {
				return mode, nil
			}
		}
		reason = cmp.Or(reason, err)
	}
	return "", cmp.Or(reason, outcome.Skipf("under no tool choice does the grammar both take and constrain the template's call"))
}

func (s *schemaProbes) findUntyped() bool {
	request, err := s.requestFor(s.Corpus.Tool("tide", corpus.ObjectOf(`{"type":"integer"}`)))
	if err != nil {
		return false
	}
	admitted, _ := admitsCall(s.Session, request, corpus.TideCall("seven")) // the case keyword/integer meets the same error
	return admitted
}

func admitsCall(s *session.Session, request chat.Request, call chat.ToolCall) (bool, error) {
	g, err := s.Witness.GenerateFrom(request, corpus.Calling(call))
	if err != nil {
		return false, err
	}
	verdict, err := s.Grammars.Walk(g)
	return verdict.Outcome == replay.Accepted, err
}

// requestFor returns the request that asks for a call of tool, with its schema enforced.
func (s *schemaProbes) requestFor(tool chat.Tool) (chat.Request, error) {
	mode, err := s.mode()
	tool.Strict = s.Corpus.Strict
	return corpus.Forcing(s.Corpus.Ask(tool), mode, tool.Name), err
}
