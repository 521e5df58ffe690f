package checktest_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/checktest"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/model"
)

// parser has only the derender half, and the fault that it is told to have.
type parser struct {
	sound frontend.Builtin
	fault string
}

func (p parser) Derender(ctx context.Context, output frontend.Output) (frontend.Reply, error) {
	reply, err := p.sound.Derender(ctx, output)
	switch calls := reply.Message.ToolCalls; p.fault {
	case "one call":
		reply.Message.ToolCalls = calls[:min(1, len(calls))]
	case "unsupported":
		err = errors.ErrUnsupported
	case "down":
		err = frontend.ErrUnavailable
	}
	return reply, err
}

// TestMain runs a user's test in place of ours when asked to, because a test cannot watch itself fail.
func TestMain(m *testing.M) {
	if os.Getenv("USERS_TEST") != "" {
		testing.Main(func(_, _ string) (bool, error) { return true, nil }, []testing.InternalTest{{Name: "TestUser", F: usersTest}}, nil, nil)
	}
	m.Run()
}

func usersTest(t *testing.T) {
	m, err := model.Open(t.Context(), testenv.TinyModel(), model.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	frontEnd := parser{frontend.Builtin{Model: m}, os.Getenv("FAULT")}
	options := check.Options{Model: m, FrontEnd: frontEnd, Only: []string{"template", "values"}}
	switch os.Getenv("USERS_TEST") {
	case "run":
		checktest.Run(t, options)
	case "other half":
		options.Only = []string{"template"}
		checktest.Run(t, options)
	case "known":
		checktest.RunKnown(t, options, os.Getenv("KNOWN"))
	case "snapshot":
		checktest.Snapshot(t, os.Getenv("DIR"), m, frontEnd)
	}
}

func expect(t *testing.T, env []string, passes bool, texts ...string) {
	t.Helper()
	cmd := exec.Command(os.Args[0], "-test.v")
	cmd.Env = append(append(os.Environ(), "TOKENZERO_UPDATE="), env...)
	out, err := cmd.CombinedOutput()
	if (err == nil) != passes {
		t.Errorf("%q: got %v\n%s", env, err, out)
	}
	for _, text := range texts {
		if !strings.Contains(string(out), text) {
			t.Errorf("%q: the output lacks %q\n%s", env, text, out)
		}
	}
}

func TestRunHasASubtestForEachCheck(t *testing.T) {
	expect(t, []string{"USERS_TEST=run"}, true, "--- PASS: TestUser/values", "--- SKIP: TestUser/template", "not checked: grammar")
	expect(t, []string{"USERS_TEST=run", "FAULT=one call"}, false, "--- FAIL: TestUser/values", "call-lost")
}

func TestRunThatChecksNothingFails(t *testing.T) {
	expect(t, []string{"USERS_TEST=run", "FAULT=unsupported"}, false, "offers nothing that can be checked")
	expect(t, []string{"USERS_TEST=other half"}, false, "--- SKIP: TestUser/template", "no tool call was checked")
	expect(t, []string{"USERS_TEST=run", "FAULT=down"}, false, "unavailable")
}

func TestRunKnown(t *testing.T) {
	path := filepath.Join(t.TempDir(), "known.json")
	if err := os.WriteFile(path, []byte(`{"findings": [{"check": "values", "reason": "one call only"}]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	expect(t, []string{"USERS_TEST=known", "KNOWN=" + path, "FAULT=one call"}, true, " known")
	expect(t, []string{"USERS_TEST=known", "KNOWN=" + path}, false, "--- FAIL: TestUser/known-findings")
}

func TestSnapshot(t *testing.T) {
	env := []string{"USERS_TEST=snapshot", "DIR=" + t.TempDir()}
	expect(t, env, false, "is missing", "TOKENZERO_UPDATE=1")
	expect(t, append(env, "TOKENZERO_UPDATE=1"), true)
	expect(t, env, true)
	expect(t, append(env, "FAULT=one call"), false, "right to wrong: a call is lost")
	// An update that locks the fault names it, and fails that once.
	expect(t, append(env, "FAULT=one call", "TOKENZERO_UPDATE=1"), false, "this wrong result is now locked: a call is lost")
	expect(t, env, false, "wrong to right")
}
