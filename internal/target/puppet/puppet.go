// Package puppet drives an unmodified inference server through a puppet: a real
// one-layer Llama, with another model's tokenizer, whose weights are computed so
// that it writes exactly the token IDs that the end of its prompt spells out.
//
// An ID is cut into digits, and each digit's value has a word, an ordinary token
// such as " the". A script is one row of words for each digit. Attention head h
// always looks the same distance back, at row h, and copies the digit that it
// finds there. What the puppet wrote before has no effect on what it writes next.
package puppet

import (
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/vocab"
)

// A puppet on a user's disk must keep working, so these and the choice of words never change.
const (
	RowLength    = 512 // words in a row, and so the most tokens in a script
	maxDigitBits = 9
	maxRows      = 4
)

var wordPattern = regexp.MustCompile(`^ [a-z]{3,6}$`)

// A Puppet is the design of one model's puppet. It follows from the tokenizer
// alone, so whoever writes the weights and whoever writes scripts agree on it.
type Puppet struct {
	words     []vocab.Token // by the digit value that they stand for
	digitBits int
	rows      int
}

// New returns the design of m's puppet.
func New(m *model.Model) (*Puppet, error) {
	var words []vocab.Token
	for token := range m.Vocab().All() {
		if token.Added || !wordPattern.MatchString(token.Text) {
			continue
		}
		ids, err := m.Encode("a" + token.Text + token.Text)
		if err != nil {
			return nil, err
		}
		if slices.Equal(ids[min(1, len(ids)):], []int{token.ID, token.ID}) {
			if words = append(words, token); len(words) == 1<<maxDigitBits {
				break
			}
		}
	}
	digitBits, idBits := bits.Len(uint(len(words)))-1, bits.Len(uint(m.Vocab().Size()-1))
	for rows := 2; rows <= maxRows; rows *= 2 { // transformers wants the heads to divide the hidden size
		if rows*digitBits >= idBits {
			return &Puppet{words[:1<<digitBits], digitBits, rows}, nil
		}
	}
	return nil, fmt.Errorf("%s can have no puppet: its tokenizer has only %d short words that are one token each, too few to spell its IDs", m.Name(), len(words))
}

// Script returns the text that makes the puppet write ids, when it ends the last
// message and the template adds tail more tokens. After ids it repeats the last one.
func (p *Puppet) Script(ids []int, tail int) (string, error) {
	if len(ids) == 0 || len(ids) > RowLength-tail {
		return "", fmt.Errorf("a puppet writes 1 to %d tokens, and this output has %d", RowLength-tail, len(ids))
	}
	// "Go" and the full stop, which counts as tail, keep the words from merging with the text around them.
	var text strings.Builder
	text.WriteString("\nGo")
	for at := range p.rows*RowLength - tail {
		id := ids[min(at%RowLength, len(ids)-1)]
		text.WriteString(p.words[id>>(at/RowLength*p.digitBits)%len(p.words)].Text)
	}
	return text.String() + ".", nil
}

// Words returns the tokens that scripts are made of. The caller must not change them.
func (p *Puppet) Words() []vocab.Token { return p.words }
