//go:build peers

package peers

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tokenzero/tokenzero/internal/target/puppet/puppetfile"
	"github.com/tokenzero/tokenzero/model"
)

// A starter starts a server for m until the test ends. Those in this file serve m's puppet, as `tokenzero puppet` says to.
type starter func(t testing.TB, m *model.Model) process

func writeGGUF(t testing.TB, m *model.Model) string {
	path := filepath.Join(t.TempDir(), "puppet.gguf")
	if _, err := puppetfile.WriteGGUF(m, path, ""); err != nil {
		t.Fatal(err)
	}
	return path
}

func startLlamaCpp(t testing.TB, m *model.Model) process {
	return launch(t, nil, Path(t, "llama-server"), "-m", writeGGUF(t, m), "--host", "127.0.0.1", "--port", "PORT",
		"-c", "65536", "-np", "2", "-t", "1", "--jinja", "--poll", "0", "--offline", "--no-ui").ready(t)
}

func startOllama(t testing.TB, m *model.Model) process {
	parsers, path := puppetfile.ParsersOf(m), writeGGUF(t, m)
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
	server.url = "http://" + address
	server.args = append(server.args, "RENDERER", parsers.Ollama, "PARSER", parsers.Ollama) // the Modelfile stands in for flags
	return server
}

func startSGLangPython(t testing.TB, m *model.Model) process { return startSGLang(t, m) }

func startSGLangRust(t testing.TB, m *model.Model) process {
	return startSGLang(t, m, "SGLANG_RUST_SERVER=1")
}

func startSGLang(t testing.TB, m *model.Model, env ...string) process {
	home := t.TempDir()
	folder := filepath.Join(home, "puppet")
	if err := puppetfile.WriteFolder(m, folder); err != nil {
		t.Fatal(err)
	}
	env = append(env, "HOME="+home, "CUDA_VISIBLE_DEVICES=", "HF_HUB_OFFLINE=1", "VLLM_NO_USAGE_STATS=1", "OMP_NUM_THREADS=1",
		// Without the file, PyTorch's rendezvous listens on every interface.
		"SGLANG_HOST_IP=127.0.0.1", "GLOO_SOCKET_IFNAME=lo", "SGLANG_DISTRIBUTED_INIT_METHOD_OVERRIDE=file://"+filepath.Join(home, "rendezvous"))
	return launch(t, env, Path(t, "sglang", "bin", "python"), append([]string{
		"-m", "sglang.launch_server", "--model-path", folder, "--host", "127.0.0.1", "--port", "PORT", "--device", "cpu", "--dtype", "bfloat16",
		"--skip-server-warmup", "--max-total-tokens", "65536", "--disable-radix-cache", "--sleep-on-idle",
	}, puppetfile.ParsersOf(m).SGLangFlags()...)...).ready(t)
}
