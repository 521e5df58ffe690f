package puppeteer

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/vocab"
)

// shown is a token as an answer's logprobs give it. Servers differ: llama.cpp has the ID, joins the tokens of one
// character, and gives a control token no text; Ollama has U+FFFD for a part of a character, and omits the stop token.
type shown struct {
	id   int // -1 if it is not given
	text string
}

func shownTokens(played script.Played) (all []shown) {
	for _, event := range played.Events {
		ids, _ := openai.TokenIDs(event.Get("__verbose"), "tokens")
		for _, id := range ids {
			all = append(all, shown{id: id})
		}
		for _, choice := range event.Get("choices").Items() {
			for _, entry := range choice.Get("logprobs").Get("content").Items() {
				id, given := entry.Get("id").Int()
				if !given {
					id = -1
				}
				all = append(all, shown{id, entry.Get("token").Text()})
			}
		}
	}
	return all
}

// countFits reports whether the number of tokens that the server generated, if it says, is the script's.
// Some leave the stop token out of it, and a stop string ends a script early.
func countFits(s script.Script, played script.Played) bool {
	got, want := played.OutputTokens, len(s.IDs)
	return got == 0 || got == want || got < want && hasStopStrings(s.Request) || got == want-1 && !s.Cut
}

func hasStopStrings(request chat.Request) bool { return request.Extra.Get("stop").Given() }

// written returns the tokens that the model wrote, up to and including the first that is not the script's (-1 if
// unknown), and whether there was none such. The tokens are nil if the server does not show them.
func written(v *vocab.Vocab, s script.Script, played script.Played) (ids []int, followed bool) {
	tokens := shownTokens(played)
	partial := lo.CountBy(s.IDs, func(id int) bool { return !utf8.ValidString(v.Text(id)) })
	// A list without IDs that is too short for the answer leaves something out, such as the reasoning.
	if len(tokens) == 0 && played.OutputTokens != 1 ||
		len(tokens) > 0 && tokens[0].id < 0 && len(tokens) < played.OutputTokens-1-partial {
		return nil, countFits(s, played)
	}
	at := 0
	for _, token := range tokens {
		if at == len(s.IDs) {
			break
		}
		n := matches(v, s.IDs[at:], token)
		if n == 0 {
			other, known := token.id, token.id >= 0
			if !known {
				other, known = v.Lookup(token.text)
				if !known {
					other = -1
				}
			}
			return append(slices.Clone(s.IDs[:at]), other), false
		}
		at += n
	}
	if at == len(s.IDs) {
		return s.IDs, true
	}
	// The list ends early. The next token is one that ends a turn, or half a character, or the grammar put a stop token
	// in its place.
	next, _ := v.Token(s.IDs[at])
	if next.Added || !utf8.ValidString(next.Text) || played.OutputTokens <= at || hasStopStrings(s.Request) ||
		s.Cut && played.Cut() {
		if at == len(s.IDs)-1 {
			at++
		}
		return s.IDs[:at:at], true
	}
	return append(slices.Clone(s.IDs[:at]), -1), false
}

// matches returns how many of the first ids a shown token stands for, or 0 if it is another token.
func matches(v *vocab.Vocab, ids []int, token shown) int {
	first, _ := v.Token(ids[0])
	if utf8.ValidString(first.Text) {
		if token.id == first.ID || token.id < 0 && (token.text == first.Text || first.Special && token.text == "") {
			return 1
		}
		return 0
	}
	for n := 2; n <= len(ids) && !utf8.ValidString(v.Decode(ids[:n-1])); n++ {
		if v.Decode(ids[:n]) == token.text {
			return n
		}
	}
	// Half a character has no text that servers agree on, so any but that of a whole token will do.
	if _, whole := v.Lookup(token.text); token.id == first.ID ||
		token.id < 0 && (!whole || strings.ContainsRune(token.text, utf8.RuneError)) {
		return 1
	}
	return 0
}

// quotesScript reports whether an error ends in the end of the script, as llama.cpp's "Failed to parse input at
// pos 41: <tool_call>…" does. The parser then failed on our text, and not on what a grammar made of it.
func quotesScript(m *model.Model, s script.Script, failure error) bool {
	status, ok := errors.AsType[*httpjson.StatusError](failure)
	if !ok {
		return false
	}
	const shortest = 8 // bytes; less could be chance
	_, quote, _ := strings.Cut(status.Message, ": ")
	text := m.Vocab().Decode(lo.Without(s.IDs, m.StopIDs()...))
	return len(quote) >= shortest && strings.HasSuffix(safetext.Line(strings.TrimSpace(text)), quote)
}
