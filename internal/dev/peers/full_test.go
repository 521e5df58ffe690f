//go:build peers && peers_full

package peers

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/base/atomicfile"
)

func init() { comparedLevels = append(comparedLevels, family.StrictAuto, family.StrictFunction) }

func TestADefaultRunOnEachFrontEnd(t *testing.T) {
	lockRuns(t,
		run{"vllm", qwen3, "default", map[string]string{"values call-lost (marker-in-value)": "1 written, 0 delivered"}},
		run{"vllm-rs", qwen3, "default", map[string]string{"values arguments-broken (marker-in-value)": "come back as"}},
		run{"sglang", qwen3, "default", nil},
		run{"sglang-rust", qwen3, "default", nil},
		run{"llama-cpp", qwen3, "default", map[string]string{"engaged no-call (named-choice)": "a turn without a call"}},
		run{"ollama", qwen35, "default", nil},
	)
}

func TestTheCoreCasesOfFurtherModels(t *testing.T) {
	lockRuns(t,
		run{"vllm-render", qwen35, "core", nil},
		run{"vllm-rs", glm47, "core", nil},
		run{"vllm-rs", "deepseek-ai/DeepSeek-V4-Flash", "core", nil},
		run{"vllm-rs", "moonshotai/Kimi-K2.5", "core", nil},
		run{"vllm-rs", "google/gemma-4-E2B-it", "core", nil},
		run{"vllm-rs", "openai/gpt-oss-20b", "core", nil},
		// Its parser fails on a bare word. What its grammar bends must still not be blamed on that parser.
		run{"llama-cpp", "openai/gpt-oss-20b", "core", map[string]string{"template rejected (number)": "1e-"}},
	)
}

// Ollama ignores chat_template_kwargs and prompts again for a response_format, and neither may be blamed on GLM.
// Gemma's puppet needs another tokenizer there, and the renderer of its size.
func TestOllamaOnOtherFamilies(t *testing.T) {
	t.Parallel()
	for model, cases := range map[string]string{
		glm47: "/(auto/one-call|response-format/reasoning)$", "google/gemma-4-31B-it": "/auto/(one-call|reasoning)$",
	} {
		v := checked(t, model, []string{"--only", "template,values", "--run", cases}, serverCommand(t, "ollama", model))
		if !strings.HasPrefix(v.text, "PASS") || !strings.Contains(v.text, "works: one call") {
			t.Error(v.text)
		}
	}
}

// The user's own model decides the renderer and the parser.
func TestOllamaRunTakesTheModelOfTheUsersStore(t *testing.T) {
	t.Parallel()
	store := t.TempDir()
	blob := func(name, text string) string {
		return writeFile(t, filepath.Join(store, "blobs", "sha256-"+name), text)
	}
	if output, err := tokenzero(t, "puppet", "--model", qwen35, "--out", filepath.Join(store, "m.gguf")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if err := os.Rename(filepath.Join(store, "m.gguf"), blob("1", "")); err != nil {
		t.Fatal(err)
	}
	blob("2", `{"renderer": "qwen3.5", "parser": "qwen3.5"}`)
	blob("3", `{"stop": ["never written"]}`)
	writeFile(t, filepath.Join(store, "manifests", "host", "library", "mine", "latest"), `{"config": {"digest": "sha256:2"}, "layers": [
		{"mediaType": "application/vnd.ollama.image.model", "digest": "sha256:1"},
		{"mediaType": "application/vnd.ollama.image.params", "digest": "sha256:3"}]}`)
	command := []string{"OLLAMA_MODELS=" + store, Path(t, "ollama"), "run", "mine"}
	v := checked(t, qwen35, []string{"--only", "values", "--run", "/auto/one-call$"}, command)
	if !strings.Contains(v.text, "works: one call") || !strings.Contains(v.text, "never written") {
		t.Error(v.text)
	}
}

func writeFile(t *testing.T, path, text string) string {
	if err := atomicfile.Write(path, []byte(text)); err != nil {
		t.Fatal(err)
	}
	return path
}

// The runs above have the flag, and their locks no such error.
func TestVLLMWithoutAReasoningParserIsToldToAddOne(t *testing.T) {
	t.Parallel()
	command := serverCommand(t, "vllm-render", qwen35)
	at := slices.Index(command, "--reasoning-parser")
	v := checked(t, qwen35, []string{"--only", "values", "--run", "/(auto/one-call|no-tools/reasoning)$"}, slices.Delete(command, at, at+2))
	if !strings.Contains(v.text, "Start the server with --reasoning-parser.") {
		t.Error(v.text)
	}
}

func TestTheOtherServersStayOnLoopbackAndEnd(t *testing.T) {
	t.Run("ollama", func(t *testing.T) { endBy(t, "ollama", qwen35, syscall.SIGKILL) })
	t.Run("vllm", func(t *testing.T) { endBy(t, "vllm", qwen3, syscall.SIGTERM) })
	t.Run("sglang", func(t *testing.T) { endBy(t, "sglang", qwen3, syscall.SIGKILL) })
}
