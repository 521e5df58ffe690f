package witness

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
)

// Edit is one place in which two formats differ.
type Edit struct {
	path     []string
	Was, Now chat.Value // either may be absent
}

// Place names where the edit is: a member of a node, such as "end", or the last steps in a schema, such as
// "days/maximum".
func (e Edit) Place() string {
	isIndex := func(step string) bool { return step != "" && strings.Trim(step, "0123456789") == "" }
	steps, kept := slices.DeleteFunc(slices.Clone(e.path), isIndex), 1
	if i := slices.Index(steps, "json_schema"); i >= 0 && i < len(steps)-2 {
		kept = 2
	}
	return strings.Join(steps[max(0, len(steps)-kept):], "/")
}

// OfCalls reports whether the edit is about which calls there are, and not about their markup: a schema or a list of
// tags.
func (e Edit) OfCalls() bool { return slices.Contains(e.path, "json_schema") || e.Place() == "tags" }

// Edits returns the places in which two formats differ. The order of tags and of alternatives does not count.
func Edits(was, now grammar.Format) []Edit {
	return edits(nil, sorted(was).Value(), sorted(now).Value())
}

// sorted returns a format with its tags and alternatives in one order.
func sorted(f grammar.Format) grammar.Format {
	return f.Rewrite(func(node grammar.Format) grammar.Format {
		list := "tags"
		if node.Type() == "or" {
			list = "elements"
		}
		items := slices.Clone(node.Get(list).Items())
		if items == nil {
			return node
		}
		slices.SortStableFunc(items, func(a, b chat.Value) int {
			return cmp.Or(cmp.Compare(a.Get("begin").String(), b.Get("begin").String()),
				cmp.Compare(a.String(), b.String()))
		})
		return node.With(list, chat.Array(items...))
	})
}

func edits(path []string, was, now chat.Value) (found []Edit) {
	below := func(step string, was, now chat.Value) {
		found = append(found, edits(append(slices.Clip(path), step), was, now)...)
	}
	switch {
	case was.Kind() == now.Kind() && was.String() == now.String():
	case was.Kind() == chat.KindObject && now.Kind() == chat.KindObject && alike(path, was, now):
		for _, m := range was.Members() {
			below(m.Key, m.Value, now.Get(m.Key))
		}
		for _, m := range now.Members() {
			if was.Get(m.Key).IsZero() {
				below(m.Key, chat.Value{}, m.Value)
			}
		}
	case len(was.Items()) > 0 && len(was.Items()) == len(now.Items()):
		for i, item := range was.Items() {
			below(strconv.Itoa(i), item, now.Items()[i])
		}
	case len(path) > 0 && path[len(path)-1] == "tags":
		return tagEdits(path, was, now)
	default:
		return []Edit{{path, was, now}}
	}
	return found
}

// alike reports whether two objects can be compared member by member.
// The order of a schema's properties shapes its grammar, and nodes of two types share nothing.
func alike(path []string, was, now chat.Value) bool {
	if len(path) > 0 && path[len(path)-1] == "properties" {
		return slices.EqualFunc(was.Members(), now.Members(), func(a, b chat.Member) bool { return a.Key == b.Key })
	}
	return slices.Contains(path, "json_schema") || was.Get("type").Equal(now.Get("type"))
}

// tagEdits pairs the tags of two lists by how they begin. Those that only one list has are one edit.
func tagEdits(path []string, was, now chat.Value) (found []Edit) {
	others := slices.Clone(now.Items())
	for i, tag := range was.Items() {
		j := slices.IndexFunc(others, func(other chat.Value) bool { return other.Get("begin").Equal(tag.Get("begin")) })
		if j >= 0 {
			found = append(found, edits(append(slices.Clip(path), strconv.Itoa(i)), tag, others[j])...)
			others[j] = tag
		}
	}
	return append(found, Edit{path, was, chat.Array(others...)})
}

// apply returns v with the edit made.
func (e Edit) apply(v chat.Value) chat.Value {
	if len(e.path) == 0 {
		return e.Now
	}
	step, rest := e.path[0], Edit{e.path[1:], e.Was, e.Now}
	if v.Kind() == chat.KindArray {
		i, _ := strconv.Atoi(step) // edits wrote it
		items := slices.Clone(v.Items())
		items[i] = rest.apply(items[i])
		return chat.Array(items...)
	}
	if part := rest.apply(v.Get(step)); !part.IsZero() {
		return v.With(step, part)
	}
	return v.Without(step)
}

// withoutSharedTags returns two formats without the tags that both have alike, but for the shortest of each list.
// Few tools are then left to search through.
func withoutSharedTags(a, b chat.Value) (chat.Value, chat.Value) {
	if tags, others := a.Get("tags").Items(), b.Get("tags").Items(); tags != nil && others != nil {
		shared := slices.DeleteFunc(slices.Clone(tags), func(tag chat.Value) bool { return !has(others, tag) })
		slices.SortStableFunc(shared, func(x, y chat.Value) int { return len(x.String()) - len(y.String()) })
		shared = shared[min(1, len(shared)):]
		own := func(list []chat.Value) chat.Value {
			isShared := func(tag chat.Value) bool { return has(shared, tag) }
			return chat.Array(slices.DeleteFunc(slices.Clone(list), isShared)...)
		}
		return a.With("tags", own(tags)), b.With("tags", own(others))
	}
	if items, others := slices.Clone(a.Items()), slices.Clone(b.Items()); len(items) > 0 && len(items) == len(others) {
		for i := range items {
			items[i], others[i] = withoutSharedTags(items[i], others[i])
		}
		return chat.Array(items...), chat.Array(others...)
	}
	for _, key := range []string{"content", "elements"} {
		if a.Get(key).Given() && b.Get(key).Given() {
			x, y := withoutSharedTags(a.Get(key), b.Get(key))
			a, b = a.With(key, x), b.With(key, y)
		}
	}
	return a, b
}

func has(list []chat.Value, v chat.Value) bool {
	return slices.ContainsFunc(list, func(other chat.Value) bool { return other.String() == v.String() })
}
