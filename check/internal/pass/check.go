package pass

import (
	"cmp"

	"github.com/tokenzero/tokenzero/check/internal/target"
)

// Check is one kind of question that is put to a front end. Each folder under checks declares one.
type Check struct {
	Name string
	Doc  string // one sentence: what a pass shows
	// Manual is the check's section of docs/checks.md.
	Manual string

	// Needs must all be met, each by any one of its abilities, or every case is skipped.
	Needs []target.Ability
	// Uses are put to use if the front end has them. The check sees no others.
	Uses target.Ability
	// Spends is the ability on which most of its time goes, if that is not the first of its needs.
	Spends target.Ability
	// Layer is the part of the front end that the check tries. Its examples with a tool call count towards coverage.
	Layer string
	// OnlyCalls says that every case counts towards coverage, because each is about a tool call.
	OnlyCalls bool

	// Plan lists the cases of every tier. It should be cheap: the work belongs in the jobs.
	Plan func(*Pass) ([]Job, error)
}

// Declared returns every ability that the check may use.
func (c *Check) Declared() target.Ability {
	all := c.Uses
	for _, anyOf := range c.Needs {
		all |= anyOf
	}
	return all
}

// Cost returns what one of the check's outputs costs on a front end. A plain call costs 1.
func (c *Check) Cost(t *target.Target) int {
	if len(c.Needs) == 0 {
		return 1
	}
	return t.Cost(cmp.Or(c.Spends, c.Needs[0]))
}

// Unmet returns the skip for the first of the check's needs that the front end does not meet, or nil.
func (c *Check) Unmet(t *target.Target) error {
	for _, anyOf := range c.Needs {
		if err := t.Need(anyOf); err != nil {
			return err
		}
	}
	return nil
}
