// Package outcome holds the ways in which a case can end short of a pass: a
// skip, a fault that stops it, or a symptom that it shows.
package outcome

import (
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/finding"
)

// HasError reports whether any finding is an error.
func HasError(findings []finding.Finding) bool { return finding.Result{Findings: findings}.Failed() }

// HasKind reports whether one of the findings is of f's kind.
func HasKind(findings []finding.Finding, f finding.Finding) bool {
	return slices.ContainsFunc(findings, func(other finding.Finding) bool { return other.Kind() == f.Kind() })
}

// One returns a list of one finding.
func One(f finding.Finding) []finding.Finding { return []finding.Finding{f} }

// Symptom is a finding that has no trigger yet, with the generation that shows it.
type Symptom struct {
	finding.Finding
	Generation *generation.Generation
	// Signs tell two faults of one cause apart, such as the token that a grammar rejects.
	// Symptoms that have any are the same only if they share one.
	Signs []string
}

// Resembles reports whether two symptoms may come from one fault.
func (s Symptom) Resembles(other Symptom) bool {
	return s.Kind() == other.Kind() && (s.Signs == nil || other.Signs == nil ||
		slices.ContainsFunc(s.Signs, func(sign string) bool { return slices.Contains(other.Signs, sign) }))
}

// Symptoms pairs findings with the generation that shows them.
func Symptoms(g *generation.Generation, findings ...finding.Finding) []Symptom {
	all := make([]Symptom, len(findings))
	for i, f := range findings {
		all[i] = Symptom{Finding: g.Mark(f), Generation: g}
	}
	return all
}

// IsFault reports whether err wraps a [Fault].
func IsFault(err error) bool {
	_, ok := errors.AsType[*Fault](err)
	return ok
}

// Skip is the reason why a case is not judged, and what that means for the verdict.
type Skip struct {
	Kind   finding.SkipKind
	Reason string
}

func (s Skip) Error() string { return s.Reason }

// Skipf skips a case that does not apply: the way in, the model or its format cannot do this.
func Skipf(format string, args ...any) error {
	return Skip{finding.Unsupported, fmt.Sprintf(format, args...)}
}

// Coveredf skips a case that another finding keeps from being judged.
func Coveredf(format string, args ...any) error {
	return Skip{finding.Covered, fmt.Sprintf(format, args...)}
}

// Undecidedf skips a case that was tried without a result. The run cannot then pass.
func Undecidedf(format string, args ...any) error {
	return Skip{finding.Undecided, fmt.Sprintf(format, args...)}
}

// Because returns a skip of the same kind as an earlier one, which is its reason.
func Because(what string, reason error) error {
	skip, _ := errors.AsType[Skip](reason)
	return Skip{skip.Kind, what + ", as " + skip.Reason}
}

// IsSkip reports whether err wraps a [Skip].
func IsSkip(err error) bool {
	_, ok := errors.AsType[Skip](err)
	return ok
}

// Fault is a finding that stops a case before it can judge: the front end
// failed on its input, or its grammar did not compile.
type Fault struct {
	finding.Finding
	Generation *generation.Generation
	Err        error
}

func (f *Fault) Error() string { return f.Message }

func (f *Fault) Unwrap() error { return f.Err }

// AppendNew adds the symptoms whose kind the list does not have yet.
func AppendNew(list []Symptom, more ...Symptom) []Symptom {
	return lo.UniqBy(append(list, more...), Symptom.Kind)
}
