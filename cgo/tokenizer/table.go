package tokenizer

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenzero/tokenzero/vocab"
)

// A decoder appends the bytes that a token's spelling stands for. They are never more than the spelling's.
type decoder func(dst, spelling []byte) []byte

// decoderFor picks the decoding that a tokenizer.json's "decoder" describes.
func decoderFor(json []byte) decoder {
	switch {
	case bytes.Contains(json, []byte(`"ByteLevel"`)):
		return byteLevel
	case bytes.Contains(json, []byte(`"ByteFallback"`)), bytes.Contains(json, []byte(`"Metaspace"`)):
		return byteFallback
	}
	return verbatim
}

func verbatim(dst, spelling []byte) []byte { return append(dst, spelling...) }

// byteLevel undoes GPT-2's alphabet, in which the 68 bytes that do not print
// stand as U+0100 and up. A spelling outside the alphabet is verbatim.
func byteLevel(dst, spelling []byte) []byte {
	out := dst
	for _, r := range string(spelling) {
		switch {
		case r > 0x20 && r < 0x7f, r > 0xa0 && r <= 0xff && r != 0xad:
			out = append(out, byte(r))
		case r >= 0x100 && r <= 0x120:
			out = append(out, byte(r-0x100))
		case r >= 0x121 && r <= 0x142:
			out = append(out, byte(r-0x121+0x7f))
		case r == 0x143:
			out = append(out, 0xad)
		default:
			return append(dst, spelling...)
		}
	}
	return out
}

// byteFallback reads SentencePiece's <0x0A> and its mark for a space.
func byteFallback(dst, spelling []byte) []byte {
	if len(spelling) == 6 && bytes.HasPrefix(spelling, []byte("<0x")) && spelling[5] == '>' {
		if b, err := strconv.ParseUint(string(spelling[3:5]), 16, 8); err == nil {
			return append(dst, byte(b))
		}
	}
	return append(dst, bytes.ReplaceAll(spelling, []byte("▁"), []byte(" "))...)
}

// readTable reads the library's records of ID, flags, length and spelling.
func readTable(table []byte, decode decoder) []vocab.Token {
	const added, special = 1, 2
	var (
		tokens  = make([]vocab.Token, 0, len(table)/18)
		isAdded = map[int]bool{}
		texts   strings.Builder // one allocation holds every token's text
		scratch []byte
	)
	texts.Grow(len(table) / 2)
	for len(table) > 0 {
		word := func(i int) int { return int(binary.LittleEndian.Uint32(table[4*i:])) }
		id, flags, end := word(0), word(1), 12+word(2)
		scratch = decode(scratch[:0], table[12:end])
		texts.Write(scratch)
		text := texts.String()[texts.Len()-len(scratch):]
		tokens = append(tokens, vocab.Token{ID: id, Text: text, Added: flags&added != 0, Special: flags&special != 0})
		if flags&added != 0 {
			isAdded[id] = true
		}
		table = table[end:]
	}
	// An added token may repeat an entry of the model's vocabulary.
	return slices.DeleteFunc(tokens, func(t vocab.Token) bool { return !t.Added && isAdded[t.ID] })
}
