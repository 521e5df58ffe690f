package schema

import (
	"cmp"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
)

// InOrder returns v with the keys of each object in the order in which s, a part of root, declares them.
// Other keys come last.
func InOrder(root, s, v chat.Value) chat.Value {
	switch v.Kind() {
	case chat.KindArray:
		items := slices.Clone(v.Items())
		for i, item := range items {
			items[i] = InOrder(root, Item(root, s, i), item)
		}
		return chat.Array(items...)
	case chat.KindObject:
		declared, _ := Properties(root, s)
		place := func(m chat.Member) uint { // -1 becomes the largest
			return uint(slices.IndexFunc(declared, func(property chat.Member) bool { return property.Key == m.Key }))
		}
		members := slices.Clone(v.Members())
		for i, m := range members {
			members[i].Value = InOrder(root, Property(root, s, m.Key), m.Value)
		}
		slices.SortStableFunc(members, func(a, b chat.Member) int { return cmp.Compare(place(a), place(b)) })
		return chat.Object(members...)
	}
	return v
}
