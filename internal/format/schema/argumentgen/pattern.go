package argumentgen

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/internal/format/schema"
)

// matching returns a text that matches a pattern, with a length in the range, if one turns up.
func (b *builder) matching(pattern string, least, most int) string {
	exact, err := schema.CompilePattern(pattern)
	outline, lookaheads := outlineOf(pattern)
	if err != nil || outline == nil {
		return ""
	}
	var text string
	for attempt := range attempts {
		var out, wanted strings.Builder
		b.expand(&out, outline, []int{2, least, least / 2, b.random.IntN(least + 2)}[min(attempt, 3)])
		text = out.String()
		if !exact.MatchString(text) {
			// Begin with what the lookaheads ask for: "A7" for ^(?=.*[A-Z])(?=.*\d).{8,}$.
			for _, lookahead := range lookaheads {
				b.expand(&wanted, lookahead, 0)
			}
			rest := []rune(text)
			text = wanted.String() + string(rest[min(len(rest), utf8.RuneCountInString(wanted.String())):])
		}
		if n := utf8.RuneCountInString(text); least <= n && n <= most && exact.MatchString(text) {
			break
		}
	}
	return text
}

var (
	// patternToken splits a pattern far enough to tell its parentheses from those in escapes and classes.
	patternToken  = regexp.MustCompile(`(?s)\\.|\[\^?(?:\\.|[^\]\\])*\]|\(\?<?[=!]|\{\d+,\d+\}|.`)
	unicodeEscape = regexp.MustCompile(`\\u(?:([[:xdigit:]]{4})|\{([[:xdigit:]]+)\})`)
	longRepeat    = regexp.MustCompile(`^\{(\d+),\d{2,}\}$`)
	backreference = regexp.MustCompile(`^\\[1-9]$`)
)

// outlineOf parses as much of an ECMA-262 pattern as Go's syntax can hold, and its positive lookaheads apart.
// The outline may match more than the pattern does. It is nil if even that cannot be parsed.
func outlineOf(pattern string) (outline *syntax.Regexp, lookaheads []*syntax.Regexp) {
	if whole, err := syntax.Parse(pattern, syntax.Perl); err == nil {
		return whole, nil
	}
	var kept, lookaround strings.Builder
	opener, depth := "", 0
	for _, token := range patternToken.FindAllString(unicodeEscape.ReplaceAllString(pattern, `\x{$1$2}`), -1) {
		opens := strings.HasPrefix(token, "(")
		switch {
		case depth == 0 && opens && token != "(":
			opener, depth = token, 1
			lookaround.Reset()
		case depth == 0 && token == "[^]":
			kept.WriteString(".")
		case depth == 0 && !backreference.MatchString(token):
			kept.WriteString(longRepeat.ReplaceAllString(token, "{$1,}"))
		case depth == 1 && token == ")":
			depth = 0
			if re, err := syntax.Parse(lookaround.String(), syntax.Perl); err == nil && opener == "(?=" {
				lookaheads = append(lookaheads, re)
			}
		case depth > 0:
			lookaround.WriteString(token)
			if opens {
				depth++
			} else if token == ")" {
				depth--
			}
		}
	}
	outline, _ = syntax.Parse(kept.String(), syntax.Perl)
	return outline, lookaheads
}

// expand writes a match of re, in which each loop runs about as often as asked.
func (b *builder) expand(out *strings.Builder, re *syntax.Regexp, loops int) {
	repeat := func(least, most int) {
		if most < 0 {
			most = maxText
		}
		for i := 0; i < max(least, min(loops, most)) && out.Len() < 4*maxText; i++ {
			b.expand(out, re.Sub[0], min(loops, 2))
		}
	}
	switch re.Op {
	case syntax.OpLiteral:
		out.WriteString(string(re.Rune))
	case syntax.OpCharClass:
		out.WriteRune(b.member(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		out.WriteRune(b.member([]rune{'a', 'z'}))
	case syntax.OpConcat, syntax.OpCapture:
		for _, part := range re.Sub {
			b.expand(out, part, loops)
		}
	case syntax.OpAlternate:
		b.expand(out, re.Sub[b.random.IntN(len(re.Sub))], loops)
	case syntax.OpStar:
		repeat(0, -1)
	case syntax.OpPlus:
		repeat(1, -1)
	case syntax.OpQuest:
		repeat(0, 1)
	case syntax.OpRepeat:
		repeat(re.Min, re.Max)
	}
}

// member returns a character of a class, given as ranges: a plain one if it has any.
func (b *builder) member(ranges []rune) rune {
	for _, pool := range []string{"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ123456789", "0 _-.,:/+@"} {
		var inside []rune
		for _, r := range pool {
			for i := 0; i < len(ranges); i += 2 {
				if ranges[i] <= r && r <= ranges[i+1] {
					inside = append(inside, r)
				}
			}
		}
		if len(inside) > 0 {
			return inside[b.random.IntN(len(inside))]
		}
	}
	if len(ranges) == 0 {
		return 'a'
	}
	return ranges[0]
}
