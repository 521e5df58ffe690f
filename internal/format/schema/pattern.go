package schema

import (
	"regexp"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// matchTimeout ends a match that backtracks without end, as ^(a+)+$ can.
const matchTimeout = time.Second

// Pattern is a compiled "pattern" keyword.
type Pattern interface {
	MatchString(text string) bool
	String() string
}

// CompilePattern compiles a regular expression of ECMA-262, as JSON Schema prescribes. Pydantic passes
// on what its author wrote for Rust or Python, such as (?P<name>…), so that dialect is the second choice.
func CompilePattern(source string) (Pattern, error) {
	re, err := regexp2.Compile(source, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		if re2, err := regexp.Compile(source); err == nil {
			return re2, nil
		}
		// Without the u flag ECMA-262 takes more, such as the escape \- outside a class.
		if re, err = regexp2.Compile(source, regexp2.ECMAScript); err != nil {
			return nil, err
		}
	}
	re.MatchTimeout = matchTimeout
	return ecmaPattern{re}, nil
}

type ecmaPattern struct{ *regexp2.Regexp }

// MatchString counts a time-out as no match: backtracking explodes on the texts that fail.
func (p ecmaPattern) MatchString(text string) bool {
	matched, _ := p.Regexp.MatchString(text)
	return matched
}
