package builder

import (
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/schema"
)

// furtherKeys returns the undeclared keys that a schema welcomes: each as a regular
// expression, with its value's schema. As in XGrammar, declaring keys rules
// out others unless the schema says otherwise.
func furtherKeys(root chat.Value) []chat.Member {
	if branches := schema.Alternatives(root); len(branches) == 1 {
		root = branches[0] // what a top-level $ref points to
	}
	properties, _ := schema.Properties(root, root)
	anyKey := undeclaredKey(properties)
	var rules []chat.Member
	for _, m := range root.Get("patternProperties").Members() {
		if !isWholeMatch(m.Key) {
			m.Key = anyKey
		}
		rules = append(rules, m)
	}
	switch rest := root.Get("additionalProperties"); {
	case rest.Equal(chat.Bool(false)):
	case rest.Given():
		rules = append(rules, chat.Member{Key: anyKey, Value: rest})
	case len(properties) == 0 && rules == nil && !takesNothing(root):
		rules = append(rules, chat.Member{Key: anyKey, Value: chat.Bool(true)})
	}
	return rules
}

// As in XGrammar's styles, an undeclared key is an identifier.
const (
	keyStart = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	keyRest  = "[a-zA-Z0-9_]*"
)

var asRanges = strings.NewReplacer(keyStart[:26], "a-z", keyStart[26:52], "A-Z", "0123456789", "0-9")

var identifier = regexp.MustCompile("^[a-zA-Z_]" + keyRest + "$")

// undeclaredKey returns a regular expression for the identifiers that name no
// property. A declared key that passed for a free one would escape its schema.
func undeclaredKey(properties []chat.Member) string {
	var declared []string
	for _, property := range properties {
		if identifier.MatchString(property.Key) {
			declared = append(declared, property.Key)
		}
	}
	if declared == nil {
		return "[a-zA-Z_]" + keyRest
	}
	return allBut(append(declared, ""), keyStart)
}

// allBut matches the rest of an identifier unless it is one of rests. Its next character is among first.
func allBut(rests []string, first string) string {
	byNext := map[string][]string{}
	for _, rest := range rests {
		if rest != "" {
			byNext[rest[:1]] = append(byNext[rest[:1]], rest[1:])
			first = strings.ReplaceAll(first, rest[:1], "")
		}
	}
	var options []string
	if first != "" {
		options = append(options, "["+asRanges.Replace(first)+"]"+keyRest)
	}
	for _, next := range slices.Sorted(maps.Keys(byNext)) {
		options = append(options, next+allBut(byNext[next], keyStart+"0123456789"))
	}
	group := "(" + strings.Join(options, "|") + ")"
	if !slices.Contains(rests, "") {
		group += "?"
	}
	return group
}

func choicesOf(s chat.Value) []chat.Value {
	return slices.Concat(s.Get("anyOf").Items(), s.Get("oneOf").Items())
}

// beyondXGrammar finds flags, lookaround, and the escapes that XGrammar's regular expressions lack.
var beyondXGrammar = regexp.MustCompile(`\(\?[^:]|\\[bBpPAzZk1-9]`)

// isWholeMatch reports whether a schema's pattern means the same to XGrammar, which matches the whole text.
func isWholeMatch(pattern string) bool {
	re, err := syntax.Parse(pattern, syntax.Perl)
	return err == nil && !beyondXGrammar.MatchString(pattern) && re.Op == syntax.OpConcat &&
		re.Sub[0].Op == syntax.OpBeginText && re.Sub[len(re.Sub)-1].Op == syntax.OpEndText
}
