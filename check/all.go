package check

import (
	"cmp"
	"slices"
)

// order is the order of the listing. Checks that it does not name follow, by name.
var order = []string{"engaged", "template", "values", "sample", "chunking", "tokenizations", "stop", "schema", "gate", "prompt"}

var registered []Check

// register adds a check. Only the files of this package call it, as the program starts.
func register(c Check) {
	rank := func(c Check) uint { return uint(slices.Index(order, c.Name)) } // -1 becomes the largest
	registered = append(registered, c)
	slices.SortFunc(registered, func(a, b Check) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name)) })
}

// All returns every check, in the order in which they run.
func All() []Check { return slices.Clone(registered) }
