package puppetfile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/vocab"
)

// A Header is what a GGUF file says about its model. Either field may be empty.
type Header struct {
	Source   string // its name on the hub
	Template string // the Jinja template that a request with tools gets
}

// Describe reads a GGUF file's header, and none of its weights.
func Describe(path string) (Header, error) {
	header, err := openHeader(path)
	if err != nil {
		return Header{}, fmt.Errorf("%s: %w", path, err)
	}
	return Header{
		Source:   textOf(header, "general.source.huggingface.repository"),
		Template: cmp.Or(textOf(header, templateKey+".tool_use"), textOf(header, templateKey)),
	}, nil
}

func openHeader(path string) ([]entry, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err) // callers name the path
	}
	defer file.Close()
	header, err := readHeader(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read it as GGUF: %w", err)
	}
	return header, nil
}

// copyTokenizer returns the tokenizer and the templates in a GGUF file's header, if its tokens are m's.
func copyTokenizer(path string, m *model.Model) ([]entry, error) {
	header, err := openHeader(path)
	if err != nil {
		return nil, err
	}
	kept := slices.DeleteFunc(header, func(e entry) bool { return !strings.HasPrefix(e.key, "tokenizer.") })
	spellings, types := texts(kept, tokensKey), numbers(kept, typesKey)
	if len(spellings) == 0 {
		return nil, fmt.Errorf("it has no %s", tokensKey)
	}
	for id := range max(len(spellings), m.Vocab().Size()) {
		token, defined := m.Vocab().Token(id)
		ours, theirs := "undefined", "undefined"
		if defined {
			ours = strconv.Quote(token.Text)
		}
		if id < len(spellings) {
			padding := id < len(types) && types[id] == int(unused) || strings.HasPrefix(spellings[id], "[PAD")
			if defined && spells(spellings[id], token) || !defined && padding {
				continue
			}
			theirs = strconv.Quote(spellings[id])
		}
		if ours != "undefined" || theirs != "undefined" {
			return nil, fmt.Errorf("its tokenizer is not that of %s: token %d is %s there, and %s in the file",
				m.Name(), id, ours, theirs)
		}
	}
	return kept, nil
}

// spells reports whether a header may write a token so: in printable bytes, with ▁ for a space, or as one byte.
func spells(spelling string, token vocab.Token) bool {
	return spelling == printable(token.Text) ||
		strings.ReplaceAll(spelling, "▁", " ") == strings.ReplaceAll(token.Text, "▁", " ") ||
		len(token.Text) == 1 && spelling == fmt.Sprintf("<0x%02X>", token.Text[0])
}
