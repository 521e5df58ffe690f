package puppetfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/x448/float16"

	"github.com/tokenzero/tokenzero/internal/target/puppet"
)

// This file reads and writes GGUF itself. The Go library for it cannot write,
// and trims the whitespace off each string that it reads, which would damage tokens such as "\n".

// GGUF's numbers for the types of values and of tensors.
const (
	typeUint32, typeInt32, typeFloat32, typeBool, typeString, typeArray uint32 = 4, 5, 6, 7, 8, 9
	tensorF32, tensorF16, tensorQ8                                      uint32 = 0, 1, 8
)

// fixedSizes has the size in bytes of each type of value, and 0 for strings and arrays.
var fixedSizes = []uint64{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8}

// An entry is a key of the header, with its type and value as the file holds them.
type entry struct {
	key    string
	stored []byte
}

func text(key, value string) entry { return entry{key, appendValues(nil, typeString, value)} }

func number(key string, value int) entry {
	return entry{key, appendValues(nil, typeUint32, uint32(value))}
}

func float(key string, value float32) entry { return entry{key, appendValues(nil, typeFloat32, value)} }

func flag(key string, value bool) entry { return entry{key, appendValues(nil, typeBool, value)} }

func list(key string, of uint32, items []any) entry {
	return entry{key, appendValues(appendValues(nil, typeArray, of, uint64(len(items))), items...)}
}

// texts returns the list of strings under key, or nil if there is none.
func texts(header []entry, key string) (all []string) {
	list := stored(header, key, typeArray, typeString)
	for rest := list[min(8, len(list)):]; len(rest) > 0; {
		end := 8 + binary.LittleEndian.Uint64(rest)
		all = append(all, string(rest[8:end]))
		rest = rest[end:]
	}
	return all
}

// stored returns the bytes under key that follow these, such as the value's type.
func stored(header []entry, key string, lead ...any) []byte {
	for _, e := range header {
		if rest, ok := bytes.CutPrefix(e.stored, appendValues(nil, lead...)); ok && e.key == key {
			return rest
		}
	}
	return nil
}

// textOf returns the string under key, or "".
func textOf(header []entry, key string) string {
	rest := stored(header, key, typeString)
	return string(rest[min(8, len(rest)):])
}

// numbers returns the number, or the list of them, under key.
func numbers(header []entry, key string) (all []int) {
	list := slices.Concat(stored(header, key, typeArray, typeInt32), stored(header, key, typeArray, typeUint32))
	for word := range slices.Chunk(slices.Concat(stored(header, key, typeUint32), list[min(8, len(list)):]), 4) {
		all = append(all, int(binary.LittleEndian.Uint32(word)))
	}
	return all
}

// readHeader returns the entries of a GGUF file, and reads none of its weights.
func readHeader(file io.Reader) ([]entry, error) {
	r := &headerReader{from: bufio.NewReader(file)}
	if magic, version := r.number(4), r.number(4); magic != 0x46554747 || version != 2 && version != 3 {
		return nil, errors.New("it does not begin as a little-endian file of version 2 or 3")
	}
	r.number(8) // the count of tensors
	var header []entry
	for left := r.number(8); left > 0 && r.err == nil; left-- {
		key := string(r.take(r.number(8)))
		start := r.read.Len()
		r.value(r.number(4), true)
		header = append(header, entry{key, bytes.Clone(r.read.Bytes()[start:])})
	}
	return header, r.err
}

// maxHeader is far above the largest tokenizer, and keeps a damaged length from filling the memory.
const maxHeader = 256 << 20

// headerReader keeps what it has read, and its first error.
type headerReader struct {
	from io.Reader
	read bytes.Buffer
	err  error
}

func (r *headerReader) take(n uint64) []byte {
	start := r.read.Len()
	if r.err == nil && n > uint64(maxHeader-start) {
		r.err = errors.New("its header is longer than 256 MB")
	} else if r.err == nil {
		if _, r.err = io.CopyN(&r.read, r.from, int64(n)); errors.Is(r.err, io.EOF) {
			r.err = errors.New("it ends inside its header")
		}
	}
	return r.read.Bytes()[start:]
}

func (r *headerReader) number(size uint64) uint64 {
	var b [8]byte
	copy(b[:], r.take(size))
	return binary.LittleEndian.Uint64(b[:])
}

// value reads past one value. As in llama.cpp, an array cannot hold another.
func (r *headerReader) value(kind uint64, top bool) {
	switch {
	case kind == uint64(typeString):
		r.take(r.number(8))
	case kind == uint64(typeArray) && top:
		for of, left := r.number(4), r.number(8); left > 0 && r.err == nil; left-- {
			r.value(of, false)
		}
	case kind < uint64(len(fixedSizes)) && fixedSizes[kind] > 0:
		r.take(fixedSizes[kind])
	case r.err == nil:
		r.err = fmt.Errorf("it has a value of the unknown type %d", kind)
	}
}

// encodeGGUF returns a file of version 3.
func encodeGGUF(header []entry, tensors []puppet.Tensor) []byte {
	const alignment = 32
	aligned := func(b []byte) []byte { return append(b, make([]byte, -len(b)&(alignment-1))...) }
	file := appendValues([]byte("GGUF"), uint32(3), uint64(len(tensors)), uint64(len(header)))
	for _, e := range header {
		file = appendValues(file, e.key, e.stored)
	}
	var data []byte
	for _, t := range tensors {
		offset := uint64(len(data))
		switch {
		case t.Rows == 1: // llama.cpp wants a norm's weights in float32
			file = appendValues(file, t.GGUFName, uint32(1), uint64(t.Columns), tensorF32, offset)
			data = aligned(appendValues(data, t.Values))
		// Most of the work for each token, and llama.cpp is slow on rows of 32 in float16.
		case t.GGUFName == "output.weight":
			file = appendValues(file, t.GGUFName, uint32(2), uint64(t.Columns), uint64(t.Rows), tensorQ8, offset)
			data = aligned(append(data, quantized(t.Values)...))
		default:
			file = appendValues(file, t.GGUFName, uint32(2), uint64(t.Columns), uint64(t.Rows), tensorF16, offset)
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
		default:
			b, _ = binary.Append(b, binary.LittleEndian, v) // every other value is of a fixed size
		}
	}
	return b
}

// quantized returns values as Q8_0: blocks of a scale and 32 signed bytes. The output layer has one magnitude, so it
// loses nothing.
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
