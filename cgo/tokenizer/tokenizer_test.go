package tokenizer_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tokenzero/tokenzero/cgo/internal/rust"
	"github.com/tokenzero/tokenzero/cgo/tokenizer"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/vocab"
)

func Example() {
	t, tokens, err := tokenizer.FromJSON([]byte(`{"model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]}}`))
	if err != nil {
		panic(err)
	}
	defer t.Close()
	ids, err := t.Encode("abb")
	fmt.Println(len(tokens), ids, err)
	// Output: 3 [2 1] <nil>
}

func tinyJSON(t *testing.T) []byte {
	data, err := os.ReadFile(filepath.Join(testenv.TinyModel(), "tokenizer.json"))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// fallbackJSON has the shape of a SentencePiece tokenizer, whose one added token is also in its model.
func fallbackJSON() []byte {
	entries := `"<think>": 256, "▁": 257, "a": 258, "▁a": 259`
	for b := range 256 {
		entries += fmt.Sprintf(`, "<0x%02X>": %d`, b, b)
	}
	return []byte(`{"added_tokens": [{"id": 256, "content": "<think>", "single_word": false, "lstrip": false, "rstrip": false, "normalized": false, "special": false}],
		"normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}, "decoder": {"type": "ByteFallback"},
		"truncation": {"direction": "Right", "max_length": 2, "strategy": "LongestFirst", "stride": 0},
		"model": {"type": "BPE", "byte_fallback": true, "merges": [["▁", "a"]], "vocab": {` + entries + `}}}`)
}

// unigramJSON is a model other than BPE, in a file that asks for truncation and a BOS.
func unigramJSON() []byte {
	entries := `["<unk>", 0]`
	for b := range 256 {
		entries += fmt.Sprintf(`, ["<0x%02X>", -1]`, b)
	}
	return []byte(`{"added_tokens": [{"id": 257, "content": "<think>", "single_word": false, "lstrip": false, "rstrip": false, "normalized": false, "special": false}],
		"decoder": {"type": "ByteFallback"}, "post_processor": {"type": "BertProcessing", "sep": ["<unk>", 0], "cls": ["<unk>", 0]},
		"truncation": {"direction": "Right", "max_length": 4, "strategy": "LongestFirst", "stride": 0},
		"model": {"type": "Unigram", "unk_id": 0, "byte_fallback": true, "vocab": [` + entries + `]}}`)
}

func byteRanks(n int) []byte {
	var ranks []byte
	for b := range n {
		ranks = fmt.Appendf(ranks, "%s %d\r\n", base64.StdEncoding.EncodeToString([]byte{byte(b)}), b)
	}
	return ranks
}

var think = []vocab.Token{{ID: 256, Text: "<think>", Added: true}}

func TestEveryByteSurvives(t *testing.T) {
	commented := strings.Replace(string(tinyJSON(t)), `"merges": [`, `"merges": ["#version: 0.2", `, 1)
	text := "é\x00 a 🦭\u00ad<think>\U0010ffff"
	for r := range rune(0x200) {
		text += string(r)
	}
	for name, load := range map[string]func() (*tokenizer.Tokenizer, []vocab.Token, error){
		"byte level":      func() (*tokenizer.Tokenizer, []vocab.Token, error) { return tokenizer.FromJSON(tinyJSON(t)) },
		"version comment": func() (*tokenizer.Tokenizer, []vocab.Token, error) { return tokenizer.FromJSON([]byte(commented)) },
		"unigram":         func() (*tokenizer.Tokenizer, []vocab.Token, error) { return tokenizer.FromJSON(unigramJSON()) },
		"byte fallback":   func() (*tokenizer.Tokenizer, []vocab.Token, error) { return tokenizer.FromJSON(fallbackJSON()) },
		"tiktoken": func() (*tokenizer.Tokenizer, []vocab.Token, error) {
			return tokenizer.FromTiktoken(byteRanks(256), think, `\s+|\S+`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			tok, tokens, err := load()
			if err != nil {
				t.Fatal(err)
			}
			defer tok.Close()
			v, err := vocab.New(len(tokens), tokens)
			if err != nil {
				t.Fatal(err)
			}
			marker, _ := v.Lookup("<think>")
			if token, _ := v.Token(marker); !token.Added || token.Special {
				t.Errorf("<think> is %+v", token)
			}
			for i, encode := range []func(string) ([]int, error){tok.Encode, tok.EncodeOrdinary} {
				ids, err := encode(text)
				if err != nil || v.Decode(ids) != text || slices.Contains(ids, marker) != (i == 0) {
					t.Errorf("encoder %d: %v, %q, marker used: %t", i, err, v.Decode(ids), slices.Contains(ids, marker))
				}
			}
			// Text without a NUL takes the library's own way.
			plain := strings.ReplaceAll(text, "\x00", "")
			if ids, err := tok.Encode(plain); err != nil || !slices.Contains(ids, marker) || v.Decode(ids) != plain {
				t.Errorf("got %q, %v", v.Decode(ids), err)
			}
			if ids, err := tok.Encode("\xff"); err != nil || v.Decode(ids) != "\ufffd" {
				t.Errorf("a stray byte gave %v, %v", ids, err)
			}
			if ids, err := tok.Encode(""); err != nil || len(ids) != 0 {
				t.Errorf("nothing gave %v, %v", ids, err)
			}
		})
	}
}

func TestBadFilesAndPanicsAreErrors(t *testing.T) {
	before := rust.Live()
	for file, want := range map[string]string{
		``:              "EOF",
		`{"model": 7 }`: "column",
		`{"model": {"type": "BPE", "vocab": {"a": 0}, "merges": ["a b"]}}`: "out of vocabulary",
		// The library slices the prefix off "a" without looking.
		`{"model": {"type": "BPE", "continuing_subword_prefix": "##", "vocab": {"a": 0}, "merges": ["a a"]}}`: "gave up",
		`{"normalizer": {"type": "Precompiled"}, "model": {"type": "BPE", "vocab": {}, "merges": []}}`:        "gave up",
		`{"normalizer": {"type": "Precompiled"}, "model": {"type": "Unigram", "vocab": [["a", 0]]}}`:          "gave up",
	} {
		if _, _, err := tokenizer.FromJSON([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
	for _, line := range []string{"nonsense", "Yg== 0", "Yg== 4000000000"} {
		if _, _, err := tokenizer.FromTiktoken([]byte("YQ== 0\n"+line+"\n"), think, "."); err == nil || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("the line %q gave %v", line, err)
		}
	}
	for _, added := range [][]vocab.Token{nil, {{ID: 9}}} {
		if _, _, err := tokenizer.FromTiktoken(byteRanks(9), added, "."); err == nil {
			t.Errorf("the added tokens %v were taken", added)
		}
	}
	tok, _, err := tokenizer.FromTiktoken(byteRanks(10), think, ".+")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := tok.Encode("no such bytes"); err == nil || !strings.Contains(err.Error(), "failed to encode") {
		t.Errorf("a panic in Encode gave %v", err)
	}
	tok.Close()
	if rust.Live() != before {
		t.Errorf("%d handles leaked", rust.Live()-before)
	}
}

func TestCloseDuringUseLeaksNothing(t *testing.T) {
	before := rust.Live()
	tok, _, err := tokenizer.FromJSON(tinyJSON(t))
	if err != nil || rust.Live() != before+1 {
		t.Fatalf("FromJSON: %v, with %d new handles", err, rust.Live()-before)
	}
	var wg sync.WaitGroup
	for i := range 20 {
		wg.Go(func() {
			if i%10 == 9 {
				tok.Close()
			} else if ids, err := tok.Encode(" tide"); err == nil && len(ids) != 1 {
				t.Errorf("got %v, want one token", ids)
			}
		})
	}
	wg.Wait()
	if _, err := tok.Encode("a"); err == nil || rust.Live() != before {
		t.Errorf("after Close: error %v, %d handles", err, rust.Live()-before)
	}
}
