// Package cause is the table of everything that a finding can be about. Each cause is declared once, with the harm
// that it does, one sentence for a server's operator, and what to do. A finding's severity follows from that harm.
//
// To add a cause, call declare in any file of this package, and write a test in which it fires.
package cause

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/finding"
)

// Impact is the harm that a cause does to a client.
type Impact string

// The impacts. The first four are errors, and the rest are warnings.
const (
	Lost       Impact = "lost"       // loses a call, an answer or part of the prompt, or gets an error on valid input
	Changed    Impact = "changed"    // gets a value, a name or a call that the model did not write
	Unenforced Impact = "unenforced" // gets what its request ruled out
	Steered    Impact = "steered"    // gets an answer, but the grammar forbade what the model was trained to write
	Limit      Impact = "limit"      // meets a limit that the format or the grammar engine has on every server
	Cost       Impact = "cost"       // pays in time or cache misses
	Cosmetic   Impact = "cosmetic"   // gets other whitespace or number spelling
)

// Impacts lists the impacts, worst first.
var Impacts = []Impact{Lost, Changed, Unenforced, Steered, Limit, Cost, Cosmetic}

// Severity returns whether the impact fails a run.
func (i Impact) Severity() finding.Severity {
	if i == Limit || i == Cost || i == Cosmetic {
		return finding.Warning
	}
	return finding.Error
}

// Cause is one entry of the table.
type Cause struct {
	Name    string // as reports and known-findings files spell it; it never changes
	Impact  Impact
	Summary string // what the client sees
	Remedy  string // a server flag, a change to the tool's schema, or the part to fix
}

var table = map[string]*Cause{}

func declare(name string, impact Impact, summary, remedy string) *Cause {
	if table[name] != nil {
		panic("the cause " + name + " is declared twice")
	}
	table[name] = &Cause{name, impact, summary, remedy}
	return table[name]
}

// All returns the table, sorted by name.
func All() []*Cause {
	return slices.SortedFunc(maps.Values(table), func(a, b *Cause) int { return strings.Compare(a.Name, b.Name) })
}

// Newf returns a finding of this cause, without check or case.
func (c *Cause) Newf(format string, args ...any) finding.Finding {
	return c.Recast(finding.Finding{Message: fmt.Sprintf(format, args...)})
}

// Recast returns f with this cause and its severity, for a finding that turns out to have another explanation.
func (c *Cause) Recast(f finding.Finding) finding.Finding {
	f.Cause, f.Severity = c.Name, c.Impact.Severity()
	return f
}

// Prefixed is [Cause.Recast] that also puts the new explanation before f's message.
func (c *Cause) Prefixed(explanation string, f finding.Finding) finding.Finding {
	f.Message = explanation + f.Message
	return c.Recast(f)
}

// Is reports whether f has this cause, under any circumstance.
func (c *Cause) Is(f finding.Finding) bool { return Of(f.Cause) == c }

// A finding's name may add the circumstances to its cause, as in "split-text-call-lost-with-two-calls".
const (
	splitText     = "split-text-"
	spelledMarker = "spelled-marker-"
	whenStreamed  = "-when-streamed"
	with          = "-with-"
)

// Of returns the entry for a finding's cause, whatever circumstances its name adds, or nil if there is none.
func Of(name string) *Cause {
	name, _, _ = strings.Cut(name, with)
	name = strings.TrimPrefix(strings.TrimPrefix(name, splitText), spelledMarker)
	return table[strings.TrimSuffix(name, whenStreamed)]
}

// With names the part of the example that brings an error about, such as "two-calls". It leaves a warning as it is.
func With(f finding.Finding, trigger string) finding.Finding {
	if f.Severity == finding.Error && trigger != "" && !slices.Contains(wereWarnings, Of(f.Cause)) {
		f.Cause += with + trigger
	}
	return f
}

// WhenStreamed says that only the streamed answer has the fault.
func WhenStreamed(f finding.Finding) finding.Finding {
	f.Cause += whenStreamed
	return f
}

// InSplitText says that the fault needs text in other tokens than the tokenizer would choose.
func InSplitText(f finding.Finding) finding.Finding {
	f.Cause = splitText + f.Cause
	return f
}

// InSpelledMarker says that the fault needs a marker that is spelled from ordinary tokens.
func InSpelledMarker(f finding.Finding) finding.Finding {
	f.Cause = spelledMarker + f.Cause
	return f
}
