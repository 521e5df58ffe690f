// Package peers tests tokenzero against real servers. `make peers` fetches them
// into build/peers and runs these tests, which have the build tag "peers".
package peers

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

const startTimeout = 5 * time.Minute

// Path returns the path of something that scripts/peers has fetched.
func Path(t testing.TB, elements ...string) string {
	t.Helper()
	path := filepath.Join(append([]string{testenv.Root(), "build", "peers"}, elements...)...)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; run make peers", err)
	}
	return path
}

// Start runs a server until the test ends, and returns its URL once /health
// answers. An argument "PORT" becomes a free port, and env adds to the environment.
func Start(t testing.TB, env []string, program string, args ...string) string {
	t.Helper()
	return launch(t, env, program, args...).ready(t).url
}

// ready waits until /health answers.
func (p process) ready(t testing.TB) process {
	t.Helper()
	deadline := time.After(startTimeout)
	for !healthy(p.url) {
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-p.exited:
		case <-deadline:
		}
		t.Fatalf("%s did not start:\n%s", p.args, p.logTail())
	}
	return p
}

// process is a server that may not answer yet.
type process struct {
	url, log string
	args     []string // its command line
	exited   <-chan struct{}
	// checkFlags are what tokenzero check needs beside --url.
	checkFlags []string
	// again starts it anew on the same ports. It is set if the server serves one run only.
	again func(t testing.TB)
}

func (p process) logTail() string {
	output, _ := os.ReadFile(p.log) // it only explains another failure
	return safetext.Tail(string(output), 4000)
}

// launch is Start without the wait.
func launch(t testing.TB, env []string, program string, args ...string) process {
	t.Helper()
	return launchOn(t, freePort(t), env, program, args...)
}

func launchOn(t testing.TB, port string, env []string, program string, args ...string) process {
	t.Helper()
	cmd := exec.Command(program)
	for _, arg := range args {
		if arg == "PORT" {
			arg = port
		}
		cmd.Args = append(cmd.Args, arg)
	}
	log, err := os.Create(filepath.Join(t.TempDir(), "server.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that its children end with it
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // it is killed, or its log says why it ended
		close(exited)
	}()
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // it may be gone already
		<-exited
	})
	return process{url: "http://127.0.0.1:" + port, log: log.Name(), args: cmd.Args, exited: exited}
}

// VLLMRust starts vLLM's Rust render server for a model's folder, which is also the name that it serves.
func VLLMRust(t testing.TB, folder, strictLevel string) string {
	t.Helper()
	return Start(t, nil, Path(t, "vllm-rs"), "render", folder,
		"--host", "127.0.0.1", "--port", "PORT", "--language-model-only", "--tool-strict-level", strictLevel)
}

func freePort(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func healthy(url string) bool {
	response, err := (&http.Client{Timeout: 5 * time.Second}).Get(url + "/health")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
