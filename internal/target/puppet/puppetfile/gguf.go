// Package puppetfile writes a model's puppet to disk, as GGUF or in the hub's layout.
package puppetfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/internal/base/atomicfile"
	"github.com/tokenzero/tokenzero/internal/target/puppet"
	"github.com/tokenzero/tokenzero/model"
)

// signature marks what we wrote, which alone may be overwritten.
const signature = "tokenzero puppet"

const tokensKey = "tokenizer.ggml.tokens"

// WriteGGUF writes m's puppet to path. If like names a GGUF file, the tokenizer and the chat template are that file's.
// It is large enough for outputs of so many tokens. It reports whether the file has a chat template.
func WriteGGUF(m *model.Model, path, like string, tokens int) (hasTemplate bool, err error) {
	return writeGGUF(m, path, like, tokens, slices.Clone)
}

// WriteForOllama is [WriteGGUF] for Ollama, whose own converter writes other headers than llama.cpp's.
func WriteForOllama(m *model.Model, path, like string, tokens int) error {
	adapt := func(tokenizer []entry) []entry { return forOllama(tokenizer, m, like == "") }
	_, err := writeGGUF(m, path, like, tokens, adapt)
	return err
}

func writeGGUF(
	m *model.Model, path, like string, tokens int, adapt func([]entry) []entry,
) (hasTemplate bool, err error) {
	path = filepath.Clean(path) // so that the guard and the write mean the same place
	if err := checkReplaceable(path, path); err != nil {
		return false, err
	}
	p, err := puppet.New(m)
	if err != nil {
		return false, err
	}
	var tokenizer []entry
	if like == "" {
		tokenizer, err = convertTokenizer(m)
	} else if tokenizer, err = copyTokenizer(like, m); err != nil {
		err = fmt.Errorf("%s: %w", like, err)
	}
	if err != nil {
		return false, err
	}
	tokenizer = adapt(tokenizer)
	size := len(texts(tokenizer, tokensKey))
	header := []entry{
		text("general.architecture", "llama"),
		text("general.name", signature),
		number("general.file_type", 1), // mostly float16
		number("llama.block_count", 1),
		number("llama.context_length", puppet.Context),
		number("llama.vocab_size", size),
		number("llama.embedding_length", p.HiddenSize()),
		number("llama.feed_forward_length", p.HiddenSize()),
		number("llama.attention.head_count", p.Heads()),
		number("llama.attention.head_count_kv", p.Heads()),
		number("llama.attention.key_length", puppet.HeadSize),
		number("llama.attention.value_length", puppet.HeadSize),
		number("llama.rope.dimension_count", puppet.HeadSize),
		float("llama.rope.freq_base", puppet.RopeTheta),
		float("llama.attention.layer_norm_rms_epsilon", puppet.NormEps),
	}
	hasTemplate = slices.ContainsFunc(tokenizer, func(e entry) bool { return e.key == templateKey })
	return hasTemplate, atomicfile.Write(path,
		encodeGGUF(append(header, tokenizer...), p.For(tokens).Weights(size, true)))
}

// checkReplaceable refuses to write over anything at path but a puppet, which has our signature at the start of the
// file signed.
func checkReplaceable(path, signed string) error {
	if atomicfile.Vacant(path) {
		return nil
	}
	if entries, err := os.ReadDir(path); err == nil && lo.EveryBy(entries, atomicfile.IsPartial) {
		return nil
	}
	var head []byte
	if info, err := os.Stat(signed); err == nil && info.Mode().IsRegular() {
		file, err := os.Open(signed)
		if err != nil {
			return err
		}
		defer file.Close()
		head, _ = io.ReadAll(io.LimitReader(file, 256)) // what cannot be read is not known to be ours
	}
	if !bytes.Contains(head, []byte(signature)) {
		return fmt.Errorf("%s exists and is no puppet; choose another --out", path)
	}
	return nil
}
