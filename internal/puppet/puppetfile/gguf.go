// Package puppetfile writes a model's puppet to disk, as GGUF or in the hub's layout, and says how to serve it.
package puppetfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	gguf "github.com/gpustack/gguf-parser-go"
	"github.com/x448/float16"

	"github.com/tokenzero/tokenzero/internal/atomicfile"
	"github.com/tokenzero/tokenzero/internal/puppet"
	"github.com/tokenzero/tokenzero/model"
)

// signature marks what we wrote, which alone may be overwritten.
const signature = "tokenzero puppet"

const tokensKey = "tokenizer.ggml.tokens"

// WriteGGUF writes m's puppet to path. If like names a GGUF file, the tokenizer and the chat template are that file's.
// It reports whether the file has a chat template.
func WriteGGUF(m *model.Model, path, like string) (hasTemplate bool, err error) {
	if err := checkReplaceable(path, path); err != nil {
		return false, err
	}
	p, err := puppet.New(m)
	if err != nil {
		return false, err
	}
	var tokenizer gguf.GGUFMetadataKVs
	if like == "" {
		tokenizer, err = convertTokenizer(m)
	} else if tokenizer, err = copyTokenizer(like, m); err != nil {
		err = fmt.Errorf("%s: %w", like, err)
	}
	if err != nil {
		return false, err
	}
	tokens, _ := tokenizer.Get(tokensKey)
	size := len(tokens.ValueArray().Array)
	header := gguf.GGUFMetadataKVs{
		text("general.architecture", "llama"), text("general.name", signature), number("general.file_type", 1), // mostly float16
		number("llama.block_count", 1), number("llama.context_length", puppet.Context), number("llama.vocab_size", size),
		number("llama.embedding_length", p.HiddenSize()), number("llama.feed_forward_length", p.HiddenSize()),
		number("llama.attention.head_count", p.Heads()), number("llama.attention.head_count_kv", p.Heads()),
		number("llama.attention.key_length", puppet.HeadSize), number("llama.attention.value_length", puppet.HeadSize),
		number("llama.rope.dimension_count", puppet.HeadSize),
		{Key: "llama.rope.freq_base", ValueType: gguf.GGUFMetadataValueTypeFloat32, Value: float32(puppet.RopeTheta)},
		{Key: "llama.attention.layer_norm_rms_epsilon", ValueType: gguf.GGUFMetadataValueTypeFloat32, Value: float32(puppet.NormEps)},
	}
	_, hasTemplate = tokenizer.Get(templateKey)
	return hasTemplate, atomicfile.Write(path, encodeGGUF(append(header, tokenizer...), p.Weights(size, true)))
}

