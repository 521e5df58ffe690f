package schema

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/tokenzero/tokenzero/chat"
)

// InOrder returns v with the keys of each object in the order in which s, a part of root, declares them.
// Other keys come last.
func InOrder(root, s, v chat.Value) chat.Value {
	if len(v.Members()) == 0 {
		return v.Map(func(index string, item chat.Value) chat.Value {
			i, _ := strconv.Atoi(index)
			return InOrder(root, Item(root, s, i), item)
		})
	}
	declared, _ := Properties(root, s)
	place := func(key string) uint { // -1 becomes the largest
		return uint(slices.IndexFunc(declared, func(property chat.Member) bool { return property.Key == key }))
	}
	v = v.SortKeys(func(a, b string) int { return cmp.Compare(place(a), place(b)) })
	return v.Map(func(key string, part chat.Value) chat.Value { return InOrder(root, Property(root, s, key), part) })
}
