package report

import (
	"encoding/base64"
	"html/template"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/wire/prettyjson"
)

// htmlFinding is a finding with its generation laid out token by token.
type htmlFinding struct {
	finding.Finding
	Tokens        []htmlToken
	Before, After int // tokens left out
	Wanted, Got   htmlValue
	Request       string
	CaseFile      template.URL // a data URL, to save it from the page
}

type htmlToken struct {
	finding.Token
	Index int
	Class string
	Break bool // the token ends a line
}

// htmlValue is a text cut around the part that differs from its counterpart.
type htmlValue struct{ Before, Differs, After string }

func newFinding(f finding.Finding, withCaseFile bool) htmlFinding {
	shown := htmlFinding{Finding: f}
	shown.Wanted, shown.Got = splitDifference(f.Expected, f.Actual)
	if f.Repro == nil {
		return shown
	}
	if f.Repro.Request.Given() {
		shown.Request = string(prettyjson.Format(f.Repro.Request, nil))
	}
	if withCaseFile && len(f.Repro.CaseFile) > 0 {
		encoded := base64.StdEncoding.EncodeToString(f.Repro.CaseFile)
		shown.CaseFile = template.URL("data:application/json;base64," + encoded)
	}
	tokens, failing := f.Repro.Tokens, -1
	if f.TokenIndex != nil {
		failing = *f.TokenIndex
	}
	shown.Before = max(0, min(failing-maxShownTokens/2, len(tokens)-maxShownTokens))
	shown.After = max(0, len(tokens)-shown.Before-maxShownTokens)
	for i := shown.Before; i < len(tokens)-shown.After; i++ {
		token := htmlToken{Token: tokens[i], Index: i, Break: strings.HasSuffix(tokens[i].Text, "\n")}
		if i == failing {
			token.Class = "failing"
		} else if failing >= 0 && i > failing {
			token.Class = "later"
		}
		shown.Tokens = append(shown.Tokens, token)
	}
	return shown
}

// splitDifference marks the whole words that lie between the common start and
// end of two texts. Texts with little in common get no mark.
func splitDifference(a, b string) (htmlValue, htmlValue) {
	start, end := commonEnds(a, b)
	inWord := func(r rune) bool { return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) }
	start, end = len(strings.TrimRightFunc(a[:start], inWord)), len(strings.TrimLeftFunc(a[len(a)-end:], inWord))
	if 4*(start+end) < min(len(a), len(b)) || start+end < 4 {
		return htmlValue{After: a}, htmlValue{After: b}
	}
	split := func(text string) htmlValue {
		before := safetext.Tail(text[:start], maxShownBytes/2)
		return htmlValue{before, text[start : len(text)-end], text[len(text)-end:]}
	}
	return split(a), split(b)
}
