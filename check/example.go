package check

import (
	"errors"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
)

// example is a request and a legitimate answer to it. Each is a simpler
// example with one aspect changed, so a fault that the simpler ones lack is
// known to come from that aspect.
type example struct {
	name    string // TOOL-CHOICE/WHAT, such as "required/two-calls"
	request chat.Request
	message chat.Message

	aspect   string // such as "two-calls"; it ends the cause of a finding
	simpler  []*example
	detail   bool        // it varies a value or a text, and not the request or the shape of the turn
	lenient  bool        // parts that the template drops are left out, and no reason to skip
	marker   string      // a marker of the format that a value holds
	inBytes  bool        // characters outside ASCII are written one byte to a token
	recorded *cases.Case // the generation, where it is not the template's
}

// vary returns e under a new name, with one aspect changed.
func (e *example) vary(name, aspect string, change func(*example)) *example {
	varied := *e
	varied.name, varied.aspect, varied.simpler = name, aspect, []*example{e}
	change(&varied)
	return &varied
}

// ancestors returns every example that is simpler than e, the simplest first.
func (e *example) ancestors() []*example {
	var all []*example
	seen := map[*example]bool{}
	var visit func(*example)
	visit = func(e *example) {
		for _, parent := range e.simpler {
			if !seen[parent] {
				seen[parent] = true
				visit(parent)
				all = append(all, parent)
			}
		}
	}
	visit(e)
	return all
}

// group returns the first part of e's name.
func (e *example) group() string {
	group, _, _ := strings.Cut(e.name, "/")
	return group
}

// forced reports whether the request demands a call.
func forced(request chat.Request) bool {
	return request.Mode() == chat.Required || request.Mode() == chat.Named
}

// pick returns the examples with these names.
func (s *session) pick(names ...string) []*example {
	picked := make([]*example, len(names))
	for i, name := range names {
		picked[i] = s.example(name)
	}
	return picked
}

// where returns the examples for which keep holds.
func (s *session) where(keep func(*example) bool) []*example {
	return slices.DeleteFunc(slices.Clone(s.examples), func(e *example) bool { return !keep(e) })
}

// symptom is a finding whose cause does not yet name an aspect, with the generation that shows it.
type symptom struct {
	finding.Finding
	generation *generation
}

func symptoms(g *generation, findings ...finding.Finding) []symptom {
	all := make([]symptom, len(findings))
	for i, f := range findings {
		all[i] = symptom{f, g}
	}
	return all
}

// withAspect ends an error's cause with the aspect that brings it about.
func withAspect(f finding.Finding, aspect string) finding.Finding {
	if f.Severity == finding.Error && aspect != "" {
		f.Cause += "-with-" + aspect
	}
	return f
}

// diagnose returns a job for each example. A symptom is reported only on the
// simplest example that shows it, so one bug is one finding. An error's cause
// names that example's aspect, so two bugs with one symptom stay apart.
func diagnose(examples []*example, judge func(*example) ([]symptom, error)) []job {
	var judged memo[*example, []symptom]
	once := func(e *example) ([]symptom, error) {
		return judged.get(e, func() ([]symptom, error) { return judge(e) })
	}
	simplestWith := func(e *example, cause string) *example {
		for _, a := range e.ancestors() {
			if !slices.Contains(examples, a) {
				continue
			}
			// An ancestor's own job reports its error.
			found, _ := once(a)
			if slices.ContainsFunc(found, func(s symptom) bool { return s.Cause == cause }) {
				return a
			}
		}
		return nil
	}
	simplestStopped := func(e *example, f *fault) *example {
		for _, a := range e.ancestors() {
			if slices.Contains(examples, a) {
				_, err := once(a)
				if earlier, stopped := errors.AsType[*fault](err); stopped && earlier.Cause == f.Cause {
					return a
				}
			}
		}
		return e
	}
	jobs := make([]job, len(examples))
	for i, e := range examples {
		jobs[i] = job{e.name, func(t *trial) error {
			if e.recorded != nil {
				t.notef("recorded generation")
			}
			found, err := once(e)
			if f, stopped := errors.AsType[*fault](err); stopped {
				t.aspect = simplestStopped(e, f).aspect
			}
			for _, s := range found {
				switch simplest := simplestWith(e, s.Cause); {
				case simplest == nil:
					t.report(s.generation, withAspect(s.Finding, e.aspect))
				case s.Severity == finding.Error && err == nil:
					err = skipf("the simpler case %s fails in the same way", simplest.name)
				}
			}
			return err
		}}
	}
	return jobs
}
