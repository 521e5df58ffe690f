// Package cause is the table of what a finding can be about. Each cause is declared once, with the harm that it does,
// one sentence for a server's operator, and what to do. A finding's severity follows from that harm and its blame.
//
// To add a cause, call [Declare] beside the code that reports it, and write a test in which it fires. This package
// declares those that several packages report.
package cause

import (
	"cmp"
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

// Cause is one entry of the table. [Cause.With], [Cause.When] and [Cause.Blaming] return narrower copies of it.
type Cause struct {
	Name       string // as reports and known-findings files spell it
	Impact     Impact
	Blame      finding.Blame    // unless a check finds otherwise; the server by default
	Delivery   finding.Delivery // for a cause that only one delivery can have
	Summary    string           // what the client sees, whoever is to blame
	Remedy     string           // a server flag, a change to the tool's schema, or the part to fix
	Workaround string           // replaces Remedy where the blame makes the fault a limit

	trigger string
}

var table = map[string]*Cause{}

// Declare adds a cause to the table. Call it in the declaration of a package's variable.
func Declare(c Cause) *Cause {
	if table[c.Name] != nil {
		panic("the cause " + c.Name + " is declared twice")
	}
	c.Blame = cmp.Or(c.Blame, finding.Server)
	table[c.Name] = &c
	return &c
}

// Of returns the cause of this name, or nil if no package of the program declares it.
func Of(name string) *Cause { return table[name] }

// All returns the causes that the program's packages declare, sorted by name.
func All() []*Cause {
	return slices.SortedFunc(maps.Values(table), func(a, b *Cause) int { return strings.Compare(a.Name, b.Name) })
}

// With returns the cause as a trigger brings it about, such as "two-calls".
func (c Cause) With(trigger string) *Cause {
	c.trigger = trigger
	return &c
}

// When returns the cause as one delivery shows it.
func (c Cause) When(delivery finding.Delivery) *Cause {
	c.Delivery = delivery
	return &c
}

// Blaming returns the cause as someone else's fault.
func (c Cause) Blaming(blame finding.Blame) *Cause {
	c.Blame = blame
	return &c
}

// Harm returns the impact under the cause's blame: an error that no server or template can mend is a limit.
func (c *Cause) Harm() Impact {
	if IsLimit(c.Blame) && c.Impact.Severity() == finding.Error {
		return Limit
	}
	return c.Impact
}

// Advice returns what to do under the cause's blame.
func (c *Cause) Advice() string {
	if c.Harm() == c.Impact {
		return c.Remedy
	}
	return cmp.Or(c.Workaround, "No server can mend this. Allow for it in the client.")
}

// IsLimit reports whether a blame means that no server or template can mend the fault.
func IsLimit(blame finding.Blame) bool {
	return blame == finding.Engine || blame == finding.Format || blame == finding.Model
}

// Newf returns a finding of this cause, without check or case.
func (c *Cause) Newf(format string, args ...any) finding.Finding {
	return c.Recast(finding.Finding{Message: fmt.Sprintf(format, args...)})
}

// Recast returns f with this cause, its blame and its severity, for a finding that turns out to have another
// explanation. It keeps f's trigger and delivery, unless the cause has its own.
func (c *Cause) Recast(f finding.Finding) finding.Finding {
	f.Cause, f.Blame, f.Severity = c.Name, c.Blame, c.Harm().Severity()
	f.Trigger = cmp.Or(c.trigger, f.Trigger)
	f.Delivery = cmp.Or(c.Delivery, f.Delivery)
	return f
}

// Prefixed is [Cause.Recast] that also puts the new explanation before f's message.
func (c *Cause) Prefixed(explanation string, f finding.Finding) finding.Finding {
	f.Message = explanation + f.Message
	return c.Recast(f)
}

// Is reports whether f has this cause and its blame, and its trigger and delivery if it has any.
func (c *Cause) Is(f finding.Finding) bool { return c.Recast(f).Kind() == f.Kind() }

// With names the part of an example that brings f about, such as "two-calls", unless f has a trigger already.
func With(f finding.Finding, trigger string) finding.Finding {
	f.Trigger = cmp.Or(f.Trigger, trigger)
	return f
}

// Blame returns f as someone else's fault, as when XGrammar alone refuses the same value. Its severity follows.
func Blame(f finding.Finding, blame finding.Blame) finding.Finding {
	return Of(f.Cause).Blaming(blame).Recast(f)
}
