package builder

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

const anyPythonValue = `any ::= string | number | boolean | null | "[" (any (", " any)*)? "]" | ` +
	`"{" (string ": " any (", " string ": " any)*)? "}"
integer ::= "-"? ("0" | [1-9] [0-9]*)
number ::= integer ("." [0-9]+)? ([eE] [+-]? [0-9]+)?
boolean ::= "True" | "False"
null ::= "None"
string ::= "'" ([^'\\\n] | escape)* "'" | "\"" ([^"\\\n] | escape)* "\""
escape ::= "\\" ([\\'"abfnrtv] | "x" [0-9a-fA-F]{2} | "u" [0-9a-cA-CefEF] [0-9a-fA-F]{3} | "U000" [0-9a-fA-F]{5})
`

// maxRules bounds the schemas that get a rule of their own. Any value will do for the rest.
const maxRules = 200

// pythonRules is a value as Python's repr() writes it, in EBNF. A structural tag cannot refer to itself,
// and rules can, as a recursive schema needs. They enforce types, literals and keys, and no bounds.
func pythonRules(root, s chat.Value) grammar.Format {
	r := &rules{root: root, names: map[string]string{}}
	return grammar.EBNF("root ::= " + r.value(s) + "\n" + r.text.String() + anyPythonValue)
}

type rules struct {
	root  chat.Value
	names map[string]string // of each schema's rule
	count int
	text  strings.Builder
}

func (r *rules) newName() string {
	r.count++
	return fmt.Sprint("rule", r.count)
}

func (r *rules) define(name string, options ...string) string {
	fmt.Fprintf(&r.text, "%s ::= %s\n", name, strings.Join(options, " | "))
	return name
}

// value returns the name of the rule for s.
func (r *rules) value(s chat.Value) string {
	if name, ok := r.names[s.String()]; ok {
		return name
	} else if len(schema.Types(r.root, s)) == 0 || len(r.names) >= maxRules {
		return "any"
	}
	name := r.newName()
	r.names[s.String()] = name
	var options []string
	for _, option := range schema.ByType(r.root, s) {
		switch literals := schema.Literals(r.root, option.Schema); {
		case len(literals) > 0:
			for _, v := range literals {
				options = append(options, chat.String(syntax.Repr(v)).String())
			}
		case option.Type == "array":
			options = append(options, fmt.Sprintf(`"[" (%s (", " %[1]s)*)? "]"`, r.value(option.Schema.Get("items"))))
		case option.Type == "object":
			for _, branch := range schema.Alternatives(schema.Detach(r.root, option.Schema)) {
				options = append(options, `"{" `+r.members(branch)+` "}"`)
			}
		default:
			options = append(options, option.Type)
		}
	}
	return r.define(name, options...)
}

// members builds an object's members from the last: first is the list from
// a member on, and rest the same after a comma.
func (r *rules) members(object chat.Value) string {
	first, rest := `""`, `""`
	if further := furtherKeys(object); further != nil {
		var values []string
		for _, rule := range further {
			values = append(values, r.value(rule.Value))
		}
		member := `string ": " (` + strings.Join(values, " | ") + ")"
		rest = r.define(r.newName(), `(", " `+member+")*")
		first = r.define(r.newName(), `""`, member+" "+rest)
	}
	properties, required := schema.Properties(object, object)
	for _, property := range slices.Backward(properties) {
		if property.Value.Equal(chat.Bool(false)) {
			continue
		}
		key := chat.String(syntax.Repr(chat.String(property.Key)) + ": ").String()
		member := key + " " + r.value(property.Value) + " " + rest
		firsts, rests := []string{member}, []string{`", " ` + member}
		if !slices.Contains(required, property.Key) {
			firsts = append(firsts, first)
			rests = append(rests, rest)
		}
		first, rest = r.define(r.newName(), firsts...), r.define(r.newName(), rests...)
	}
	return first
}
