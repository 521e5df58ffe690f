package puppetfile

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tokenzero/tokenzero/model"
)

//go:embed servers.json
var serversJSON []byte

// serverNames holds what each server calls a tokenizer or a format.
type serverNames struct {
	LlamaCpp struct {
		Tiktoken      string   // the pre-tokenizer of a tiktoken file
		PiecesKind    string   `json:"pieces_kind"`    // the tokenizer whose tokens are text with ▁ for a space, and not bytes
		VisiblePieces []string `json:"visible_pieces"` // its special tokens that the converter lets the parser see
		PreTokenizers []struct {
			Name         string
			Splits       []string
			IgnoreMerges bool `json:"ignore_merges"` // only for tokenizers that say so
		} `json:"pre_tokenizers"`
	} `json:"llama_cpp"`
	Families map[string]Parsers
}

// Parsers are the names by which servers are told a model's format. llama.cpp needs none: it reads the template.
type Parsers struct {
	Ollama          string // both RENDERER and PARSER
	SGLangReasoning string `json:"sglang_reasoning"`
	SGLangTools     string `json:"sglang_tools"`
}

var servers = sync.OnceValue(func() (s serverNames) {
	if err := json.Unmarshal(serversJSON, &s); err != nil {
		panic(err)
	}
	return s
})

// preTokenizer returns llama.cpp's name for a way of cutting text, or "".
func (s serverNames) preTokenizer(splits []string, ignoreMerges bool) string {
	for _, known := range s.LlamaCpp.PreTokenizers {
		if slices.Equal(known.Splits, splits) && (ignoreMerges || !known.IgnoreMerges) {
			return known.Name
		}
	}
	return ""
}

// ParsersOf returns the names for m's format, as far as they are known.
func ParsersOf(m *model.Model) Parsers {
	if m.Family() == nil {
		return Parsers{}
	}
	return servers().Families[m.Family().Name]
}

// Modelfile returns what Ollama needs to serve the GGUF file at path.
func (p Parsers) Modelfile(path string) string {
	format := "# Ollama reads no Jinja. Add the TEMPLATE, RENDERER and PARSER lines of: ollama show --modelfile YOUR_MODEL\n"
	if p.Ollama != "" {
		format = fmt.Sprintf("RENDERER %s\nPARSER %[1]s\n", p.Ollama)
	}
	if !filepath.IsAbs(path) {
		path = "./" + filepath.Clean(path)
	}
	return "FROM " + path + "\n" + format + "PARAMETER repeat_penalty 1\nPARAMETER num_ctx 32768\nPARAMETER num_thread 1\n"
}

// SGLangFlags returns the flags that choose SGLang's parsers.
func (p Parsers) SGLangFlags() []string {
	flags := "--tool-call-parser " + cmp.Or(p.SGLangTools, "auto")
	if p.SGLangReasoning != "" {
		flags += " --reasoning-parser " + p.SGLangReasoning
	}
	return strings.Fields(flags)
}
