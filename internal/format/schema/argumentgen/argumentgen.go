// Package argumentgen makes values for a JSON Schema: ones that fit it, and ones
// that break exactly one keyword at one path. It proposes them by simple rules
// and leaves the verdict to a validator, so it may miss a value but never
// returns a wrong one.
package argumentgen

import (
	"fmt"
	"math/rand/v2"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/schema"
)

// attempts is how often a value is built anew, with other choices, before giving up.
const attempts = 40

// Set holds the instances of one schema. Keys stand in the schema's order,
// except in a variant named [KeyOrder].
type Set struct {
	Minimal chat.Value // only what is required
	Full    chat.Value // every optional key too, as far as they fit together
	Awkward chat.Value // Full, with escapes and non-ASCII in the strings that have no constraint
	Valid   []Variant  // bounds, branches, enum members, awkward scalars, key orders
	Broken  []Variant  // each breaks one keyword
}

// Variant is a valid value, its twin, changed at one path.
type Variant struct {
	Name    string // what the change is, such as "one character too many"
	Keyword string // the keyword that it breaks or strains, if any
	Path    string // a JSON pointer to the change
	Value   chat.Value
	Twin    chat.Value
	Leaf    chat.Value // what Value holds at Path
	Schema  chat.Value // of the twin at Path, without references and choices

	whole func(chat.Value) chat.Value
}

// With returns the variant's value with another leaf.
func (v Variant) With(leaf chat.Value) chat.Value { return v.whole(leaf) }

// The names of the valid variants that callers tell apart.
const (
	KeyOrder = "keys in reverse order"
	Escape   = "a string that needs an escape"
)

// Generate returns the instances of a schema. The same seed gives the same set.
// It is an error if the schema is invalid, or if no value was found that fits it.
func Generate(root chat.Value, seed uint64) (Set, error) { return generate(root, seed, true) }

// Examples is [Generate] without the variants, which take most of its time.
func Examples(root chat.Value, seed uint64) (Set, error) { return generate(root, seed, false) }

func generate(root chat.Value, seed uint64, withVariants bool) (Set, error) {
	validator, err := schema.Compile(root)
	if err != nil {
		return Set{}, err
	}
	root = schema.Modern(root)
	if len(schema.Types(root, root)) == 0 && !root.Equal(chat.Bool(false)) {
		root = root.With("type", chat.String("object")) // as arguments are; {} or no schema at all gives {}
	}
	b := &builder{root: root, random: rand.New(rand.NewPCG(seed, 0))}
	least, err := b.fitting(validator, minimal)
	most, fullErr := b.fitting(validator, full)
	switch {
	case err != nil && fullErr != nil:
		return Set{}, err
	case err != nil:
		least = most
	case fullErr != nil:
		most = least
	}
	set := Set{Minimal: least.value, Full: most.value, Awkward: most.value}
	if odd, err := b.fitting(validator, awkward); err == nil {
		set.Awkward = odd.value
	}
	if !withVariants {
		return set, nil
	}
	b.style, b.vary = full, false
	e := explorer{builder: b, validator: validator, set: &set, seen: map[string]bool{}}
	e.explore(most, func(v chat.Value) chat.Value { return v })
	return set, nil
}

// fitting builds values until one fits. The first takes the plainest choices.
func (b *builder) fitting(validator *schema.Validator, style style) (node, error) {
	var first []schema.Violation
	for attempt := range attempts {
		b.style, b.vary, b.built = style, attempt > 0, 0
		n := b.build(b.root, place{})
		violations := validator.Violations(n.value)
		if len(violations) == 0 {
			return n, nil
		}
		if first == nil {
			first = violations
		}
	}
	return node{}, fmt.Errorf("found no value that fits the schema: %s", first[0])
}
