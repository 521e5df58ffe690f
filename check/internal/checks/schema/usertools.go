package schema

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/corpus/usertools"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/replay"
)

// userJobs probes each shape of the user's tools, and says of each keyword that is left out why.
func (s *schemaProbes) userJobs() (jobs []pass.Job) {
	for _, part := range s.Corpus.User.Parts {
		job := pass.Job{
			Name: "tool/" + part.Name, Tier: corpus.Default, Kind: "tool " + part.Tool.Name, Tools: part.Tools,
		}
		job.Run = func(t *pass.Trial) error {
			if len(part.Alike) > 0 {
				t.Detailf("it stands for %s too", safetext.Head(strings.Join(part.Alike, ", "), 400))
			}
			return s.run(t, part.Tool, part.Scope)
		}
		jobs = append(jobs, job)
	}
	for _, k := range s.Corpus.User.LeftOut {
		name := fmt.Sprintf("tool/%s%s/%s", k.Tool.Name, k.Pointer, k.Keyword)
		run := func(t *pass.Trial) error { return s.leaveOut(t, k) }
		jobs = append(jobs, pass.Job{Name: name, Tier: corpus.Default, Tools: []string{k.Tool.Name}, Run: run})
	}
	return jobs
}

// leaveOut skips a keyword. If the front end's grammar for the tool as it was written does not compile, it says that
// too.
func (s *schemaProbes) leaveOut(t *pass.Trial, k usertools.LeftOut) error {
	where := fmt.Sprintf("%s at %s", k.Keyword, cmp.Or(k.Pointer, "the top level"))
	g, err := s.write(k.Tool, "{}")
	if err == nil {
		_, err = s.XGrammar.Of(g)
	}
	if failure, ok := errors.AsType[*replay.Failure](err); ok && cause.DoesNotCompile.Is(failure.Finding()) {
		t.Report(g, SchemaUnsupported.Newf("XGrammar cannot compile %s, so a request that enforces this tool fails: %s",
			where, failure.Message))
	} else if err != nil && !outcome.IsSkip(err) {
		return err
	}
	return outcome.Skipf("%s is not judged, and the other cases go without it: %s", where, k.Reason)
}
