// Package peers tests tokenzero against real servers. `make peers` fetches them
// into build/peers and runs these tests, which have the build tag "peers".
package peers

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/proc"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/target/launch"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/model"
)

// Path returns the path of something that scripts/peers has fetched.
func Path(t testing.TB, elements ...string) string {
	t.Helper()
	path := filepath.Join(append([]string{testenv.Root(), "build", "peers"}, elements...)...)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; run make peers", err)
	}
	return path
}

// Start runs a server with its own model until the test ends, and returns its URL once
// /health answers. An argument "PORT" becomes a free port.
func Start(t testing.TB, program string, args ...string) string {
	t.Helper()
	port, err := launch.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(program)
	for _, arg := range args {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, "PORT", port))
	}
	await(t, cmd, "http://127.0.0.1:"+port)
	return "http://127.0.0.1:" + port
}

// await runs cmd until the test ends, and returns once the server at url is healthy.
func await(t testing.TB, cmd *exec.Cmd, url string) {
	t.Helper()
	server, err := proc.Start(t.Context(), cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	err = server.Await(t.Context(), launch.StartTimeout, func(ctx context.Context) error {
		_, err := httpjson.Server{URL: url}.Call(ctx, "/health", chat.Value{})
		if !errors.Is(err, httpjson.ErrNonsense) {
			return err
		}
		return nil // its body is empty
	})
	if err != nil {
		t.Fatalf("%s did not start: %v\n%s", cmd.Args, err, server.Log.Tail(40))
	}
}

// VLLMRust starts vLLM's Rust render server for m until the test ends, and returns its URL.
func VLLMRust(t testing.TB, m *model.Model, strictLevel string) string {
	t.Helper()
	command, err := launch.Parse([]string{Path(t, "vllm-rs"), "render", m.Folder(), "--tool-strict-level", strictLevel})
	if err != nil {
		t.Fatal(err)
	}
	server, err := command.Start(t.Context(), m, launch.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server.URL
}
