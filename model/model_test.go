package model

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

// tinyWith copies the tiny model and replaces files in it. Empty content removes a file.
func tinyWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "org", "tiny")
	err := os.CopyFS(dir, os.DirFS(testenv.TinyModel()))
	for name, content := range files {
		if content == "" {
			err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
		} else {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func mustOpen(t *testing.T, name string, o Options) *Model {
	t.Helper()
	m, err := Open(t.Context(), name, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	return m
}

var hello = chat.Request{Messages: []chat.Message{{Role: "user", Content: new("Hi")}}}

func TestTheStopSetIsTheUnionOfThreeFiles(t *testing.T) {
	m := mustOpen(t, tinyWith(t, map[string]string{
		generationConfig: "\ufeff{\r\n\"eos_token_id\": 611, \"top\": Infinity}",
		modelConfig:      `{"text_config": {"vocab_size": 700, "eos_token_id": [612, 611]}}`,
	}), Options{})
	if got := m.StopIDs(); !slices.Equal(got, []int{611, 612, 613}) || m.Vocab().Size() != 700 {
		t.Errorf("got the stop set %v and the size %d", got, m.Vocab().Size())
	}
}

func TestATokenizerLargerThanItsModel(t *testing.T) {
	m := mustOpen(t, tinyWith(t, map[string]string{modelConfig: `{"vocab_size": 600}`}), Options{})
	if m.Logits() != 600 || m.Vocab().Size() != 620 {
		t.Errorf("got %d logits and %d tokens", m.Logits(), m.Vocab().Size())
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"config.json: line 1":            {modelConfig: `{"vocab_size": }`},
		"config.json: vocabulary size":   {modelConfig: `{"vocab_size": 2147483648}`},
		"eos_token_id -1 is not an ID":   {generationConfig: `{"eos_token_id": -1}`},
		"the stop set is empty":          {generationConfig: "", tokenizerConfig: ""},
		`eos_token "zzz" is not in`:      {tokenizerConfig: `{"eos_token": "zzz"}`},
		"no tokenizer.json":              {tokenizerJSON: ""},
		"tokenizer.json: ":               {tokenizerJSON: `{"model": 1}`},
		"tokenizer.json: only a Git LFS": {tokenizerJSON: "version https://git-lfs.example/spec/v1"},
	} {
		if _, err := Open(t.Context(), tinyWith(t, files), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAModelIsFoundByNameOrSaysWhereWeLooked(t *testing.T) {
	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	dir := filepath.Dir(filepath.Dir(tinyWith(t, nil)))
	for _, name := range []string{"org/tiny", "tiny", filepath.Join(dir, "org", "tiny")} {
		if m := mustOpen(t, name, Options{Dir: dir}); m.Name() != "org/tiny" || m.Family().Name != "qwen3" {
			t.Errorf("%s opens as %s", name, m.Name())
		}
	}
	_, err := Open(t.Context(), "org/other", Options{Dir: dir})
	if !errors.Is(err, ErrNotFound) || !strings.Contains(err.Error(), filepath.Join(dir, "org/other")) || !strings.Contains(err.Error(), "--models") {
		t.Errorf("got %v", err)
	}
}

func TestNamedTemplates(t *testing.T) {
	m := mustOpen(t, tinyWith(t, map[string]string{templateFile: "", tokenizerConfig: `{"eos_token": {"content": "<|im_end|>"}, "chat_template": [
		{"name": "default", "template": "plain{{ eos_token }}"}, {"name": "tool_use", "template": "{{ tools[0].function.name }}"}]}`}), Options{})
	withTool := hello
	withTool.Tools = []chat.Tool{{Name: "bell"}}
	plain, _ := m.Render(hello)
	tools, _ := m.Render(withTool)
	if plain != "plain<|im_end|>" || tools != "bell" {
		t.Errorf("got %q and %q", plain, tools)
	}
}

func TestContinueFinalMessage(t *testing.T) {
	request := chat.Request{ContinueFinalMessage: true, Messages: append(hello.Messages[:1:1], chat.Message{Role: "assistant", Content: new("It is ")})}
	if got, err := mustOpen(t, testenv.TinyModel(), Options{}).Render(request); !strings.HasSuffix(got, "</think>\n\nIt is ") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAClosedModelIsAnError(t *testing.T) {
	m := mustOpen(t, testenv.TinyModel(), Options{})
	m.Close()
	if _, err := m.Prompt(hello); !errors.Is(err, errClosed) {
		t.Errorf("got %v", err)
	}
}
