package puppetfile

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gguf "github.com/gpustack/gguf-parser-go"

	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/vocab"
)

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error that says %q", err, part)
	}
}

func write(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLikeCopiesTheTokenizerAndTemplateOfAHeader(t *testing.T) {
	m := testmodel.Tiny(t)
	tokenizer := must(convertTokenizer(testmodel.Open(t, testenv.TinyModel(), model.Options{Template: "{{ 'their own' }}\n"})))
	like := write(t, "like.gguf", encodeGGUF(append([]entry{text("general.architecture", "other")}, tokenizer...), nil))
	out := filepath.Join(t.TempDir(), "p.gguf")
	must(WriteGGUF(m, out, like, 0))
	header := must(gguf.ParseGGUFFile(out)).Header.MetadataKV
	template, _ := header.Get(templateKey)
	architecture, _ := header.Get("general.architecture")
	if template.Value != "{{ 'their own' }}" || architecture.Value != "llama" {
		t.Errorf("the puppet is a %v with the template %v", architecture.Value, template.Value)
	}

	whole := must(os.ReadFile(like))
	for _, e := range tokenizer { // whitespace at the ends of a token or a template included
		if !bytes.Contains(must(os.ReadFile(out)), appendValues(nil, e.key, e.stored)) {
			t.Errorf("%s is not copied byte for byte", e.key)
		}
	}
	for part, data := range map[string][]byte{
		"cannot read it as GGUF":        whole[:len(whole)/2],
		"like.gguf: cannot read it":     []byte("version https://git-lfs"),
		"it has no " + tokensKey:        encodeGGUF([]entry{text("general.architecture", "other")}, nil),
		"its tokenizer is not that of ": encodeGGUF([]entry{list(tokensKey, typeString, []any{"a", "b"})}, nil),
		"longer than 256 MB":            encodeGGUF([]entry{{"huge", appendValues(nil, typeString, uint64(1<<62))}}, nil),
	} {
		_, err := WriteGGUF(m, out, write(t, "like.gguf", data), 0)
		wantError(t, err, part)
	}
}

func TestOnlyAPuppetIsOverwritten(t *testing.T) {
	m := testmodel.Tiny(t)
	weights := write(t, "real.gguf", []byte("GGUF and hours of training"))
	_, err := WriteGGUF(m, weights, "", 0)
	wantError(t, err, "is no puppet")
	wantError(t, WriteFolder(m, filepath.Dir(weights), 0), "is no puppet")
	if !bytes.HasSuffix(must(os.ReadFile(weights)), []byte("training")) {
		t.Error("the file was changed")
	}

	dir := t.TempDir()
	for range 2 {
		must(WriteGGUF(m, filepath.Join(dir, "p.gguf"), "", 0))
		if err := WriteFolder(m, filepath.Join(dir, "p"), 0); err != nil {
			t.Fatal(err)
		}
	}
	if again := testmodel.Open(t, filepath.Join(dir, "p"), model.Options{}); again.Fingerprint() != m.Fingerprint() {
		t.Error("the folder has another tokenizer or template than its model")
	}
}

func TestAnUnknownPreTokenizerIsRefusedByName(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd-model")
	if err := os.CopyFS(dir, os.DirFS(testenv.TinyModel())); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "tokenizer.json")
	if err := os.WriteFile(path, bytes.Replace(must(os.ReadFile(path)), []byte("'ll|"), nil, 1), 0o666); err != nil {
		t.Fatal(err)
	}
	_, err := WriteGGUF(testmodel.Open(t, dir, model.Options{}), filepath.Join(dir, "p.gguf"), "", 0)
	wantError(t, err, "cannot convert the tokenizer of odd-model")
}

func TestMergesFollowFromRanks(t *testing.T) {
	var tokens []vocab.Token
	for id, text := range []string{" ", "a", "b", "\xad", "ab", " a", " ab"} {
		tokens = append(tokens, vocab.Token{ID: id, Text: text})
	}
	got := fromRanks(must(vocab.New(len(tokens), tokens)))
	if want := []any{"a b", "Ġ a", "Ġ ab"}; !slices.Equal(got.merges, want) || got.spellings[3] != "Ń" {
		t.Errorf("merges %q and spellings %v, want %q", got.merges, got.spellings, want)
	}
}

func TestTokenTypesAreTheConverters(t *testing.T) {
	m := testmodel.Real(t, "google/gemma-4-E2B-it")
	tokenizer := must(readTokenizerJSON(m))
	for text, want := range map[string]int32{`<|"|>`: userDefined, "<|tool_call>": userDefined, "<|turn>": control, "  ": normal, " the": normal} {
		id, ok := m.Vocab().Lookup(text)
		if spelling, got := tokenizer.entry(m.Vocab(), id); !ok || got != want || strings.Contains(spelling, " ") {
			t.Errorf("%q is %q of type %d, want type %d", text, spelling, got, want)
		}
	}
}

// editedTiny returns the tiny model with one replacement in one of its files.
func editedTiny(t *testing.T, file, old, now string) *model.Model {
	dir := filepath.Join(t.TempDir(), "edited")
	path := filepath.Join(dir, file)
	if err := os.CopyFS(dir, os.DirFS(testenv.TinyModel())); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, bytes.ReplaceAll(must(os.ReadFile(path)), []byte(old), []byte(now)), 0o666); err != nil {
		t.Fatal(err)
	}
	return testmodel.Open(t, dir, model.Options{})
}

func stopsOf(header []entry) (stops []int) {
	for _, name := range stopNames {
		stops = append(stops, numbers(header, stopKey(name))...)
	}
	return stops
}

func TestStopTokensAreTheConverters(t *testing.T) {
	m := testmodel.Tiny(t) // its generation config also names 611
	header := must(convertTokenizer(m))
	if got := stopsOf(header); !slices.Equal(got, []int{613}) {
		t.Errorf("for llama.cpp the stop tokens are %v", got)
	}
	if got := stopsOf(forOllama(header, m, true)); !slices.Equal(got, []int{613, 611}) {
		t.Errorf("for Ollama they are %v", got)
	}
	m = testmodel.Real(t, "zai-org/GLM-4.7-Flash")
	if got := m.Vocab().Decode(stopsOf(convertStops(m))); got != "<|endoftext|><|user|><|observation|>" {
		t.Errorf("GLM's are %s", got)
	}
}

func TestLikeRefusesAFileWithOtherAddedTokens(t *testing.T) {
	like, out := filepath.Join(t.TempDir(), "like.gguf"), filepath.Join(t.TempDir(), "p.gguf")
	must(WriteGGUF(editedTiny(t, "tokenizer.json", "</think>", "</ponder>"), like, "", 0))
	_, err := WriteGGUF(testmodel.Tiny(t), out, like, 0)
	wantError(t, err, `is "</think>" there, and "</ponder>" in the file`)
}

func TestTheGuardSeesThroughDotsAndPartialFiles(t *testing.T) {
	config := write(t, "config.json", []byte("{}"))
	real := filepath.Dir(config)
	around := filepath.Dir(real) + "/nosuch/../" + filepath.Base(real)
	wantError(t, WriteFolder(testmodel.Tiny(t), around, 0), "is no puppet")
	_, err := WriteGGUF(testmodel.Tiny(t), around+"/config.json", "", 0)
	wantError(t, err, "is no puppet")

	if err := WriteFolder(testmodel.Tiny(t), filepath.Dir(write(t, ".tokenzero-partial-0-X", []byte("half"))), 0); err != nil {
		t.Errorf("after a killed write: %v", err)
	}
}
