package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"tokenzero": main})
}

// TestScripts runs testdata/script/*.txtar, each in a fresh folder with $ROOT
// (the repository) and $TINY (the committed model). Scripts named real_* also
// get $MODELS and $DATA, and skip without them.
func TestScripts(t *testing.T) {
	scripts, err := filepath.Glob("testdata/script/*.txtar")
	if err != nil || len(scripts) == 0 {
		t.Fatalf("found no scripts: %v", err)
	}
	for _, script := range scripts {
		name := strings.TrimSuffix(filepath.Base(script), ".txtar")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			vars := []string{"ROOT=" + testenv.Root(), "TINY=" + testenv.TinyModel()}
			vars = append(vars, cause.FiredVariable+"="+os.Getenv(cause.FiredVariable))
			if strings.HasPrefix(name, "real_") {
				vars = append(vars, "MODELS="+testenv.Models(t), "DATA="+testenv.Data(t))
			}
			testscript.Run(t, testscript.Params{
				Files:         []string{script},
				UpdateScripts: os.Getenv("UPDATE_SCRIPTS") != "",
				Cmds:          map[string]func(*testscript.TestScript, bool, []string){"status": status},
				Setup: func(env *testscript.Env) error {
					env.Vars = append(env.Vars, vars...)
					env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
					env.Setenv("HF_HUB_OFFLINE", "1")
					return nil
				},
			})
		})
	}
}

// status is the script command "status N PROGRAM ARGS…", which runs a program and demands that exit status.
func status(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N PROGRAM ARGS…")
	}
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}
