package schema

import (
	"fmt"

	"github.com/tokenzero/tokenzero/chat"
)

// The validator cannot be stopped. It compiles in time quadratic in a schema's
// objects, and tries every way through references and combinators to one value.
const (
	maxObjects = 10_000
	maxWays    = 10_000
)

type sizer struct {
	root    chat.Value
	objects int
	byRef   map[string]int // ways; 0 while a reference is being followed
}

func checkSize(root chat.Value) error {
	return (&sizer{root: root, byRef: map[string]int{}}).check(root)
}

func (z *sizer) check(v chat.Value) error {
	children := v.Items()
	if v.Kind() == chat.KindObject {
		z.objects++
		if z.objects > maxObjects {
			return fmt.Errorf("the schema has more than the limit of %d objects", maxObjects)
		}
		if z.ways(v) > maxWays {
			return fmt.Errorf("the schema applies more than the limit of %d subschemas to one value", maxWays)
		}
	}
	for _, m := range v.Members() {
		children = append(children, m.Value)
	}
	for _, child := range children {
		if err := z.check(child); err != nil {
			return err
		}
	}
	return nil
}

// ways counts the subschemas that s applies to its own value, up to just above the limit.
func (z *sizer) ways(s chat.Value) int {
	n := 1
	for _, m := range s.Members() {
		switch m.Key {
		case "$ref":
			ref := m.Value.Text()
			if _, seen := z.byRef[ref]; !seen && len(z.byRef) < maxObjects {
				z.byRef[ref] = 0
				z.byRef[ref] = z.ways(Resolve(z.root, ref))
			}
			n += z.byRef[ref]
		case "not", "if", "then", "else":
			n += z.ways(m.Value)
		case "allOf", "anyOf", "oneOf":
			for _, branch := range m.Value.Items() {
				n = min(n+z.ways(branch), maxWays+1)
			}
		}
	}
	return min(n, maxWays+1)
}
