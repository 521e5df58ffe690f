package toolschema

import (
	"slices"
	"strings"
	"sync"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/keywords"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/format/schema/argumentgen"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// hiddenKeywords are the schemas that a hidden grammar gets at the least effort: what every format can enforce, and a bound of each kind.
var hiddenKeywords = []string{"integer", "enum", "required", "integer-range", "maxLength"}

// PlanHidden lists the cases of the schema check for a grammar that the server does not show.
// Arguments that break a strict tool's schema must not reach the client.
func PlanHidden(s *session.Session) ([]session.Job, error) {
	mode := sync.OnceValues(func() (chat.Mode, error) { return hiddenMode(s) })
	var jobs []session.Job
	add := func(job session.Job, tool chat.Tool) {
		job.Run = func(t *session.Trial) error {
			mode, err := mode()
			if err != nil {
				return err
			}
			tool.Strict = s.Corpus.Strict
			return probeHidden(t, corpus.Forcing(s.Corpus.Ask(tool), mode, tool.Name))
		}
		jobs = append(jobs, job)
	}
	for _, k := range keywordSchemas {
		if !s.Slow() || slices.Contains(hiddenKeywords, k.name) {
			add(session.Job{Name: "keyword/" + k.name}, s.Corpus.Tool("tide", k.schema))
		}
	}
	for _, tool := range s.Corpus.User.Tools {
		if tool.NewShape || !s.Slow() {
			add(session.Job{Name: "tool/" + tool.Name, Tools: []string{tool.Name}}, tool.Tool)
		}
	}
	return jobs, nil
}

// hiddenMode returns a tool choice under which the template's call comes out, and one of an unknown tool does not.
func hiddenMode(s *session.Session) (chat.Mode, error) {
	for _, mode := range []chat.Mode{chat.Auto, chat.Required} {
		request := corpus.Forcing(s.Corpus.Ask(s.Corpus.Tide()), mode, "tide")
		if mode == chat.Auto {
			request = s.Corpus.Ask(s.Corpus.Tide())
		}
		call := corpus.TideCall(corpus.Value)
		good, err := writable(s, request, call)
		if err != nil {
			continue
		}
		call.Name = "zzz"
		if bad, err := s.Witness.GenerateFrom(request, corpus.Calling(call)); err == nil {
			if out, err := s.Witness.LetsOut(bad, good); err == nil && out == nil {
				return mode, nil
			}
		}
	}
	return "", outcome.Skipf("under no tool choice does the grammar both take and constrain the template's call")
}

// writable returns a call as the model writes it under the grammar. It is a skip if the grammar forbids it.
func writable(s *session.Session, request chat.Request, call chat.ToolCall) (*generation.Generation, error) {
	g, err := s.Witness.GenerateFrom(request, corpus.Calling(call))
	if err != nil {
		return nil, err
	}
	return s.Witness.Admissible(g)
}

// probeHidden tries one broken instance for each keyword of the request's tool, up to a number that grows with the effort.
func probeHidden(t *session.Trial, request chat.Request) error {
	tool := request.Tools[0]
	set, err := argumentgen.Generate(tool.Parameters, t.Seed)
	if err != nil {
		return outcome.Skipf("%v", err)
	}
	var tried []string
	reason := outcome.Skipf("found no arguments that break the schema")
	for attempt, v := range ownKeywordsFirst(set.Broken) {
		if slices.Contains(tried, v.Keyword) || v.Twin.IsZero() || len(tried) >= 2*t.Effort || attempt >= 8*t.Effort {
			continue
		}
		if err := tryBroken(t, request, v); err == nil {
			tried = append(tried, v.Keyword)
		} else if reason = err; !outcome.IsSkip(err) {
			return err
		}
	}
	if len(tried) == 0 {
		return reason
	}
	t.Detailf("tried %s", strings.Join(tried, ", "))
	return nil
}

// ownKeywordsFirst puts last what every schema has: a type, and required keys.
func ownKeywordsFirst(broken []argumentgen.Variant) []argumentgen.Variant {
	rank := func(v argumentgen.Variant) int { return slices.Index([]string{"type", "required"}, v.Keyword) }
	return slices.SortedStableFunc(slices.Values(broken), func(a, b argumentgen.Variant) int { return rank(a) - rank(b) })
}

func tryBroken(t *session.Trial, request chat.Request, v argumentgen.Variant) error {
	tool := request.Tools[0]
	twin, err := writable(t.Session, request, chat.ToolCall{Name: tool.Name, Arguments: v.Twin.Spaced()})
	if err != nil {
		return err
	}
	g, err := t.Witness.GenerateFrom(request, corpus.Calling(chat.ToolCall{Name: tool.Name, Arguments: v.Value.Spaced()}))
	if err != nil {
		return err
	}
	if g, err = t.Witness.LetsOut(g, twin); g == nil {
		return err
	}
	// Where values are written raw, the number 77 may arrive as the string "77", which may be valid.
	reply, g, err := t.Target.Parse(g)
	if err != nil || len(reply.Message.ToolCalls) == 0 {
		return outcome.Skipf("the grammar lets broken arguments out, and the client gets no call to judge")
	}
	got, err := chat.Parse([]byte(reply.Message.ToolCalls[0].Arguments))
	if err == nil && schema.Admits(tool.Parameters, got) {
		return nil
	}
	kind := cause.KeywordDropped.Blaming(finding.Engine)
	if keywords.IsBasic(tool, v.Keyword, v.Path) && t.Corpus.Strict != nil && (t.Family == nil || !t.Family.Limits.UntypedValues) {
		kind = cause.KeywordDropped
	}
	f := kind.Newf("%s at %s is not enforced: the client gets %s", v.Keyword, pointerOf(v), safetext.Head(reply.Message.ToolCalls[0].Arguments, 80))
	f.Expected, f.Actual = "a rejection", safetext.Head(v.Value.Spaced(), 200)
	t.Report(g, f)
	return nil
}
