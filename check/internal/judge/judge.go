// Package judge answers one question: does the front end's grammar let these tokens out?
// XGrammar answers for a grammar that the front end shows, and a puppet for one that it does not.
package judge

import (
	"cmp"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
	"github.com/tokenzero/tokenzero/replay"
)

// Judge tries outputs on a front end's grammar. It is safe for concurrent use.
type Judge interface {
	// Verdict says whether the grammar takes all of g and then ends, and if not, where it stops.
	Verdict(g *generation.Generation) (replay.Verdict, error)
	// Admits is the cheaper question of whether g gets out at all. If like is not nil, it is an output for
	// the same request that does, so that a refusal is to be expected where the two part.
	Admits(g, like *generation.Generation) (bool, error)
	// Explain turns the verdict on an output that was not accepted into a finding.
	Explain(g *generation.Generation, verdict replay.Verdict) (finding.Finding, error)
}

// NoGrammar is the outcome for a request for which the front end shows no grammar. [Absent] says why.
const NoGrammar replay.Outcome = "no-grammar"

// ErrNoGrammar skips a case that needs a grammar. The template check says where that is a fault.
var ErrNoGrammar = outcome.Skipf(layer.NoGrammar)

// Absent returns the skip for an output without a grammar.
// Where we cannot see the front end's grammar, "no grammar" would be a guess.
func Absent(g *generation.Generation) error { return cmp.Or(g.NotRendered, ErrNoGrammar) }

// Forbids reports whether a verdict means that the model cannot write the output.
func Forbids(v replay.Verdict) bool {
	return v.Outcome != replay.Accepted && v.Outcome != replay.Unconstrained && v.Outcome != NoGrammar
}
