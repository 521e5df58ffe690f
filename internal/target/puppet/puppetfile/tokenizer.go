package puppetfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/vocab"
)

const (
	templateKey = "tokenizer.chat_template"
	kindKey     = "tokenizer.ggml.model"
	typesKey    = "tokenizer.ggml.token_type"
)

// A bpe is a tokenizer in llama.cpp's terms.
type bpe struct {
	kind, pre string         // tokenizer.ggml.model and tokenizer.ggml.pre
	spellings map[int]string // of the ordinary tokens
	merges    []any
	addsBOS   bool
}

// convertTokenizer returns what llama.cpp's converter would write of m's tokenizer and templates.
func convertTokenizer(m *model.Model) ([]entry, error) {
	t, err := readTokenizerJSON(m)
	if errors.Is(err, fs.ErrNotExist) {
		t, err = fromRanks(m.Vocab()), nil
	}
	if err != nil {
		return nil, err
	}
	size := m.Vocab().Size()
	spellings, types := make([]any, size), make([]any, size)
	for id := range size {
		spellings[id], types[id] = t.entry(m.Vocab(), id)
	}
	kvs := []entry{
		text(kindKey, t.kind), text("tokenizer.ggml.pre", t.pre),
		list(tokensKey, typeString, spellings),
		list(typesKey, typeInt32, types),
		list("tokenizer.ggml.merges", typeString, t.merges),
		flag("tokenizer.ggml.add_space_prefix", false),
	}
	kvs = append(kvs, convertStops(m)...)
	bos, hasBOS := m.BOS()
	kvs = append(kvs, flag("tokenizer.ggml.add_bos_token", hasBOS && t.addsBOS))
	if hasBOS {
		kvs = append(kvs, number("tokenizer.ggml.bos_token_id", bos))
	}
	plain, tools := m.Templates()
	if plain+tools != "" {
		kvs = append(kvs, text(templateKey, cmp.Or(plain, tools)))
	}
	if tools != "" {
		kvs = append(kvs, text(templateKey+".tool_use", tools))
	}
	return kvs, nil
}

// stopNames are the three places that GGUF has for stop tokens. llama.cpp knows further ones by their text.
var stopNames = []string{"eos", "eot", "eom"}

func stopKey(name string) string { return "tokenizer.ggml." + name + "_token_id" }

// convertStops returns the stop tokens of a converted file. The converter takes the tokenizer's eos_token or
// else a lone eos_token_id of config.json. It never reads generation_config.json.
func convertStops(m *model.Model) (stops []entry) {
	config := configOf(m, "config.json")
	if own := m.StopSets().Tokenizer; len(own) > 0 {
		stops = append(stops, number(stopKey("eos"), own[0]))
	} else if id, ok := config.Get("eos_token_id").Int(); ok {
		stops = append(stops, number(stopKey("eos"), id))
	} else if id, ok := config.Get("text_config").Get("eos_token_id").Int(); ok && !config.Get("eos_token_id").Given() {
		stops = append(stops, number(stopKey("eos"), id))
	}
	for _, name := range stopNames {
		if text := converter().FurtherStops[config.Get("model_type").Text()][name]; text != "" {
			if id, ok := m.Vocab().Lookup(text); ok {
				stops = append(stops, number(stopKey(name), id))
			}
		}
	}
	return stops
}

func configOf(m *model.Model, name string) chat.Value {
	data, _ := os.ReadFile(filepath.Join(m.Folder(), name)) // a model need not have one
	config, _ := chat.Parse(inputfile.Text(data))
	return config
}

// GGUF's token types. llama.cpp leaves a control token out of the text that its parser reads.
const (
	normal      int32 = 1
	control     int32 = 3
	userDefined int32 = 4
	unused      int32 = 5
	rawByte     int32 = 6
)

var (
	looksSpecial = regexp.MustCompile(`^(<\|.*\|>|<｜.*｜>|<unused.*>|<pad>|<mask>|<2mass>|\[@BOS@])$`)
	byteFallback = regexp.MustCompile(`^<0x[0-9A-F]{2}>$`)
)

// entry returns a token's spelling and type. With other types than the converter's, a puppet would show faults that no
// user has.
func (t bpe) entry(v *vocab.Vocab, id int) (string, int32) {
	token, defined := v.Token(id)
	spelling, ordinary := t.spellings[id]
	pieces := t.kind == converter().PiecesKind
	switch {
	case !defined:
		return fmt.Sprintf("[PAD%d]", id), unused
	case pieces && slices.Contains(converter().VisiblePieces, token.Text):
		return token.Text, userDefined
	case token.Special, token.Added && !pieces && looksSpecial.MatchString(token.Text):
		return token.Text, control
	case pieces && byteFallback.MatchString(spelling):
		return spelling, rawByte
	case pieces && ordinary, !token.Added:
		return spelling, normal
	}
	return strings.ReplaceAll(token.Text, "▁", " "), userDefined
}

// A step is a part of a tokenizer.json's pipeline.
type step struct {
	Type          string
	Pattern       struct{ Regex string }
	UseRegex      *bool `json:"use_regex"`
	Pretokenizers []step
	Processors    []step
	Single        []struct{ SpecialToken any }
}

// splits returns how a pre-tokenizer cuts text: each regular expression, or else the step's type.
func (s step) splits() (splits []string) {
	for _, inner := range s.Pretokenizers {
		splits = append(splits, inner.splits()...)
	}
	if s.Pretokenizers == nil && (s.UseRegex == nil || *s.UseRegex) {
		splits = append(splits, strings.NewReplacer("\r", `\r`, "\n", `\n`).Replace(cmp.Or(s.Pattern.Regex, s.Type)))
	}
	return splits
}

func (s step) addsBOS() bool {
	return len(s.Single) > 0 && s.Single[0].SpecialToken != nil || slices.ContainsFunc(s.Processors, step.addsBOS)
}

func readTokenizerJSON(m *model.Model) (bpe, error) {
	data, err := os.ReadFile(filepath.Join(m.Folder(), "tokenizer.json"))
	if err != nil {
		return bpe{}, err
	}
	var file struct {
		Normalizer    step
		PreTokenizer  step `json:"pre_tokenizer"`
		PostProcessor step `json:"post_processor"`
		Model         struct {
			Vocab        map[string]int
			Merges       []any // "a b" or ["a", "b"]
			ByteFallback bool  `json:"byte_fallback"`
			IgnoreMerges bool  `json:"ignore_merges"`
		}
	}
	t := bpe{kind: "gpt2", spellings: map[int]string{}}
	if json.Unmarshal(data, &file) == nil { // what does not fit is no BPE tokenizer
		t.pre = converter().preTokenizer(file.PreTokenizer.splits(), file.Model.IgnoreMerges)
		if file.Model.ByteFallback && file.Normalizer.Type == "Replace" {
			t.kind, t.pre = converter().PiecesKind, converter().PiecesKind
		}
	}
	if t.pre == "" || len(file.Model.Merges) == 0 {
		return t, fmt.Errorf("cannot convert the tokenizer of %s: llama.cpp's name for it is not known; "+
			"take it from the model's own GGUF file with --like", m.Name())
	}
	for spelling, id := range file.Model.Vocab {
		t.spellings[id] = spelling
	}
	t.merges, t.addsBOS = file.Model.Merges, file.PostProcessor.addsBOS()
	for i, merge := range t.merges {
		if pair, ok := merge.([]any); ok {
			t.merges[i] = fmt.Sprintf("%s %s", pair...)
		}
	}
	return t, nil
}
