package model

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tokenzero/tokenzero/chat"
)

// A model's configs may name tokens that its tokenizer.json does not list. transformers
// adds them when it loads the model, and so does this file.

// specialTokenSettings returns tokenizer_config.json, overridden by
// special_tokens_map.json where transformers still reads that.
func (c config) specialTokenSettings() chat.Value {
	settings := c.tokenizer
	if c.tokenizer.Get("added_tokens_decoder").IsZero() {
		for _, m := range c.specialTokens.Members() {
			if earlier := settings.Get(m.Key); m.Key == "extra_special_tokens" && m.Value.Kind() == chat.KindArray {
				m.Value = chat.Array(slices.Concat(earlier.Items(), m.Value.Items())...)
			}
			settings = settings.With(m.Key, m.Value)
		}
	}
	return settings
}

// content returns the text of a token, which is a string or an object with flags.
func content(token chat.Value) string { return cmp.Or(token.Get("content").Text(), token.Text()) }

// namedSpecials returns bos_token, eos_token and their like, in the order
// in which transformers gives new ones their IDs.
func (c config) namedSpecials() chat.Value {
	settings, named := c.specialTokenSettings(), chat.Object()
	var candidates []chat.Member
	keys := []string{"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"}
	for _, key := range keys {
		candidates = append(candidates, chat.Member{Key: key, Value: settings.Get(key)})
	}
	for _, m := range settings.Members() {
		if strings.HasSuffix(m.Key, "_token") {
			candidates = append(candidates, m)
		}
	}
	const extra = "extra_special_tokens"
	for _, m := range slices.Concat(candidates, c.tokenizer.Get(extra).Members(), settings.Get(extra).Members()) {
		if m.Value.Kind() == chat.KindString || content(m.Value) != "" {
			named = named.With(m.Key, m.Value)
		}
	}
	return named
}

// namedTokens returns the texts of the named special tokens, which templates read as variables.
func (c config) namedTokens() chat.Value {
	return c.namedSpecials().Map(func(_ string, token chat.Value) chat.Value { return chat.String(content(token)) })
}

// addedToken spells a token as tokenizer.json does. The library gives out the ID.
func addedToken(token chat.Value, special bool) chat.Value {
	v := chat.Object().With("id", chat.Int(0)).With("content", chat.String(content(token)))
	for _, flag := range []string{"single_word", "lstrip", "rstrip"} {
		v = v.With(flag, chat.Bool(token.Get(flag).True()))
	}
	normalized := token.Get("normalized")
	return v.With("normalized", chat.Bool(normalized.True() || !normalized.Given() && !special)).
		With("special", chat.Bool(special))
}

// unlistedTokens returns the tokens that the configs add to those that
// tokenizer.json lists, or whose flags they change.
func (c config) unlistedTokens(listed []chat.Value) []chat.Value {
	known := map[string]chat.Value{}
	for _, token := range listed {
		known[content(token)] = addedToken(token, token.Get("special").True())
	}
	var unlisted []chat.Value
	add := func(token chat.Value) {
		if text := content(token); text != "" && !known[text].Equal(token) {
			known[text] = token
			unlisted = append(unlisted, token)
		}
	}
	named := c.namedSpecials().Members()
	byID := func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }
	for _, m := range c.tokenizer.Get("added_tokens_decoder").SortKeys(byID).Members() {
		isNamed := slices.ContainsFunc(named, func(n chat.Member) bool { return content(n.Value) == content(m.Value) })
		add(addedToken(m.Value, m.Value.Get("special").True() || isNamed && known[content(m.Value)].IsZero()))
	}
	settings := c.specialTokenSettings()
	extra := settings.Get("extra_special_tokens").Items()
	if len(extra) == 0 {
		extra = settings.Get("additional_special_tokens").Items()
	}
	var specials []chat.Value
	for _, m := range named {
		if m.Key != "eos_token" { // a stop token that the model cannot write stays an error
			specials = append(specials, m.Value)
		}
	}
	for _, token := range append(specials, extra...) {
		if known[content(token)].IsZero() {
			add(addedToken(token, true))
		}
	}
	return unlisted
}

// A tokenList is the added_tokens of a tokenizer.json, and where they stand in it.
type tokenList struct {
	tokens     []chat.Value
	start, end int // both 0 if the file has no such member
}

// readTokenList reads no further than the list, which comes before the vocabulary.
func readTokenList(file io.Reader) (tokenList, error) {
	d := jsontext.NewDecoder(file, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if token, err := d.ReadToken(); err != nil || token.Kind() != '{' {
		return tokenList{}, cmp.Or(err, errors.New("want a JSON object"))
	}
	for d.PeekKind() != '}' {
		name, err := d.ReadToken()
		if err != nil {
			return tokenList{}, err
		}
		wanted := name.String() == "added_tokens"
		raw, err := d.ReadValue()
		if err != nil {
			return tokenList{}, err
		}
		if end := int(d.InputOffset()); wanted {
			list, err := chat.Parse(raw)
			return tokenList{list.Items(), end - len(raw), end}, err
		}
	}
	return tokenList{}, nil
}

// findUnlisted returns the tokens to add to a folder's tokenizer.json. What
// is wrong with the file, loading it will say.
func findUnlisted(f folder, c config) []chat.Value {
	file, err := os.Open(f.path(tokenizerJSON))
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	list, _ := readTokenList(file)
	return c.unlistedTokens(list.tokens)
}

// withTokens returns a tokenizer.json with more added tokens.
func withTokens(file []byte, more []chat.Value) []byte {
	if len(more) == 0 {
		return file
	}
	list, err := readTokenList(bytes.NewReader(file))
	if err != nil {
		return file
	}
	all := chat.Array(slices.Concat(list.tokens, more)...).String()
	if list.end == 0 {
		return bytes.Replace(file, []byte("{"), []byte(`{"added_tokens":`+all+","), 1)
	}
	return slices.Concat(file[:list.start], []byte(all), file[list.end:])
}
