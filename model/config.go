package model

import (
	"fmt"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/vocab"
)

// The files of a model that we read.
const (
	modelConfig      = "config.json"
	generationConfig = "generation_config.json"
	tokenizerConfig  = "tokenizer_config.json"
	specialTokensMap = "special_tokens_map.json"
	tokenizerJSON    = "tokenizer.json"
	tiktokenModel    = "tiktoken.model"
	templateFile     = "chat_template.jinja"
	templateJSON     = "chat_template.json"
	toolTemplateFile = "additional_chat_templates/tool_use.jinja"
)

// config holds a model's small JSON files. Any of them may be absent.
type config struct {
	folder                                      folder
	model, generation, tokenizer, specialTokens chat.Value
}

func readConfig(f folder) (c config, err error) {
	c.folder = f
	read := func(name string) (v chat.Value) {
		if err == nil {
			v, err = f.readObject(name)
		}
		return v
	}
	c.model, c.generation = read(modelConfig), read(generationConfig)
	c.tokenizer, c.specialTokens = read(tokenizerConfig), read(specialTokensMap)
	return c, err
}

// setting returns a member of config.json. A multimodal model nests those of its language model.
func (c config) setting(key string) chat.Value {
	if v := c.model.Get("text_config").Get(key); v.Given() {
		return v
	}
	return c.model.Get(key)
}

func (c config) modelType() string { return c.model.Get("model_type").Text() }

// vocabulary puts the tokens in a vocabulary of the model's size. Where the
// tokenizer has more tokens than the model, the size grows to hold them, since a prompt may.
func (c config) vocabulary(tokens []vocab.Token) (*vocab.Vocab, error) {
	size, source := 0, c.folder.tokenizerFile()
	for _, t := range tokens {
		size = max(size, t.ID+1)
	}
	if v := c.setting("vocab_size"); v.Given() {
		n, ok := v.Int()
		if !ok || n <= 0 {
			return nil, fmt.Errorf("%s: vocab_size is %s, want a positive integer", c.folder.path(modelConfig), v)
		}
		if n > size {
			size, source = n, modelConfig
		}
	}
	v, err := vocab.New(size, tokens)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.folder.path(source), err)
	}
	return v, nil
}

func (c config) stopSets(v *vocab.Vocab) (s StopSets, err error) {
	const key = "eos_token_id"
	if s.Generation, err = c.tokenIDs(generationConfig, v, c.generation.Get(key)); err != nil {
		return s, err
	}
	own := c.model.Get(key)
	if !own.Given() {
		own = c.setting(key)
	}
	if s.Config, err = c.tokenIDs(modelConfig, v, own); err != nil {
		return s, err
	}
	if eos := c.namedTokens().Get("eos_token").Text(); eos != "" {
		id, ok := v.Lookup(eos)
		if !ok {
			return s, fmt.Errorf("%s: eos_token %q is not in the vocabulary", c.folder.path(tokenizerConfig), eos)
		}
		s.Tokenizer = []int{id}
	}
	if len(s.Generation)+len(s.Config)+len(s.Tokenizer) == 0 {
		return s, fmt.Errorf("%s: the stop set is empty: want eos_token_id in %s or %s, or eos_token in %s",
			c.folder, generationConfig, modelConfig, tokenizerConfig)
	}
	return s, nil
}

// tokenIDs reads an eos_token_id, which is one ID or a list.
func (c config) tokenIDs(file string, v *vocab.Vocab, value chat.Value) ([]int, error) {
	items := value.Items()
	if value.Given() && value.Kind() != chat.KindArray {
		items = []chat.Value{value}
	}
	var ids []int
	for _, item := range items {
		id, ok := item.Int()
		if !ok || id < 0 || id >= v.Size() {
			return nil, fmt.Errorf("%s: eos_token_id %s is not an ID from 0 to %d",
				c.folder.path(file), item, v.Size()-1)
		}
		ids = append(ids, id)
	}
	return ids, nil
}
