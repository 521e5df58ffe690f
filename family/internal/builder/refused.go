package builder

import (
	"regexp"

	"github.com/tokenzero/tokenzero/chat"
)

// refusedRegex finds lookarounds, flags, word boundaries, Unicode classes and backreferences.
var refusedRegex = regexp.MustCompile(`\(\?(<?[=!]|[a-zA-Z-])|\\[bBpPk1-9]`)

// withoutRefusedPattern leaves a raw string free where XGrammar's tagged styles would refuse the whole
// grammar for its pattern, or where the free text around a match could run past the value's end.
func withoutRefusedPattern(s chat.Value) chat.Value {
	if pattern := s.Get("pattern").Text(); refusedRegex.MatchString(pattern) || matchesParts(pattern) {
		return s.Without("pattern")
	}
	return s
}
