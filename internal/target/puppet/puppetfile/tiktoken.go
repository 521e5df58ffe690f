package puppetfile

import (
	"slices"

	"github.com/tokenzero/tokenzero/vocab"
)

// fromRanks converts a tiktoken vocabulary, which lists no merges: a token's ID is the rank of the merge that makes it.
func fromRanks(v *vocab.Vocab) bpe {
	t := bpe{kind: "gpt2", pre: converter().Tiktoken, spellings: map[int]string{}}
	for token := range v.All() {
		if token.Added {
			continue
		}
		t.spellings[token.ID] = printable(token.Text)
		if parts := partsBefore(v, token); len(parts) == 2 {
			t.merges = append(t.merges, printable(parts[0])+" "+printable(parts[1]))
		}
	}
	return t
}

// partsBefore encodes a token's text with only the merges that rank before it.
func partsBefore(v *vocab.Vocab, token vocab.Token) []string {
	parts := make([]string, len(token.Text))
	for i := range parts {
		parts[i] = token.Text[i : i+1]
	}
	for len(parts) > 2 {
		best, at := token.ID, -1
		for i := range len(parts) - 1 {
			if rank, ok := v.Lookup(parts[i] + parts[i+1]); ok && rank < best {
				best, at = rank, i
			}
		}
		if at < 0 {
			break
		}
		parts = slices.Replace(parts, at, at+2, parts[at]+parts[at+1])
	}
	return parts
}

// printable spells bytes as byte-level BPE does: those that do not print become the characters from U+0100 on.
func printable(text string) string {
	runes := make([]rune, len(text))
	for i, b := range []byte(text) {
		switch r := rune(b); {
		case b <= ' ':
			runes[i] = 0x100 + r
		case b >= 0x7f && b <= 0xa0:
			runes[i] = 0x121 + r - 0x7f
		case b == 0xad:
			runes[i] = 0x143
		default:
			runes[i] = r
		}
	}
	return string(runes)
}
