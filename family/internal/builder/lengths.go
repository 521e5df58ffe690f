package builder

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/schema"
)

// boundedBefore keeps the end marker out of each raw string that has minLength or maxLength.
// XGrammar's tagged styles let such a string hold anything, so that it runs on past its own end.
func boundedBefore(end string, root chat.Value) chat.Value {
	var visit func(s chat.Value, isArgument bool, refs []string) chat.Value
	visit = func(s chat.Value, isArgument bool, refs []string) chat.Value {
		if ref := s.Get("$ref").Text(); ref != "" && !slices.Contains(refs, ref) && len(refs) < maxNesting {
			// The definition may also serve strings inside JSON, so a changed copy takes the reference's place.
			target := schema.Resolve(root, ref)
			if changed := visit(target, isArgument, append(refs[:len(refs):len(refs)], ref)); !changed.Equal(target) {
				return chat.Object(slices.Concat(s.Without("$ref").Members(), changed.Members())...)
			}
		}
		for _, m := range s.Members() {
			switch {
			case m.Key == "anyOf" || m.Key == "oneOf" || m.Key == "allOf":
				visitOption := func(option chat.Value) chat.Value { return visit(option, isArgument, refs) }
				s = s.With(m.Key, chat.ArrayOf(m.Value.Items(), visitOption))
			case m.Key == "additionalProperties" && !isArgument:
				s = s.With(m.Key, visit(m.Value, true, refs))
			case m.Key == "properties" && !isArgument:
				visitProperty := func(_ string, property chat.Value) chat.Value { return visit(property, true, refs) }
				s = s.With(m.Key, m.Value.Map(visitProperty))
			}
		}
		if isArgument {
			return lengthAsPattern(withoutRefusedPattern(s), end)
		}
		return s
	}
	if !schema.Uses(root, "minLength", "maxLength", "pattern") {
		return root
	}
	return visit(root, false, nil)
}

// lengthAsPattern replaces a string's length bounds with a pattern that cannot match across end.
func lengthAsPattern(s chat.Value, end string) chat.Value {
	least, _ := s.Get("minLength").Int()
	most, bounded := s.Get("maxLength").Int()
	marker := []rune(end)
	constrained := len(s.Without("pattern", "format", "enum", "const").Members()) < len(s.Members())
	if least == 0 && !bounded || bounded && most < max(len(marker), least) || constrained || len(marker) < 3 {
		return s
	}
	// For </arg_value>, a unit is any character but "<", or "<" and then
	// anything but "/", or "</" and then anything but "a".
	quoted := func(i int) string { return regexp.QuoteMeta(string(marker[i])) }
	first, second, third := quoted(0), quoted(1), quoted(2)
	plain := "[^" + first + "]"
	pattern := ""
	if bounded {
		pattern = fmt.Sprintf("%s{%d,%d}", plain, least, most)
		if most/3 >= max(least, 1) { // a unit is one to three characters long
			pattern += fmt.Sprintf("|(%s|%s[^%[2]s%[3]s]|%[2]s%[3]s[^%[2]s%[4]s]){%[5]d,%[6]d}",
				plain, first, second, third, least, most/3)
		}
	} else {
		// Without an upper bound, a unit can be any run of the marker's beginnings that then goes another way.
		var beginnings, departures []string
		for i := 1; i < len(marker); i++ {
			beginning := regexp.QuoteMeta(string(marker[:i]))
			beginnings = append(beginnings, beginning)
			departures = append(departures, beginning+"[^"+first+regexp.QuoteMeta(string(marker[i]))+"]")
		}
		run := "(" + strings.Join(beginnings, "|") + ")"
		pattern = fmt.Sprintf("(%s|%s*(%s)){%d,}%[2]s*|%[2]s{%[4]d,}", plain, run, strings.Join(departures, "|"), least)
	}
	return s.Without("minLength", "maxLength").With("pattern", chat.String("^("+pattern+")$"))
}
