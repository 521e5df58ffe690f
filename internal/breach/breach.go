// Package breach changes valid arguments into invalid ones. It proposes changes
// blindly and keeps those that a JSON Schema validator refuses, so what it calls
// invalid owes nothing to XGrammar.
package breach

import (
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/schema"
)

// Kind is a way to break arguments. Its text names the operator in reports.
type Kind string

// The kinds of breach.
const (
	WrongType     Kind = "wrong-type"
	MissingKey    Kind = "missing-key"
	UndeclaredKey Kind = "undeclared-key"
)

// maxPlaces bounds the values that are changed in one call, since each change validates all of it.
const maxPlaces = 256

// Breach is a call's arguments with one change that makes them invalid.
type Breach struct {
	Name      string // such as "with null at /x"
	Arguments chat.Value
}

// Rules is a tool's schema.
type Rules struct{ validator *schema.Validator }

// NewRules compiles a schema. An absent one admits everything.
func NewRules(parameters chat.Value) (*Rules, error) {
	validator, err := schema.Compile(parameters)
	if err != nil {
		return nil, err
	}
	return &Rules{validator}, nil
}

// Fit reports whether arguments are valid.
func (r *Rules) Fit(arguments chat.Value) bool { return len(r.validator.Violations(arguments)) == 0 }

// change is another value for one place, and what to call that.
type change struct {
	name  string
	value chat.Value
}

// Breaches returns the changes of one kind that make valid arguments invalid, at every depth.
func (r *Rules) Breaches(arguments chat.Value, kind Kind) (breaches []Breach) {
	propose, keywords := wrongTypes, []string{"type", "enum", "const"}
	switch kind {
	case MissingKey:
		propose, keywords = missingKeys, []string{"required"}
	case UndeclaredKey:
		propose, keywords = undeclaredKeys, []string{"required", "additionalProperties"}
	}
	ofKind := func(v schema.Violation) bool { return v.Keyword == "anyOf" || slices.Contains(keywords, v.Keyword) }
	places := 0
	var visit func(path string, v chat.Value, put func(chat.Value) chat.Value)
	visit = func(path string, v chat.Value, put func(chat.Value) chat.Value) {
		if places++; places > maxPlaces {
			return
		}
		for _, c := range propose(path, v) {
			if broken := put(c.value); slices.ContainsFunc(r.validator.Violations(broken), ofKind) {
				breaches = append(breaches, Breach{c.name, broken})
			}
		}
		for _, m := range v.Members() {
			visit(path+"/"+m.Key, m.Value, func(inner chat.Value) chat.Value { return put(v.With(m.Key, inner)) })
		}
		if items := v.Items(); len(items) > 0 { // The first item stands for all.
			visit(path+"/0", items[0], func(inner chat.Value) chat.Value {
				return put(chat.Array(append([]chat.Value{inner}, items[1:]...)...))
			})
		}
	}
	visit("", arguments, func(v chat.Value) chat.Value { return v })
	return breaches
}

// strangers holds a value of each type. None is 0 or 1, which some formats take for a boolean.
var strangers = chat.MustParse(`["zzz", 77, 7.5, true, null, [], {}]`).Items()

func wrongTypes(path string, v chat.Value) (changes []change) {
	for _, stranger := range strangers {
		if path != "" && (stranger.Kind() != v.Kind() || stranger.String() == "7.5") {
			changes = append(changes, change{fmt.Sprintf("with %s at %s", stranger, path), stranger})
		}
	}
	return changes
}

func missingKeys(path string, v chat.Value) (changes []change) {
	for _, m := range v.Members()[:min(len(v.Members()), maxPlaces)] {
		changes = append(changes, change{fmt.Sprintf("without %s/%s", path, m.Key), v.Without(m.Key)})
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
		changes = append(changes, change{fmt.Sprintf("with %s/%s for %s", path, members[i].Key, m.Key), chat.Object(members...)})
	}
	return append(changes, change{fmt.Sprintf("with %s/zzz added", path), v.With("zzz", chat.Int(7))})
}
