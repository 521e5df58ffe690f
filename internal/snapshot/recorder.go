package snapshot

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"regexp"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/model"
)

// Recorder notes each call to a front end. It is safe for concurrent use.
type Recorder struct {
	model *model.Model

	mu         sync.Mutex
	renderings map[string]rendering   // by request
	answers    map[string]answered    // by question
	cases      map[string]*cases.Case // by request and output
	listed     []*cases.Case
}

type answered struct {
	Question
	Answer
}

// NewRecorder returns a recorder for a front end that serves m.
func NewRecorder(m *model.Model) *Recorder {
	return &Recorder{
		model: m, renderings: map[string]rendering{}, answers: map[string]answered{}, cases: map[string]*cases.Case{},
	}
}

// Rendered notes what the front end made of a request.
func (r *Recorder) Rendered(request chat.Request, rendered frontend.Rendered, failure Failure) {
	made := rendering{request: request, about: chat.String(string(failure))}
	if failure == "" {
		made.grammar, made.about = rendered.Grammar, describe(r.model, request, rendered)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.renderings[request.Value().String()] = made
}

// Answered notes what the front end made of an output.
func (r *Recorder) Answered(q Question, a Answer) {
	a = a.withoutChance(r.model.Vocab().Decode(q.IDs))
	key := q.key()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answers[key] = answered{q, a}
}

func caseKey(c cases.Case) string { return fmt.Sprint(c.Request.Value().String(), c.IDs) }

// List adds a case of the corpus. Those come first in a snapshot, in the order of these calls.
func (r *Recorder) List(c cases.Case) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if earlier := r.cases[caseKey(c)]; earlier == nil || !slices.Contains(r.listed, earlier) {
		r.cases[caseKey(c)] = &c
		r.listed = append(r.listed, &c)
	}
}

// Met adds an output whose meaning a check knows. Its variant says where, and gets a suffix that is its alone.
func (r *Recorder) Met(c cases.Case) {
	key := caseKey(c)
	c.Variant = withSuffix(c.Variant, key)
	r.mu.Lock()
	defer r.mu.Unlock()
	if earlier := r.cases[key]; earlier == nil || c.Variant < earlier.Variant { // whichever check came first
		r.cases[key] = &c
	}
}

func withSuffix(name, key string) string {
	return fmt.Sprintf("%s-%08x", name, crc32.ChecksumIEEE([]byte(key)))
}

var hasSuffix = regexp.MustCompile(`-[0-9a-f]{8}$`).MatchString

// Snapshot returns all that was noted. The results are those of the checks that made the calls.
// The cases name the level that the front end runs at, so that negative controls ask no more of their grammars.
func (r *Recorder) Snapshot(results []finding.Result, level family.StrictLevel) *Snapshot {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &Snapshot{head: *cases.New(r.model)}
	byRequest := map[string][]*entry{}
	add := func(c cases.Case) {
		request := c.Request.Value().String()
		made := r.renderings[request]
		body, _ := tokens.CutStop(c.IDs, s.head.StopIDs)
		c.Grammar, c.Completion = made.grammar, r.model.Vocab().Decode(body)
		if c.Grammar != nil {
			c.StrictLevel = level
		}
		e := &entry{Case: c, rendered: made.about}
		s.entries = append(s.entries, e)
		byRequest[request] = append(byRequest[request], e)
	}
	byVariant := func(a, b *cases.Case) int { return cmp.Compare(a.Variant, b.Variant) }
	for _, c := range lo.Union(r.listed, slices.SortedFunc(maps.Values(r.cases), byVariant)) {
		add(*c)
	}
	addAlone := func(request chat.Request) {
		if key := request.Value().String(); byRequest[key] == nil {
			add(cases.Case{Variant: withSuffix("request", key), Request: &request})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(r.renderings)) {
		addAlone(r.renderings[key].request)
	}
	for _, key := range slices.Sorted(maps.Keys(r.answers)) {
		a := r.answers[key]
		addAlone(a.Request)
		e := nearest(byRequest[a.Request.Value().String()], a.IDs)
		e.asked = append(e.asked, asked{probeOf(a.Question, e.IDs, s.head.StopIDs), a.Answer})
	}
	s.entries = slices.DeleteFunc(s.entries, func(e *entry) bool { return e.rendered.IsZero() && len(e.asked) == 0 })
	for _, e := range s.entries {
		slices.SortFunc(e.asked, func(a, b asked) int {
			return cmp.Or(cmp.Compare(len(a.probe), len(b.probe)), cmp.Compare(a.probe, b.probe))
		})
	}
	for _, f := range errorsOf(results) {
		s.faults = append(s.faults, f.Kind().String())
	}
	slices.Sort(s.faults)
	s.faults = slices.Compact(s.faults)
	return s
}

// nearest returns the entry whose output shares the most with ids.
func nearest(entries []*entry, ids []int) *entry {
	shared := func(e *entry) int {
		if slices.Equal(e.IDs, ids) {
			return math.MaxInt
		}
		head, tail := tokens.CommonEnds(e.IDs, ids)
		return head + tail
	}
	return slices.MaxFunc(entries, func(a, b *entry) int { return cmp.Compare(shared(a), shared(b)) })
}

func errorsOf(results []finding.Result) (errs []finding.Finding) {
	for _, r := range results {
		for _, f := range r.Findings {
			if f.Severity == finding.Error && !f.Timing {
				errs = append(errs, f)
			}
		}
	}
	return errs
}

// rendering returns what the front end made of a request, if it was asked.
func (r *Recorder) rendering(request chat.Request) (rendering, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	made, known := r.renderings[request.Value().String()]
	return made, known
}

// answer returns what the front end answered, if it was asked.
func (r *Recorder) answer(q Question) (Answer, bool) {
	key := q.key()
	r.mu.Lock()
	defer r.mu.Unlock()
	a, known := r.answers[key]
	return a.Answer, known
}
