package argumentgen

import (
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/schema"
)

// Mistake is a way to make arguments invalid. Its text names the operator in mutate's reports.
type Mistake string

// The mistakes that [Invalidate] makes.
const (
	WrongType     Mistake = "wrong-type"
	MissingKey    Mistake = "missing-key"
	UndeclaredKey Mistake = "undeclared-key"
)

// maxPlaces bounds the values that are changed in one call, since each change validates all of it.
const maxPlaces = 256

// Invalidate makes one mistake in the arguments of a recorded call, at each place in turn,
// and returns the variants that the validator refuses for it. Their names read "with null at /x".
func Invalidate(validator *schema.Validator, arguments chat.Value, mistake Mistake) (broken []Variant) {
	propose, keywords := wrongTypes, []string{"type", "enum", "const"}
	switch mistake {
	case MissingKey:
		propose, keywords = missingKeys, []string{"required"}
	case UndeclaredKey:
		propose, keywords = undeclaredKeys, []string{"required", "additionalProperties"}
	}
	intended := func(v schema.Violation) bool { return v.Keyword == "anyOf" || slices.Contains(keywords, v.Keyword) }
	places := 0
	var visit func(path string, v chat.Value, whole func(chat.Value) chat.Value)
	visit = func(path string, v chat.Value, whole func(chat.Value) chat.Value) {
		places++
		if places > maxPlaces {
			return
		}
		for _, c := range propose(path, v) {
			if value := whole(c.value); slices.ContainsFunc(validator.Violations(value), intended) {
				broken = append(broken,
					Variant{Name: c.name, Path: path, Value: value, Twin: arguments, Leaf: c.value, whole: whole})
			}
		}
		for i, m := range v.Members() {
			visit(path+"/"+m.Key, m.Value, func(child chat.Value) chat.Value { return whole(withChild(v, i, child)) })
		}
		if items := v.Items(); len(items) > 0 { // The first item stands for all.
			visit(path+"/0", items[0], func(child chat.Value) chat.Value { return whole(withChild(v, 0, child)) })
		}
	}
	visit("", arguments, func(v chat.Value) chat.Value { return v })
	return broken
}

// oneOfEachType holds no 0 or 1, which some formats take for a boolean.
var oneOfEachType = chat.MustParse(`["zzz", 77, 7.5, true, null, [], {}]`).Items()

func wrongTypes(path string, v chat.Value) (changes []change) {
	for _, other := range oneOfEachType {
		if path != "" && (other.Kind() != v.Kind() || other.String() == "7.5") {
			changes = append(changes, change{fmt.Sprintf("with %s at %s", other, path), "", other})
		}
	}
	return changes
}

func missingKeys(path string, v chat.Value) (changes []change) {
	for _, m := range v.Members()[:min(len(v.Members()), maxPlaces)] {
		changes = append(changes, change{fmt.Sprintf("without %s/%s", path, m.Key), "", v.Without(m.Key)})
	}
	return changes
}

// undeclaredKeys misspells each key and adds one. JSON Schema allows further keys unless it says
// otherwise, so mostly it is the misspelling of a required key that is invalid.
func undeclaredKeys(path string, v chat.Value) (changes []change) {
	if v.Kind() != chat.KindObject {
		return nil
	}
	for i, m := range v.Members()[:min(len(v.Members()), maxPlaces)] {
		members := slices.Clone(v.Members())
		members[i].Key += "_zzz"
		changes = append(changes,
			change{fmt.Sprintf("with %s/%s for %s", path, members[i].Key, m.Key), "", chat.Object(members...)})
	}
	return append(changes, change{fmt.Sprintf("with %s/zzz added", path), "", v.With("zzz", chat.Int(7))})
}
