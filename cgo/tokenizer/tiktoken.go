package tokenizer

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tokenzero/tokenzero/cgo/internal/rust"
	"github.com/tokenzero/tokenzero/vocab"
)

// FromTiktoken loads a file of base64 tokens and their ranks. Text is cut into
// pieces by the regular expression pattern. It also returns the tokens, the
// added ones among them.
func FromTiktoken(ranks []byte, added []vocab.Token, pattern string) (*Tokenizer, []vocab.Token, error) {
	config, err := addedTokensConfig(added)
	if err != nil {
		return nil, nil, err
	}
	tokens, err := readRanks(string(ranks))
	if err != nil {
		return nil, nil, err
	}
	dir, err := os.MkdirTemp("", "tokenzero-") // the library reads only files
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	ranksPath, configPath := filepath.Join(dir, "ranks"), filepath.Join(dir, "config")
	if err := cmp.Or(os.WriteFile(ranksPath, ranks, 0o600), os.WriteFile(configPath, config, 0o600)); err != nil {
		return nil, nil, err
	}
	handle, err := rust.Tiktoken(ranksPath, configPath, pattern)
	if err != nil {
		return nil, nil, err
	}
	return &Tokenizer{handle}, append(tokens, added...), nil
}

// addedTokensConfig writes the tokenizer_config.json from which the library takes the added tokens.
func addedTokensConfig(added []vocab.Token) ([]byte, error) {
	decoder := map[int]any{}
	for _, t := range added {
		if t.Text == "" { // it would match everywhere, and encoding would never end
			return nil, errors.New("an added token is empty")
		}
		decoder[t.ID] = map[string]any{
			"content": t.Text, "special": t.Special,
			"lstrip": false, "rstrip": false, "normalized": false, "single_word": false,
		}
	}
	if len(added) == 0 { // so would an empty set
		return nil, errors.New("there are no added tokens")
	}
	return json.Marshal(map[string]any{
		"added_tokens_decoder": decoder,
		// The library demands these, and never uses them.
		"bos_token": "", "eos_token": "", "model_max_length": 0, "tokenizer_class": "",
	})
}

// readRanks returns the bytes of each token, which the library does not tell. It refuses
// a repeated rank, at which the library would end the process, and a huge one, up to which it would fill the gap.
func readRanks(file string) ([]vocab.Token, error) {
	lines := strings.Split(file, "\n")
	tokens, taken := make([]vocab.Token, 0, len(lines)), make([]bool, len(lines)+maxRankGap)
	for i, line := range lines {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		spelling, number, _ := strings.Cut(line, " ")
		text, textErr := base64.StdEncoding.DecodeString(spelling)
		rank, rankErr := strconv.Atoi(number)
		if textErr != nil || rankErr != nil || rank < 0 || rank >= len(taken) || taken[rank] {
			return nil, fmt.Errorf("line %d: want a base64 token and a rank of its own", i+1)
		}
		tokens = append(tokens, vocab.Token{ID: rank, Text: string(text)})
		taken[rank] = true
	}
	return tokens, nil
}

const maxRankGap = 1 << 16
