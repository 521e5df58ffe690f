// Package chat holds OpenAI-style chat requests, messages and tools, on top of
// a JSON value that keeps key order and number spelling. Both matter here: a
// schema's key order shapes its grammar, and 1.0 is other tokens than 1.
package chat

import (
	"slices"
	"strconv"
)

// Kind is the JSON type of a [Value].
type Kind uint8

// The kinds of value. The zero Value is Absent.
const (
	Absent Kind = iota
	KindNull
	KindBool
	KindNumber
	KindString
	KindArray
	KindObject
)

// String returns the kind's name in JSON Schema.
func (k Kind) String() string {
	return [...]string{"absent", "null", "boolean", "number", "string", "array", "object"}[k]
}

// Value is an immutable JSON value. Accessors return a zero result for a value
// of another kind, so lookups chain: v.Get("function").Get("name").Text().
type Value struct {
	kind    Kind
	text    string // a string's content, or the spelling of any other scalar
	items   []Value
	members []Member
}

// Member is one entry of an object.
type Member struct {
	Key   string
	Value Value
}

func (m Member) absent() bool { return m.Value.kind == Absent }

// Null returns JSON null.
func Null() Value { return Value{kind: KindNull, text: "null"} }

// Bool returns a JSON boolean.
func Bool(b bool) Value { return Value{kind: KindBool, text: strconv.FormatBool(b)} }

// Int returns a JSON integer. Use [Parse] for a number with a given spelling.
func Int(n int) Value { return Value{kind: KindNumber, text: strconv.Itoa(n)} }

// String returns a JSON string.
func String(s string) Value { return Value{kind: KindString, text: s} }

// Array returns a JSON array.
func Array(items ...Value) Value { return Value{kind: KindArray, items: items} }

// ArrayOf returns the array of each element converted, as in ArrayOf(ids, Int).
func ArrayOf[T any](elements []T, convert func(T) Value) Value {
	items := make([]Value, len(elements))
	for i, e := range elements {
		items[i] = convert(e)
	}
	return Array(items...)
}

// Object returns a JSON object of the members whose value is not absent.
func Object(members ...Member) Value {
	return Value{kind: KindObject, members: slices.DeleteFunc(slices.Clone(members), Member.absent)}
}

// Kind returns the value's JSON type.
func (v Value) Kind() Kind { return v.kind }

// IsZero reports whether the value is absent. It makes `omitzero` work.
func (v Value) IsZero() bool { return v.kind == Absent }

// Given reports whether the value is neither absent nor null.
func (v Value) Given() bool { return v.kind > KindNull }

// Text returns a string's content.
func (v Value) Text() string {
	if v.kind != KindString {
		return ""
	}
	return v.text
}

// True reports whether the value is the boolean true.
func (v Value) True() bool { return v.kind == KindBool && v.text == "true" }

// Int returns a number that is spelled as an integer.
func (v Value) Int() (int, bool) {
	if v.kind != KindNumber {
		return 0, false
	}
	n, err := strconv.Atoi(v.text)
	return n, err == nil
}

// Items returns an array's items, which the caller must not change.
func (v Value) Items() []Value { return v.items }

// Members returns an object's members in order, which the caller must not change.
func (v Value) Members() []Member { return v.members }

// Get returns an object's member. Of duplicate keys the last counts.
func (v Value) Get(key string) Value {
	if i := v.index(key); i >= 0 {
		return v.members[i].Value
	}
	return Value{}
}

// With returns a copy of an object with key set: in its place if it is there,
// otherwise last. An absent receiver counts as {}, and an absent value removes the key.
func (v Value) With(key string, value Value) Value {
	if value.IsZero() {
		return v.Without(key)
	}
	members := append(make([]Member, 0, len(v.members)+1), v.members...)
	if i := v.index(key); i >= 0 {
		members[i].Value = value
	} else {
		members = append(members, Member{key, value})
	}
	return Value{kind: KindObject, members: members}
}

// Without returns a copy of an object without the keys.
func (v Value) Without(keys ...string) Value {
	listed := func(m Member) bool { return slices.Contains(keys, m.Key) }
	v.members = slices.DeleteFunc(slices.Clone(v.members), listed)
	return v
}

// Map returns a copy of an object or an array with each part changed. An item's key is its index.
// A member that becomes absent is left out. Any other value stays as it is.
func (v Value) Map(change func(key string, part Value) Value) Value {
	v.items, v.members = slices.Clone(v.items), slices.Clone(v.members)
	for i, item := range v.items {
		v.items[i] = change(strconv.Itoa(i), item)
	}
	for i, m := range v.members {
		v.members[i].Value = change(m.Key, m.Value)
	}
	v.members = slices.DeleteFunc(v.members, Member.absent)
	return v
}

// SortKeys returns a copy of an object with its members in the order of compare. Those that it calls equal keep theirs.
func (v Value) SortKeys(compare func(a, b string) int) Value {
	v.members = slices.Clone(v.members)
	slices.SortStableFunc(v.members, func(a, b Member) int { return compare(a.Key, b.Key) })
	return v
}

func (v Value) index(key string) int {
	for i := len(v.members) - 1; i >= 0; i-- {
		if v.members[i].Key == key {
			return i
		}
	}
	return -1
}
