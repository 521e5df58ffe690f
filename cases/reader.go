package cases

import (
	"fmt"
	"strconv"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
)

// field is a JSON value and its place in the file, such as cases.auto.grammar.
type field struct {
	chat.Value
	place string
}

func (f field) get(key string) field { return f.member(chat.Member{Key: key, Value: f.Get(key)}) }

func (f field) member(m chat.Member) field {
	if f.place == "" {
		return field{m.Value, m.Key}
	}
	return field{m.Value, f.place + "." + m.Key}
}

func (f field) item(i int) field { return field{f.Items()[i], f.place + "[" + strconv.Itoa(i) + "]"} }

// rest returns the members other than known, or an absent value.
func (f field) rest(known ...string) chat.Value {
	if rest := f.Without(known...); len(rest.Members()) > 0 {
		return rest
	}
	return chat.Value{}
}

// reader takes typed values from fields, and keeps the first error.
type reader struct {
	vocabSize int
	err       error
}

func (r *reader) fail(at field, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%s: %s", safetext.Line(safetext.Head(at.place, 200)), fmt.Sprintf(format, args...))
	}
}

func (r *reader) check(at field, err error) {
	if err != nil {
		r.fail(at, "%s", safetext.Line(safetext.Head(err.Error(), 300)))
	}
}

func (r *reader) need(at field, kind chat.Kind) field {
	if at.IsZero() {
		r.fail(at, "is missing")
	} else if at.Kind() != kind {
		r.fail(at, "want %s, got %s", kind, brief(at.Value))
	}
	return at
}

func (r *reader) optional(at field, kind chat.Kind) field {
	if at.Given() {
		r.need(at, kind)
	}
	return at
}

func (r *reader) ids(list field) []int {
	items := r.need(list, chat.KindArray).Items()
	if len(items) > maxTokens {
		r.fail(list, "has %d tokens, above the limit of %d", len(items), maxTokens)
		return nil
	}
	ids := make([]int, len(items))
	for i := range ids {
		ids[i] = r.id(list, i)
	}
	return ids
}

func (r *reader) id(list field, i int) int {
	id, ok := list.Items()[i].Int()
	switch {
	case r.err != nil:
	case !ok:
		r.fail(list.item(i), "want a token ID, got %s", brief(list.Items()[i]))
	case id < 0:
		r.fail(list.item(i), "token ID %d is negative", id)
	case id >= r.vocabSize:
		r.fail(list.item(i), "token ID %d is out of range for vocab_size %d", id, r.vocabSize)
	}
	return id
}

func brief(v chat.Value) string {
	if v.Kind() >= chat.KindArray {
		return v.Kind().String()
	}
	return safetext.Line(safetext.Head(v.String(), 40))
}
