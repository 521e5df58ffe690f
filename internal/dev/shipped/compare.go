package shipped

import (
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// A difference is one way in which a stored file is not what it should be.
type difference struct {
	Variant string       // empty for the file as a whole
	Cause   *cause.Cause // modified, missing or stale
	Field   string       // what was modified, such as "grammar"
}

func (d difference) String() string {
	switch {
	case d.Variant == "":
		return fmt.Sprintf("the file's %s is %s", d.Field, d.Cause.Name)
	case d.Field != "":
		return fmt.Sprintf("the %s of %s is %s", d.Field, d.Variant, d.Cause.Name)
	}
	return fmt.Sprintf("%s is %s", d.Variant, d.Cause.Name)
}

// compare returns how a stored file differs from a fresh one.
func compare(stored, fresh *cases.File) []difference {
	var differences []difference
	was, _ := chat.Parse(stored.Encode()) // a file that is too deep to parse has no members, and so differs
	now, _ := chat.Parse(fresh.Encode())
	for _, field := range changedKeys(was.Without("cases"), now.Without("cases")) {
		differences = append(differences, difference{Cause: cause.Modified, Field: field})
	}
	was, now = was.Get("cases"), now.Get("cases")
	for _, variant := range changedKeys(was, now) {
		switch {
		case was.Get(variant).IsZero():
			differences = append(differences, difference{Variant: variant, Cause: cause.Missing})
		case now.Get(variant).IsZero():
			differences = append(differences, difference{Variant: variant, Cause: cause.Stale})
		default:
			for _, field := range changedKeys(was.Get(variant), now.Get(variant)) {
				differences = append(differences, difference{variant, cause.Modified, field})
			}
		}
	}
	return differences
}

// changedKeys compares spellings, because a schema's key order shapes its grammar.
func changedKeys(a, b chat.Value) []string {
	var keys []string
	for _, m := range slices.Concat(a.Members(), b.Members()) {
		left, right := a.Get(m.Key), b.Get(m.Key)
		if (left.Kind() != right.Kind() || left.String() != right.String()) && !slices.Contains(keys, m.Key) {
			keys = append(keys, m.Key)
		}
	}
	return keys
}
