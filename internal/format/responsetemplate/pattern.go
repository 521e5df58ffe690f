package responsetemplate

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// maxInstructions bounds the work that a pattern can ask for each character.
const maxInstructions = 4096

// pattern is a delimiter or a tag pattern, compiled for [search].
type pattern struct {
	prog     *syntax.Prog
	groups   []string // names by group number
	prefix   string   // what every match starts with
	literals []string // the alternatives, if it was given as literals
}

// compileLiterals returns the pattern that matches the longest of the literals.
func compileLiterals(literals []string) (*pattern, error) {
	quoted := slices.SortedFunc(slices.Values(literals), func(a, b string) int { return len(b) - len(a) })
	for i, literal := range quoted {
		quoted[i] = regexp.QuoteMeta(literal)
	}
	p, err := compilePython(strings.Join(quoted, "|"))
	if err == nil {
		p.literals = literals
	}
	return p, err
}

// compilePython compiles a pattern in the dialect of Python's regex module, with dot matching newline.
func compilePython(source string) (*pattern, error) {
	translated, err := translate(source)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(translated, syntax.Perl|syntax.DotNL)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("invalid or unsupported pattern: %s", bad.Code)
	} else if err != nil {
		return nil, err
	}
	prog, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	if len(prog.Inst) > maxInstructions {
		return nil, fmt.Errorf("the pattern is over the limit of %d instructions", maxInstructions)
	}
	prefix, _ := prog.Prefix()
	return &pattern{prog: prog, groups: tree.CapNames(), prefix: prefix}, nil
}

// names returns the names of the pattern's groups. A nil pattern has none.
func (p *pattern) names() []string {
	if p == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.groups), func(name string) bool { return name == "" })
}

// captured returns the text of each named group that took part in a match.
func (p *pattern) captured(text string, match []int) map[string]string {
	groups := map[string]string{}
	for i, name := range p.groups {
		if name != "" && match[2*i] >= 0 {
			groups[name] = text[match[2*i]:match[2*i+1]]
		}
	}
	return groups
}

// Python's shorthand classes cover all of Unicode, and Go's only ASCII.
const wordClass = `\pL\pM\p{Nd}\p{Nl}\p{Pc}\x{200C}\x{200D}`

var shorthands = map[byte]string{'w': wordClass, 'd': `\p{Nd}`, 's': `\t-\r\x85\p{Z}`}

var (
	unsupported = []struct {
		what  string
		start *regexp.Regexp
	}{
		{"lookaround", regexp.MustCompile(`^\(\?<?[=!]`)},
		{"a backreference", regexp.MustCompile(`^(\\[1-9]|\\g<|\(\?P=)`)},
		{"an atomic group", regexp.MustCompile(`^\(\?>`)},
		{"a possessive quantifier", regexp.MustCompile(`^[*+?]\+`)},
	}
	codePoint    = regexp.MustCompile(`^\\(?:u([[:xdigit:]]{4})|U([[:xdigit:]]{8}))`)
	upperBounded = regexp.MustCompile(`^\{,\d*\}`)
	classStart   = regexp.MustCompile(`^\[\^?\]?`) // a bracket that comes first is a member
	posixClass   = regexp.MustCompile(`^\[:\^?[a-z]+:\]`)
)

// translate respells what Python and Go write differently, and names what Go cannot do.
func translate(source string) (string, error) {
	var out strings.Builder
	inClass := false
	for rest := source; rest != ""; {
		for _, u := range unsupported {
			if found := u.start.FindString(rest); found != "" && !inClass {
				return "", fmt.Errorf("%s is not supported, at %q", u.what, found)
			}
		}
		from, to := rest[:1], ""
		switch {
		case rest[0] == '\\' && len(rest) > 1:
			from, to = translateEscape(rest, inClass)
		case inClass && posixClass.MatchString(rest):
			from = posixClass.FindString(rest)
		case inClass:
			inClass = rest[0] != ']'
		case rest[0] == '[':
			from, inClass = classStart.FindString(rest), true
		case upperBounded.MatchString(rest):
			from, to = "{,", "{0,"
		}
		if to == "" {
			to = from
		}
		out.WriteString(to)
		rest = rest[len(from):]
	}
	return out.String(), nil
}

// translateEscape returns the escape that starts rest, and Go's spelling if it has another.
func translateEscape(rest string, inClass bool) (from, to string) {
	if m := codePoint.FindStringSubmatch(rest); m != nil {
		return m[0], `\x{` + m[1] + m[2] + `}`
	}
	letter := rest[1]
	members, shorthand := shorthands[letter|0x20]
	switch {
	case letter == 'Z':
		return rest[:2], `\z`
	case !shorthand:
		return rest[:2], ""
	case letter < 'a':
		members = complement(members)
	}
	if !inClass {
		members = "[" + members + "]"
	}
	return rest[:2], members
}

// complement spells out the characters outside a class, because classes do not nest.
func complement(members string) string {
	class, _ := syntax.Parse("[^"+members+"]", syntax.Perl) // members is one of the shorthands
	var out strings.Builder
	for bounds := range slices.Chunk(class.Rune, 2) {
		fmt.Fprintf(&out, `\x{%x}-\x{%x}`, bounds[0], bounds[1])
	}
	return out.String()
}
