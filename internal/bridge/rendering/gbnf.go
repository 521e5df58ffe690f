package rendering

import (
	"regexp"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
)

// wordTrigger and tokenTrigger are the types of llama.cpp's triggers that are plain text. The others are patterns.
const tokenTrigger, wordTrigger = 0, 1

// DecodeGBNF reads the grammar in the generation_settings that llama-server returns when it runs with -v.
// It is nil if there is none, or if it starts on a pattern.
func DecodeGBNF(settings chat.Value) *grammar.Grammar {
	source := settings.Get("grammar").Text()
	if source == "" {
		return nil
	}
	format := grammar.EBNF(groupRepeats(spellEmptyAlternatives(source)))
	if !settings.Get("grammar_lazy").True() {
		// Such a grammar also describes the end of the prompt, which the server feeds it first.
		format = tokens.MarkGBNF(format, settings.Get("generation_prompt").Text())
		return &grammar.Grammar{Format: format, Coverage: grammar.FromTokenZero}
	}
	var triggers []string
	for _, trigger := range settings.Get("grammar_triggers").Items() {
		if kind, _ := trigger.Get("type").Int(); kind != tokenTrigger && kind != wordTrigger {
			return nil
		}
		triggers = append(triggers, trigger.Get("value").Text())
	}
	// A lazy grammar starts at its trigger, and takes the trigger's text first.
	format = grammar.Sequence(grammar.Text(triggers...), grammar.Optional(format))
	return &grammar.Grammar{Format: tokens.MarkGBNF(format, ""), Coverage: grammar.FromTokenZero}
}

// gbnfPart is a literal, a character class, a comment, a name, a count, a run of blanks, or one sign.
var gbnfPart = regexp.MustCompile(`"(?:\\.|[^"\\])*"|\[(?:\\.|[^\]\\])*\]|#.*|[\w-]+|\{[\d, ]*\}|[ \t]+|::=|(?s:.)`)

// spellEmptyAlternatives writes "" where GBNF leaves an alternative empty, which XGrammar's EBNF does not take.
func spellEmptyAlternatives(source string) string {
	var out strings.Builder
	opened, depth := false, 0 // an alternative has begun, and holds nothing yet
	for _, part := range gbnfPart.FindAllString(source+"\n", -1) {
		endsRule := part == "\n" && depth == 0
		if opened && (part == "|" || part == ")" || endsRule) {
			out.WriteString(`"" `)
		}
		out.WriteString(part)
		switch part {
		case "(":
			depth++
		case ")":
			depth--
		}
		if endsRule || strings.TrimSpace(part) != "" {
			opened = part == "::=" || part == "|" || part == "("
		}
	}
	return out.String()
}

// groupRepeats writes (a*)? for a*?, since XGrammar's EBNF takes only one sign of repetition after an item.
func groupRepeats(source string) string {
	parts := gbnfPart.FindAllString(source, -1)
	var groups []int // where the open ones begin
	item, repeated := 0, false
	for i, part := range parts {
		switch {
		case strings.TrimSpace(part) == "":
		case strings.Contains("*+?{", part[:1]):
			if repeated {
				parts[item], parts[i] = "("+parts[item], ")"+part
			}
			repeated = true
		case part == "(":
			groups = append(groups, i)
			repeated = false
		case part == ")" && len(groups) > 0:
			item, groups, repeated = groups[len(groups)-1], groups[:len(groups)-1], false
		default:
			item, repeated = i, false
		}
	}
	return strings.Join(parts, "")
}
