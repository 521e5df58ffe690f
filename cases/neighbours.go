package cases

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/vocab"
)

// separateNeighbours adds to part, some of v's tokens, those that keep XGrammar's masks on it what they are on v.
//
// XGrammar sorts the tokens, and masks out with a refused token all that follow it and contain it,
// where it means those that begin with it. In a whole vocabulary other tokens stand between
// "}\n" and "}}\n". In a part of one they may not, and the second is lost with the first.
func separateNeighbours(part map[int]vocab.Token, v *vocab.Vocab) {
	for added := true; added; {
		added = false
		texts := make([]string, 0, len(part))
		for _, token := range part {
			texts = append(texts, token.Text)
		}
		slices.Sort(texts)
		for i := 1; i < len(texts); i++ {
			if token, ok := separator(texts[i-1], texts[i], v); ok {
				part[token.ID], added = token, true
			}
		}
	}
}

// separator returns the shortest token of v that parts two neighbours, if they need it and there is one.
func separator(first, second string, v *vocab.Vocab) (best vocab.Token, ok bool) {
	shared := tokens.CommonPrefix([]byte(first), []byte(second))
	if shared == len(first) || !strings.Contains(second, first[:shared+1]) {
		return best, false
	}
	for token := range v.All() {
		between := first < token.Text && token.Text < second
		if between && !strings.Contains(token.Text, first[:shared+1]) && (!ok || len(token.Text) < len(best.Text)) {
			best, ok = token, true
		}
	}
	return best, ok
}
