package responsetemplate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// keys reads one object of a template. The first error sticks, and names its path.
type keys struct {
	object chat.Value
	path   string
	err    *error
}

func (k keys) failf(key, format string, args ...any) {
	if *k.err == nil {
		*k.err = fmt.Errorf("%s: %s", strings.TrimSuffix(k.path+"."+key, "."), fmt.Sprintf(format, args...))
	}
}

// only refuses any key but the known ones.
func (k keys) only(known ...string) {
	for _, m := range k.object.Members() {
		if !slices.Contains(known, m.Key) {
			k.failf("", "unknown key %q; known keys are %s", m.Key, strings.Join(known, ", "))
		}
	}
}

// get returns a member of a kind, or an absent value for a missing or null one.
func (k keys) get(key string, kind chat.Kind) chat.Value {
	v := k.object.Get(key)
	if v.Kind() == kind {
		return v
	}
	if v.Given() {
		k.failf(key, "want %s, got %s", kind, v.Kind())
	}
	return chat.Value{}
}

func (k keys) child(key string) keys {
	return keys{k.get(key, chat.KindObject), k.path + "." + key, k.err}
}

func (k keys) flag(key string, byDefault bool) bool {
	v := k.get(key, chat.KindBool)
	return v.True() || v.IsZero() && byDefault
}

// word returns a string that must not be empty.
func (k keys) word(key, byDefault string) string {
	v := k.get(key, chat.KindString)
	if v.IsZero() {
		return byDefault
	}
	if v.Text() == "" {
		k.failf(key, "is empty")
	}
	return v.Text()
}

func (k keys) pattern(key string) *pattern {
	source := k.get(key, chat.KindString)
	if source.IsZero() {
		return nil
	}
	p, err := compilePython(source.Text())
	if err != nil {
		k.failf(key, "%v", err)
	}
	return p
}

// delimiter reads literals under key or a pattern under key_pattern. It is nil if there is neither.
func (k keys) delimiter(key string) *pattern {
	v := k.object.Get(key)
	if v.IsZero() {
		return k.pattern(key + "_pattern")
	}
	if !k.object.Get(key + "_pattern").IsZero() {
		k.failf("", "has both %s and %s_pattern", key, key)
	}
	if v.Kind() != chat.KindArray {
		v = chat.Array(v)
	}
	literals, ok := nonEmptyStrings(v)
	if !ok {
		k.failf(key, "want a non-empty string or a non-empty list of them")
		return nil
	}
	p, err := compileLiterals(literals)
	if err != nil {
		k.failf(key, "%v", err)
	}
	return p
}

func nonEmptyStrings(list chat.Value) (texts []string, ok bool) {
	for _, item := range list.Items() {
		texts = append(texts, item.Text())
	}
	return texts, len(texts) > 0 && !slices.Contains(texts, "")
}
