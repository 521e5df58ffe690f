package cases

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/vocab"
)

// Embed sets the file's vocabulary to the part of v that replay needs: the 256
// bytes, the markers, the stop tokens, and the tokens that the cases and their
// grammars use. Call it after the cases and the stop set are in place.
func (f *File) Embed(v *vocab.Vocab) {
	ids := slices.Concat(byteIDs(v), f.StopIDs)
	var mentions strings.Builder
	for _, c := range slices.Concat(f.Cases, f.Requests) {
		ids = append(append(ids, c.IDs...), c.PromptTail...)
		mentions.WriteString(c.Completion)
		if c.Grammar != nil {
			ids = appendNamedTokens(ids, &mentions, c.Grammar.Format.Value(), v)
		}
	}
	for _, token := range v.Added() {
		// Models reserve thousands of numbered placeholders, which would dwarf the cases.
		if !strings.ContainsAny(token.Text, "0123456789") || strings.Contains(mentions.String(), token.Text) {
			ids = append(ids, token.ID)
		}
	}
	tokens := map[int]vocab.Token{}
	for _, id := range ids {
		if token, ok := v.Token(id); ok {
			tokens[id] = token
		}
	}
	separateNeighbours(tokens, v)
	f.VocabSize = v.Size()
	f.Vocab, _ = vocab.New(v.Size(), slices.Collect(maps.Values(tokens))) // part of a valid vocabulary is valid
}

// appendNamedTokens adds the tokens that a grammar may name, by ID or by text,
// and writes its strings to mentions. It reads every field, so that it also serves unknown nodes.
func appendNamedTokens(ids []int, mentions *strings.Builder, node chat.Value, v *vocab.Vocab) []int {
	if id, ok := node.Int(); ok {
		return append(ids, id)
	}
	if text := node.Text(); text != "" {
		mentions.WriteString(text)
		if id, ok := v.Lookup(text); ok {
			return append(ids, id)
		}
	}
	for _, item := range node.Items() {
		ids = appendNamedTokens(ids, mentions, item, v)
	}
	for _, m := range node.Members() {
		if !slices.Contains([]string{"type", "style", "json_schema"}, m.Key) {
			ids = appendNamedTokens(ids, mentions, m.Value, v)
		}
	}
	return ids
}

// byteIDs returns the ordinary token of each byte, or -1 where there is none.
func byteIDs(v *vocab.Vocab) []int {
	ids := make([]int, 256)
	for b := range ids {
		ids[b] = -1
		if spelled, err := v.SpellBytes(string([]byte{byte(b)})); err == nil {
			ids[b] = spelled[0]
		}
	}
	return ids
}

func encodeVocab(v *vocab.Vocab) chat.Value {
	if v == nil {
		return chat.Value{}
	}
	bytes := byteIDs(v)
	var special, added, ordinary []chat.Member
	for token := range v.All() {
		entry := chat.Member{Key: strconv.Itoa(token.ID), Value: encodeBytes(token.Text)}
		switch {
		case token.Special:
			special = append(special, entry)
		case token.Added:
			added = append(added, entry)
		case len(token.Text) != 1 || bytes[token.Text[0]] != token.ID:
			ordinary = append(ordinary, entry)
		}
	}
	byteID := func(id int) chat.Value {
		if id < 0 {
			return chat.Null()
		}
		return chat.Int(id)
	}
	return chat.Object().With("bytes", chat.ArrayOf(bytes, byteID)).With("special", chat.Object(special...)).
		With("added", chat.Object(added...)).With("ordinary", chat.Object(ordinary...))
}

// encodeBytes returns a string, or a list of byte values for what JSON strings cannot hold.
func encodeBytes(text string) chat.Value {
	if utf8.ValidString(text) {
		return chat.String(text)
	}
	return chat.ArrayOf([]byte(text), func(b byte) chat.Value { return chat.Int(int(b)) })
}

func (r *reader) bytes(at field) string {
	if at.Kind() != chat.KindArray {
		return r.need(at, chat.KindString).Text()
	}
	text := make([]byte, len(at.Items()))
	for i, item := range at.Items() {
		b, ok := item.Int()
		if !ok || b < 0 || b > 255 {
			r.fail(at.item(i), "want a byte from 0 to 255, got %s", brief(item))
		}
		text[i] = byte(b)
	}
	return string(text)
}

func (r *reader) vocab(at field) *vocab.Vocab {
	if !at.Given() {
		return nil
	}
	bytes := r.need(r.need(at, chat.KindObject).get("bytes"), chat.KindArray)
	if n := len(bytes.Items()); n != 256 {
		r.fail(bytes, "want 256 token IDs, got %d", n)
	}
	tokens := make([]vocab.Token, 0, 512)
	for b, item := range bytes.Items() {
		if item.Given() {
			tokens = append(tokens, vocab.Token{ID: r.id(bytes, b), Text: string([]byte{byte(b)})})
		}
	}
	for _, kind := range []string{"special", "added", "ordinary"} {
		group := r.optional(at.get(kind), chat.KindObject)
		for _, m := range group.Members() {
			id, err := strconv.Atoi(m.Key)
			if err != nil {
				r.fail(group, "want token IDs as keys, got %s", brief(chat.String(m.Key)))
			}
			text := r.bytes(group.member(m))
			token := vocab.Token{ID: id, Text: text, Special: kind == "special", Added: kind != "ordinary"}
			tokens = append(tokens, token)
		}
	}
	v, err := vocab.New(r.vocabSize, tokens)
	r.check(at, err)
	return v
}
