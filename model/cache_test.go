package model

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

func TestAWarmCacheSparesTheTokenizerAndADamagedOneIsRebuilt(t *testing.T) {
	cacheDir := t.TempDir()
	t.Setenv("TOKENZERO_CACHE", cacheDir)
	source, _ := os.ReadFile(filepath.Join(testenv.TinyModel(), tokenizerJSON))
	dir := tinyWith(t, map[string]string{tokenizerJSON: string(source) + strings.Repeat(" ", minCachedSize)})
	const text = "High tide.<|im_end|>"
	want, _ := mustOpen(t, testenv.TinyModel(), Options{}).Encode(text)
	loadsTokenizer := func() bool {
		m := mustOpen(t, dir, Options{})
		if ids, err := m.EncodeCached(text); err != nil || !slices.Equal(ids, want) || m.Vocab().Decode(ids) != text {
			t.Fatalf("got %v, %v; want %v", ids, err, want)
		}
		return m.tokenizer.native.made
	}
	if !loadsTokenizer() || loadsTokenizer() {
		t.Fatal("want the tokenizer loaded in the first run alone")
	}
	entries, _ := filepath.Glob(filepath.Join(cacheDir, "*", "*", "*"))
	if len(entries) < 2 {
		t.Fatalf("the cache holds %v", entries)
	}
	for name, damage := range map[string]func([]byte) []byte{
		"half written": func(b []byte) []byte { return b[:len(b)/2] },
		"empty":        func([]byte) []byte { return nil },
		"one bit":      func(b []byte) []byte { b[len(b)/3] ^= 1; return b },
	} {
		for _, entry := range entries {
			data, _ := os.ReadFile(entry)
			if err := os.WriteFile(entry, damage(data), 0o644); err != nil {
				t.Fatal(err)
			}
			if !loadsTokenizer() || loadsTokenizer() {
				t.Errorf("%s, %s: want it rebuilt once", filepath.Base(entry), name)
			}
		}
	}
}
