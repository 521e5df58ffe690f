package peers

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tokenzero/tokenzero/internal/puppet/puppetfile"
	"github.com/tokenzero/tokenzero/model"
)

// A PuppetServer starts a server with m's puppet until the test ends, as `tokenzero puppet` says to, and returns its URL.
// It skips the test if the server does not know m's format.
type PuppetServer func(t testing.TB, m *model.Model) (url string)

func writeGGUF(t testing.TB, m *model.Model) (path string, hasTemplate bool) {
	path = filepath.Join(t.TempDir(), "puppet.gguf")
	hasTemplate, err := puppetfile.WriteGGUF(m, path, "")
	if err != nil {
		t.Fatal(err)
	}
	return path, hasTemplate
}

// LlamaCpp is a [PuppetServer].
func LlamaCpp(t testing.TB, m *model.Model) string {
	path, hasTemplate := writeGGUF(t, m)
	if !hasTemplate {
		t.Skipf("%s has no Jinja template", m.Name())
	}
	return Start(t, nil, Path(t, "llama-server"), "-m", path, "--host", "127.0.0.1", "--port", "PORT",
		"-c", "65536", "-np", "2", "-t", "1", "--jinja", "--poll", "0", "--offline", "--no-ui")
}

// Ollama is a [PuppetServer].
func Ollama(t testing.TB, m *model.Model) string {
	parsers := puppetfile.ParsersOf(m)
	if parsers.Ollama == "" {
		t.Skipf("Ollama has no renderer for %s", m.Name())
	}
	path, _ := writeGGUF(t, m)
	home, address := t.TempDir(), "127.0.0.1:"+freePort(t)
	modelfile := filepath.Join(home, "Modelfile")
	if err := os.WriteFile(modelfile, []byte(parsers.Modelfile(path)), 0o666); err != nil {
		t.Fatal(err)
	}
	env := []string{"HOME=" + home, "OLLAMA_HOST=" + address, "OLLAMA_MODELS=" + filepath.Join(home, "models"), "OLLAMA_NO_CLOUD=1"}
	server := launch(t, env, Path(t, "ollama"), "serve")
	for deadline := time.Now().Add(startTimeout); !strings.Contains(server.logTail(), "Listening on"); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) { // it has no /health
			t.Fatalf("Ollama did not start:\n%s", server.logTail())
		}
	}
	create := exec.CommandContext(t.Context(), Path(t, "ollama"), "create", "puppet", "-f", modelfile)
	create.Env = append(os.Environ(), env...)
	if output, err := create.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return "http://" + address
}

// SGLang is a [PuppetServer], with the Python front end.
func SGLang(t testing.TB, m *model.Model) string { return startSGLang(t, m) }

// SGLangRust is a [PuppetServer], with the Rust front end.
func SGLangRust(t testing.TB, m *model.Model) string {
	return startSGLang(t, m, "SGLANG_RUST_SERVER=1")
}

func startSGLang(t testing.TB, m *model.Model, env ...string) string {
	home := t.TempDir()
	folder := filepath.Join(home, "puppet")
	if err := puppetfile.WriteFolder(m, folder); err != nil {
		t.Fatal(err)
	}
	env = append(env, "HOME="+home, "CUDA_VISIBLE_DEVICES=", "HF_HUB_OFFLINE=1", "VLLM_NO_USAGE_STATS=1", "OMP_NUM_THREADS=1",
		// Without the file, PyTorch's rendezvous listens on every interface.
		"SGLANG_HOST_IP=127.0.0.1", "GLOO_SOCKET_IFNAME=lo", "SGLANG_DISTRIBUTED_INIT_METHOD_OVERRIDE=file://"+filepath.Join(home, "rendezvous"))
	return Start(t, env, Path(t, "sglang", "bin", "python"), append([]string{
		"-m", "sglang.launch_server", "--model-path", folder, "--host", "127.0.0.1", "--port", "PORT", "--device", "cpu", "--dtype", "bfloat16",
		"--skip-server-warmup", "--max-total-tokens", "65536", "--disable-radix-cache", "--sleep-on-idle",
	}, puppetfile.ParsersOf(m).SGLangFlags()...)...)
}
