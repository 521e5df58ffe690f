package builder

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/schema"
)

// anyJSONText matches any text as a JSON string spells it.
const anyJSONText = `(?:[^"\\\x00-\x1f]|\\["\\/bfnrt])*`

// patternPart splits a pattern far enough to tell its bars and parentheses from those in escapes and classes.
var patternPart = regexp.MustCompile(`(?s)\\.|\[\^?(?:\\.|[^\]\\])*\]|.`)

// schemaNode hands a schema to one of XGrammar's styles. A JSON Schema pattern may match any part of a string, and
// XGrammar matches the whole, so under "^lot" it would refuse "lot-42". Each open end therefore takes any text.
func schemaNode(root chat.Value, style string) grammar.Format {
	return grammar.Schema(rewritePatterns(root, func(pattern string) chat.Value {
		var padded []string
		for _, option := range alternatives(pattern) {
			first, last := option[0], option[len(option)-1]
			text := strings.Join(option, "")
			if first != "^" {
				text = "^" + anyJSONText + text
			}
			if last != "$" {
				text += anyJSONText + "$"
			}
			padded = append(padded, text)
		}
		return chat.String(strings.Join(padded, "|"))
	}), style)
}

// rewritePatterns replaces each pattern that may match a part of a string. An absent value removes it.
func rewritePatterns(root chat.Value, rewrite func(pattern string) chat.Value) chat.Value {
	if !schema.Uses(root, "pattern") {
		return root
	}
	return schema.Rewrite(root, func(s chat.Value, _ string) chat.Value {
		if pattern := s.Get("pattern").Text(); matchesParts(pattern) && !beyondXGrammar.MatchString(pattern) {
			return s.With("pattern", rewrite(pattern))
		}
		return s
	})
}

func matchesParts(pattern string) bool {
	return pattern != "" && slices.ContainsFunc(alternatives(pattern), func(option []string) bool {
		return option[0] != "^" || option[len(option)-1] != "$"
	})
}

// alternatives returns the parts of each alternative at the top of a pattern. None is empty.
func alternatives(pattern string) [][]string {
	options, depth := [][]string{nil}, 0
	for _, part := range patternPart.FindAllString(pattern, -1) {
		switch {
		case part == "|" && depth == 0:
			options = append(options, nil)
			continue
		case part == "(":
			depth++
		case part == ")":
			depth--
		}
		options[len(options)-1] = append(options[len(options)-1], part)
	}
	for i := range options {
		if options[i] == nil {
			options[i] = []string{""}
		}
	}
	return options
}
