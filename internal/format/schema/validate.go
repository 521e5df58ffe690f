package schema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/tokenzero/tokenzero/chat"
)

// Validator judges values by a JSON Schema. It is safe for concurrent use.
type Validator struct{ schema *jsonschema.Schema }

// Compile returns a validator for s. An absent schema admits everything.
// The keywords that [Judgeable] leaves out are not looked at.
func Compile(s chat.Value) (*Validator, error) {
	if s.IsZero() {
		s = chat.Bool(true)
	}
	if err := checkSize(s); err != nil {
		return nil, err
	}
	s, _ = Judgeable(s)
	const location = "urn:tokenzero:schema"
	compiler := jsonschema.NewCompiler()
	compiler.UseRegexpEngine(func(source string) (jsonschema.Regexp, error) { return CompilePattern(source) })
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(location, plain(Modern(s))); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(location)
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if failure, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			return nil, fmt.Errorf("invalid JSON Schema: %s", firstReason(failure))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("invalid JSON Schema: %s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return &Validator{compiled}, nil
}

// firstReason returns one leaf of the tree in which the library says what is wrong with a schema.
func firstReason(failure *jsonschema.ValidationError) Violation {
	for len(failure.Causes) > 0 {
		failure = slices.MinFunc(failure.Causes, func(a, b *jsonschema.ValidationError) int {
			return slices.Compare(a.InstanceLocation, b.InstanceLocation)
		})
	}
	return violations(failure, message.NewPrinter(language.English))[0]
}

// Violation is one keyword that a value breaks.
type Violation struct {
	Keyword string // such as "maxLength"
	Path    string // a JSON pointer into the value
	Message string
}

func (v Violation) String() string { return fmt.Sprintf("at %q: %s", v.Path, v.Message) }

// Violations returns what is wrong with a value, or nothing if it fits.
func (v *Validator) Violations(value chat.Value) []Violation {
	failure, failed := errors.AsType[*jsonschema.ValidationError](v.schema.Validate(plain(value)))
	if !failed {
		return nil
	}
	return violations(failure, message.NewPrinter(language.English))
}

func violations(failure *jsonschema.ValidationError, printer *message.Printer) []Violation {
	keyword := ""
	if path := failure.ErrorKind.KeywordPath(); len(path) > 0 {
		keyword = path[0]
	}
	// The causes below anyOf and oneOf are alternatives, and none of them alone is at fault.
	// Those below propertyNames are about a key, and would pass for faults of the value.
	if len(failure.Causes) == 0 || keyword == "anyOf" || keyword == "oneOf" || keyword == "propertyNames" {
		path := strings.Join(append([]string{""}, failure.InstanceLocation...), "/")
		return []Violation{{keyword, path, failure.ErrorKind.LocalizedString(printer)}}
	}
	var all []Violation
	for _, cause := range failure.Causes {
		all = append(all, violations(cause, printer)...)
	}
	slices.SortFunc(all, func(a, b Violation) int { // the library walks maps, so its order varies
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Keyword, b.Keyword))
	})
	return all
}

// plain converts a value to the maps and slices that the library takes.
func plain(v chat.Value) any {
	switch v.Kind() {
	case chat.KindBool:
		return v.True()
	case chat.KindNumber:
		return json.Number(v.String())
	case chat.KindString:
		return v.Text()
	case chat.KindArray:
		items := make([]any, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = plain(item)
		}
		return items
	case chat.KindObject:
		members := make(map[string]any, len(v.Members()))
		for _, m := range v.Members() {
			members[m.Key] = plain(m.Value)
		}
		return members
	}
	return nil
}

// Admits reports whether a value fits.
func (v *Validator) Admits(value chat.Value) bool { return v.schema.Validate(plain(value)) == nil }

// Admits reports whether s is a valid schema and value fits it.
func Admits(s, value chat.Value) bool {
	v, err := Compile(s)
	return err == nil && v.Admits(value)
}
