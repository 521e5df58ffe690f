// Package standin makes cases for any family without its models' files. The family spells each
// turn itself, so they show that its grammar, parser and speller agree, and not that a template does.
package standin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/dev/shipped"
	"github.com/tokenzero/tokenzero/vocab"
)

// In a stand-in vocabulary, the first 256 tokens are the bytes.
const (
	header = 256 // opens the assistant's turn
	Stop   = 257
)

// Families returns the shipped families that have a builder.
func Families() []*family.Family {
	return slices.DeleteFunc(family.All(), func(f *family.Family) bool { return f.Spec().Grammar.Arguments == "" })
}

// Vocab returns a vocabulary of bytes, two special tokens and markers.
func Vocab(markers ...string) *vocab.Vocab {
	tokens := []vocab.Token{{ID: header, Text: "<turn>", Special: true}, {ID: Stop, Text: "<stop>", Special: true}}
	for b := range 256 {
		tokens = append(tokens, vocab.Token{ID: b, Text: string([]byte{byte(b)})})
	}
	for _, marker := range markers {
		tokens = append(tokens, vocab.Token{ID: len(tokens), Text: marker, Added: true})
	}
	v, _ := vocab.New(len(tokens), tokens) // the IDs are distinct
	return v
}

// Encode returns each marker of a vocabulary as its token, and all other text as bytes.
func Encode(v *vocab.Vocab, text string) []int {
	var ids []int
	for text != "" {
		id, size := 0, 0
		for _, token := range v.Added() {
			if len(token.Text) > size && strings.HasPrefix(text, token.Text) {
				id, size = token.ID, len(token.Text)
			}
		}
		if size == 0 {
			spelled, _ := v.SpellBytes(text[:1])
			id, size = spelled[0], 1
		}
		ids = append(ids, id)
		text = text[size:]
	}
	return ids
}

// File returns the cases of a family for some fixtures, or else for all of them.
func File(f *family.Family, fixtures ...shipped.Conversation) (*cases.File, error) {
	if fixtures == nil {
		fixtures = shipped.WithGrammar(f)
	}
	s := f.Spec()
	// Only what has brackets of its own is a token. The rest stays text, as in many real vocabularies.
	markers := slices.DeleteFunc(s.Markup(), func(marker string) bool {
		return !strings.ContainsAny(marker[:1], "<[") || strings.IndexAny(marker, ">]") != len(marker)-1
	})
	file := &cases.File{
		ModelID: f.Name, Family: f.Name, Fidelity: "stand-in", StopIDs: []int{Stop}, Vocab: Vocab(markers...),
	}
	file.VocabSize = file.Vocab.Size()
	prompt := []int{header}
	if s.Channels != nil {
		prompt = Encode(file.Vocab, s.Channels.Start)
	}
	for _, x := range fixtures {
		c, err := spelled(f, file, x, prompt)
		if err != nil {
			return nil, fmt.Errorf("%s/%s: %w", f.Name, x.Variant, err)
		}
		file.Cases = append(file.Cases, c)
	}
	return file, nil
}

func spelled(f *family.Family, file *cases.File, x shipped.Conversation, prompt []int) (cases.Case, error) {
	c := cases.Case{
		Variant: x.Variant, Origin: cases.Recorded, Request: &x.Request, Message: &x.Message,
		PromptTail: prompt, StrictLevel: x.StrictLevel,
	}
	p, err := f.Start(file.Setup(c))
	if err != nil {
		return c, err
	}
	g, err := p.Grammar()
	if err != nil {
		return c, err
	}
	c.Grammar = &g
	c.Completion, err = p.Spell(x.Message)
	c.IDs = append(Encode(file.Vocab, c.Completion), Stop)
	return c, err
}

// Call returns a fixture in which a call of the tool f, with these parameters, is required.
func Call(parameters, arguments string) shipped.Conversation {
	return shipped.Conversation{
		Variant: "required",
		Request: chat.Request{
			Messages:   []chat.Message{{Role: "user", Content: new("Go on.")}},
			ToolChoice: chat.ToolChoice{Mode: chat.Required},
			Tools:      []chat.Tool{{Name: "f", Parameters: chat.MustParse(parameters)}},
		},
		Message: chat.Message{Role: "assistant", ToolCalls: []chat.ToolCall{{Name: "f", Arguments: arguments}}},
	}
}
