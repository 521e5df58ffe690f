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
	"errors"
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
	maxDigitBits = 9
	maxRows      = 4
)

// rowLengths are the words in a row of each size of puppet, and so the most tokens in its scripts.
// Every script fills its rows, so a larger puppet is slower even on short outputs. These never change either.
var rowLengths = []int{512, 1024, 2048, MaxTokens + 2*tailRoom}

const (
	// UsualTokens is the longest output of the smallest puppet.
	UsualTokens = 512 - tailRoom
	// MaxTokens is the longest output for which a puppet can be written.
	MaxTokens = 4096
	// tailRoom is enough of a row for the stop token and for what a template puts after the last message.
	tailRoom = 32
)

var wordPattern = regexp.MustCompile(`^ [a-z]{3,6}$`)

// A Puppet is the design of one model's puppet. It follows from the tokenizer
// and a size, so whoever writes the weights and whoever writes scripts agree on it.
type Puppet struct {
	words     []vocab.Token // by the digit value that they stand for
	digitBits int
	rows      int
	rowLength int
}

// Sizes returns the same design in each size, the smallest first.
func (p *Puppet) Sizes() (all []*Puppet) {
	for _, length := range rowLengths {
		all = append(all, &Puppet{p.words, p.digitBits, p.rows, length})
	}
	return all
}

// RowLength returns the words in each row of a script.
func (p *Puppet) RowLength() int { return p.rowLength }

// For returns the same design in the smallest size that writes outputs of so many tokens, or else in the largest.
func (p *Puppet) For(tokens int) *Puppet {
	fits := func(length int) bool { return min(tokens, MaxTokens)+tailRoom <= length }
	return p.Sizes()[slices.IndexFunc(rowLengths, fits)]
}

// New returns the design of m's puppet, in the smallest size.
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
			words = append(words, token)
			if len(words) == 1<<maxDigitBits {
				break
			}
		}
	}
	digitBits, idBits := bits.Len(uint(len(words)))-1, bits.Len(uint(m.Vocab().Size()-1))
	for rows := 2; rows <= maxRows; rows *= 2 { // transformers wants the heads to divide the hidden size
		if rows*digitBits >= idBits {
			return &Puppet{words[:1<<digitBits], digitBits, rows, rowLengths[0]}, nil
		}
	}
	return nil, fmt.Errorf("%s can have no puppet: its tokenizer has only %d short words that are one token each, "+
		"too few to spell its IDs", m.Name(), len(words))
}

// Script returns the text that makes the puppet write ids, when it ends the last
// message and the template adds tail more tokens. After ids it repeats the last one.
func (p *Puppet) Script(ids []int, tail int) (string, error) {
	switch fits := len(ids) <= p.rowLength-tail; {
	case len(ids) == 0:
		return "", errors.New("a puppet cannot write an empty output")
	case !fits && p.rowLength > MaxTokens:
		return "", fmt.Errorf("the output is longer than the %d tokens that a puppet can write", MaxTokens)
	case !fits:
		return "", fmt.Errorf("the output is longer than the %d tokens that this puppet writes; "+
			"write one with `tokenzero puppet --tokens %d`", p.rowLength-tailRoom, MaxTokens)
	}
	// "Go" and the full stop, which counts as tail, keep the words from merging with the text around them.
	var text strings.Builder
	text.WriteString("\nGo")
	for at := range p.rows*p.rowLength - tail {
		id := ids[min(at%p.rowLength, len(ids)-1)]
		text.WriteString(p.words[id>>(at/p.rowLength*p.digitBits)%len(p.words)].Text)
	}
	return text.String() + ".", nil
}

// Words returns the tokens that scripts are made of. The caller must not change them.
func (p *Puppet) Words() []vocab.Token { return p.words }
