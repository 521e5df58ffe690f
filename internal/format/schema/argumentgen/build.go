package argumentgen

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/schema"
)

const (
	fullDepth = 4    // below it only what is required is built, which ends recursion
	maxDepth  = 40   // below it nothing is built
	maxNodes  = 4000 // in one value
	maxItems  = 200  // in one array or object
)

type style int

const (
	minimal style = iota
	full
	awkward
)

// builder proposes values. What it builds may not fit: keywords such as "not" are left to the validator.
type builder struct {
	root   chat.Value
	random *rand.Rand
	style  style
	vary   bool // choose at random, since the plainest choices did not fit
	built  int
}

// place is where in the whole a value stands.
type place struct {
	path  string
	depth int
	nth   int // among an array's items, which should differ
}

func (p place) below(step string, nth int) place {
	return place{p.path + "/" + schema.PointerStep(step), p.depth + 1, p.nth + nth}
}

// node is a value with the schema that it was built for.
type node struct {
	place
	value    chat.Value
	branch   chat.Value   // the branch that value follows
	others   []chat.Value // the branches not taken
	children []node       // one for each member or item
}

func (b *builder) build(s chat.Value, at place) node {
	options := branches(b.root, s)
	b.built++
	if len(options) == 0 || at.depth > maxDepth || b.built > maxNodes {
		return node{place: at, value: chat.Null()}
	}
	taken := b.choose(len(options), 0)
	if scalar := slices.IndexFunc(options, isScalar); at.depth >= fullDepth && scalar >= 0 && !b.vary {
		taken = scalar
	}
	n := b.buildBranch(options[taken], at)
	n.others = slices.Delete(options, taken, taken+1)
	return n
}

func isScalar(branch chat.Value) bool {
	name := branch.Get("type").Text()
	return name != "object" && name != "array"
}

// choose returns one of n choices: the usual one, unless the builder varies.
func (b *builder) choose(n, usual int) int {
	if b.vary {
		return b.random.IntN(n)
	}
	return usual % n
}

// generous reports whether to build something optional.
func (b *builder) generous(at place) bool {
	return at.depth < fullDepth && b.built < maxNodes/2 && (b.style != minimal) == (b.choose(4, 1) > 0)
}

func (b *builder) buildBranch(branch chat.Value, at place) node {
	n := node{place: at, branch: branch}
	if listed := literals(branch); len(listed) > 0 {
		n.value = listed[b.choose(len(listed), at.nth)]
		return n
	}
	switch branch.Get("type").Text() {
	case "object":
		b.object(&n)
	case "array":
		length := count(branch, "minItems", 0)
		if branch.Get("contains").Given() {
			length = max(length, count(branch, "minContains", 1))
		}
		if tuple, rest := itemSchemas(branch); b.generous(at) && len(tuple) > 0 {
			length = max(length, len(tuple))
		} else if b.generous(at) && !rest.Equal(chat.Bool(false)) {
			length = max(length, 2)
		}
		return b.array(branch, at, min(length, count(branch, "maxItems", length)))
	case "string":
		n.value = chat.String(b.text(branch, at.nth))
	case "integer", "number":
		n.value = number(branch, b.choose(16, at.nth))
	case "boolean":
		n.value = chat.Bool(b.choose(2, at.nth) == 0)
	default:
		n.value = chat.Null()
	}
	return n
}

// itemSchemas returns the schemas of an array's first items and of the rest, in any draft's spelling.
func itemSchemas(branch chat.Value) (tuple []chat.Value, rest chat.Value) {
	if items := branch.Get("items"); items.Kind() == chat.KindArray {
		return items.Items(), branch.Get("additionalItems")
	}
	return branch.Get("prefixItems").Items(), branch.Get("items")
}

func (b *builder) array(branch chat.Value, at place, length int) node {
	n := node{place: at, branch: branch}
	tuple, rest := itemSchemas(branch)
	for i := range min(length, maxItems) {
		s := rest
		if i < len(tuple) {
			s = tuple[i]
		} else if wanted := branch.Get("contains"); wanted.Given() && i-len(tuple) < count(branch, "minContains", 1) {
			s = chat.Object().With("allOf", chat.Array(rest, wanted))
		}
		n.children = append(n.children, b.build(s, at.below(strconv.Itoa(i), i)))
	}
	n.value = chat.ArrayOf(n.children, func(item node) chat.Value { return item.value })
	return n
}

func (b *builder) object(n *node) {
	n.value = chat.Object()
	add := func(key string, s chat.Value) {
		if n.value.Get(key).IsZero() {
			child := b.build(s, n.below(key, 0))
			n.value = n.value.With(key, child.value)
			n.children = append(n.children, child)
		}
	}
	required := n.branch.Get("required").Items()
	least, most := min(count(n.branch, "minProperties", 0), maxItems), count(n.branch, "maxProperties", maxItems)
	spare := least - len(required) // optional keys that must be there
	room := most - len(required)   // optional keys that may be there
	declared := n.branch.Get("properties").Members()
	for _, property := range declared {
		switch {
		case slices.ContainsFunc(required, chat.String(property.Key).Equal):
			add(property.Key, property.Value)
		case room > 0 && !property.Value.Equal(chat.Bool(false)) && (spare > 0 || b.generous(n.place)):
			add(property.Key, property.Value)
			spare, room = spare-1, room-1
		}
	}
	for _, name := range required {
		add(name.Text(), n.branch.Get("additionalProperties"))
	}
	if len(declared) == 0 && invitesKeys(n.branch) && room > 0 && b.generous(n.place) {
		spare = max(spare, 1)
	}
	for i := range spare {
		add(b.extraKey(n.branch, i))
	}
}

// invitesKeys reports whether a schema says in so many words that undeclared keys are welcome.
func invitesKeys(branch chat.Value) bool {
	rest := branch.Get("additionalProperties")
	return rest.True() || rest.Kind() == chat.KindObject || len(branch.Get("patternProperties").Members()) > 0
}

// extraKey returns the nth key that an object schema does not declare, and its value's schema.
func (b *builder) extraKey(branch chat.Value, nth int) (string, chat.Value) {
	if patterns := branch.Get("patternProperties").Members(); len(patterns) > 0 {
		pattern := patterns[nth%len(patterns)]
		return b.matching(pattern.Key, 1+nth, maxText), pattern.Value
	}
	key := "extra" + strings.Repeat("x", nth)
	if names := branch.Get("propertyNames"); names.Given() {
		key = b.build(names, place{nth: nth}).value.Text()
	}
	return key, branch.Get("additionalProperties")
}
