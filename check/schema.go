package check

import (
	"cmp"
	"sync"

	"github.com/tokenzero/tokenzero/chat"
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