// checkReplaceable refuses to write over anything at path but a puppet, which has our signature at the start of the file signed.
func checkReplaceable(path, signed string) error {
	entries, notFolder := os.ReadDir(path)
	if info, err := os.Stat(path); err != nil || notFolder == nil && len(entries) == 0 || info.Mode().IsRegular() && info.Size() == 0 {
		return nil //nolint:nilerr // there is nothing to lose, and writing names any other fault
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

// copyTokenizer returns the tokenizer and the templates in a GGUF file's header, if its IDs are m's.
func copyTokenizer(path string, m *model.Model) (gguf.GGUFMetadataKVs, error) {
	file, err := gguf.ParseGGUFFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read it as GGUF: %w", err)
	}
	kept := slices.DeleteFunc(file.Header.MetadataKV, func(kv gguf.GGUFMetadataKV) bool { return !strings.HasPrefix(kv.Key, "tokenizer.") })
	list, _ := kept.Get(tokensKey)
	tokens, _ := list.Value.(gguf.GGUFMetadataKVArrayValue)
	if tokens.Type != gguf.GGUFMetadataValueTypeString || len(tokens.Array) == 0 {
		return nil, fmt.Errorf("it has no %s", tokensKey)
	}
	// Both kinds of tokenizer spell a token of letters alike, but for the space before it.
	spaces := strings.NewReplacer("Ġ", " ", "▁", " ")
	for token := range m.Vocab().All() {
		if token.Added || strings.Trim(strings.TrimPrefix(token.Text, " "), "abcdefghijklmnopqrstuvwxyz") != "" || len(token.Text) < 2 {
			continue
		}
		if token.ID >= len(tokens.Array) || spaces.Replace(tokens.Array[token.ID].(string)) != token.Text {
			return nil, fmt.Errorf("its tokenizer is not that of %s, in which token %d is %q", m.Name(), token.ID, token.Text)
		}
	}
	return kept, nil
}

func text(key, value string) gguf.GGUFMetadataKV {
	return gguf.GGUFMetadataKV{Key: key, ValueType: gguf.GGUFMetadataValueTypeString, Value: value}
}

func number(key string, value int) gguf.GGUFMetadataKV {
	return gguf.GGUFMetadataKV{Key: key, ValueType: gguf.GGUFMetadataValueTypeUint32, Value: uint32(value)}
}

func flag(key string, value bool) gguf.GGUFMetadataKV {
	return gguf.GGUFMetadataKV{Key: key, ValueType: gguf.GGUFMetadataValueTypeBool, Value: value}
}

func list(key string, of gguf.GGUFMetadataValueType, items []any) gguf.GGUFMetadataKV {
	return gguf.GGUFMetadataKV{Key: key, ValueType: gguf.GGUFMetadataValueTypeArray, Value: gguf.GGUFMetadataKVArrayValue{Type: of, Array: items}}
}

// encodeGGUF returns a file of version 3. The library only reads them.
func encodeGGUF(header gguf.GGUFMetadataKVs, tensors []puppet.Tensor) []byte {
	const alignment = 32
	aligned := func(b []byte) []byte { return append(b, make([]byte, -len(b)&(alignment-1))...) }
	file := appendValues([]byte("GGUF"), uint32(3), uint64(len(tensors)), uint64(len(header)))
	for _, kv := range header {
		file = appendValues(file, kv.Key, kv.ValueType, kv.Value)
	}
	var data []byte
	for _, t := range tensors {
		offset := uint64(len(data))
		switch {
		case t.Rows == 1: // llama.cpp wants a norm's weights in float32
			file = appendValues(file, t.GGUFName, uint32(1), uint64(t.Columns), gguf.GGMLTypeF32, offset)
			data = aligned(appendValues(data, t.Values))
		case t.GGUFName == "output.weight": // most of the work for each token, and llama.cpp is slow on rows of 32 in float16
			file = appendValues(file, t.GGUFName, uint32(2), uint64(t.Columns), uint64(t.Rows), gguf.GGMLTypeQ8_0, offset)
			data = aligned(append(data, quantized(t.Values)...))
		default:
			file = appendValues(file, t.GGUFName, uint32(2), uint64(t.Columns), uint64(t.Rows), gguf.GGMLTypeF16, offset)
			data = aligned(append(data, halves(t.Values)...))
		}
	}
	return append(aligned(file), data...)
}

func appendValues(b []byte, values ...any) []byte {
	for _, value := range values {
		switch v := value.(type) {
		case string:
			b = append(appendValues(b, uint64(len(v))), v...)
		case gguf.GGUFMetadataKVArrayValue:
			b = appendValues(appendValues(b, v.Type, uint64(len(v.Array))), v.Array...)
		default:
			b, _ = binary.Append(b, binary.LittleEndian, v) // every other value is of a fixed size
		}
	}
	return b
}

// quantized returns values as Q8_0: blocks of a scale and 32 signed bytes. The output layer has one magnitude, so it loses nothing.
func quantized(values []float32) (b []byte) {
	for block := range slices.Chunk(values, 32) {
		scale := max(slices.Max(block), -slices.Min(block), 1) / math.MaxInt8
		b = binary.LittleEndian.AppendUint16(b, float16.Fromfloat32(scale).Bits())
		for _, v := range block {
			b = append(b, byte(int8(math.Round(float64(v/scale)))))
		}
	}
	return b
}

// halves returns values in float16.
func halves(values []float32) []byte {
	b := make([]byte, 0, 2*len(values))
	for _, v := range values {
		b = binary.LittleEndian.AppendUint16(b, float16.Fromfloat32(v).Bits())
	}
	return b
}
