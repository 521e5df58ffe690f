package chat

import (
	"errors"
	"fmt"
)

// fields reads the known members of an object, and keeps the first error and the unread rest.
type fields struct {
	rest Value
	err  error
}

func readFields(v Value) *fields {
	if v.kind != KindObject {
		return &fields{err: fmt.Errorf("want an object, got %s", v.kind)}
	}
	return &fields{rest: v}
}

func (f *fields) fail(key string, err error) {
	if f.err == nil && err != nil {
		f.err = fmt.Errorf("%s: %w", key, err)
	}
}

// take removes a member. Null counts as absent.
func (f *fields) take(key string) Value {
	v := f.rest.Get(key)
	if v.IsZero() {
		return v
	}
	f.rest = f.rest.Without(key)
	if !v.Given() {
		return Value{}
	}
	return v
}

func (f *fields) takeKind(key string, kind Kind) Value {
	v := f.take(key)
	if v.Given() && v.kind != kind {
		f.fail(key, fmt.Errorf("want %s, got %s", kind, v.kind))
		return Value{}
	}
	return v
}

func (f *fields) text(key string) string { return f.takeKind(key, KindString).text }

func (f *fields) requiredText(key string) string {
	text := f.text(key)
	if text == "" {
		f.fail(key, errors.New("is missing"))
	}
	return text
}

func (f *fields) optionalText(key string) *string {
	if v := f.takeKind(key, KindString); v.Given() {
		return &v.text
	}
	return nil
}

func (f *fields) optionalBool(key string) *bool {
	if v := f.takeKind(key, KindBool); v.Given() {
		return new(v.True())
	}
	return nil
}

// extra returns the members that nobody took.
func (f *fields) extra() Value {
	if len(f.rest.members) == 0 {
		return Value{}
	}
	return f.rest
}

func takeList[T any](f *fields, key string, decode func(Value) (T, error)) []T {
	var list []T
	for i, item := range f.takeKind(key, KindArray).items {
		element, err := decode(item)
		if err != nil {
			f.fail(fmt.Sprintf("%s[%d]", key, i), err)
			return nil
		}
		list = append(list, element)
	}
	return list
}

func unmarshal[T any](data []byte, into *T, decode func(Value) (T, error)) error {
	v, err := Parse(data)
	if err == nil {
		*into, err = decode(v)
	}
	return err
}

// The functions below give an absent value for an unset field, which Object leaves out.

func nonEmpty(s string) Value {
	if s == "" {
		return Value{}
	}
	return String(s)
}

func optional[T any](p *T, convert func(T) Value) Value {
	if p == nil {
		return Value{}
	}
	return convert(*p)
}

func nonEmptyList[T any](list []T, convert func(T) Value) Value {
	if len(list) == 0 {
		return Value{}
	}
	return ArrayOf(list, convert)
}

func objectWithExtra(extra Value, members ...Member) Value {
	v := Object(members...)
	known := v
	for _, m := range extra.members {
		if known.index(m.Key) < 0 {
			v.members = append(v.members, m)
		}
	}
	return v
}
