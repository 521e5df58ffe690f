package main

import (
	"bufio"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// living returns the processes that are no zombies, each with its parent.
func living(t *testing.T) map[int]int {
	t.Helper()
	table, err := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "stat=").Output()
	if err != nil {
		t.Fatal(err)
	}
	parents := map[int]int{}
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) == 3 && !strings.HasPrefix(fields[2], "Z") {
			pid, _ := strconv.Atoi(fields[0])
			parents[pid], _ = strconv.Atoi(fields[1])
		}
	}
	return parents
}

func started(t *testing.T, dir string, stdin *os.File, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "tokenzero", args...)
	cmd.Dir, cmd.Stdin = dir, stdin
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return cmd
}

// signalled sends a signal, and returns the exit status.
func signalled(t *testing.T, cmd *exec.Cmd, signal syscall.Signal) int {
	t.Helper()
	if err := cmd.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait() // the status says it
	return cmd.ProcessState.ExitCode()
}

func TestInterruptLeavesNoChild(t *testing.T) {
	t.Parallel()
	schema, value := `{"type":"integer"}`, "1"
	for range 14 { // XGrammar takes minutes over this
		schema, value = `{"oneOf":[`+holding("a", schema)+","+holding("b", schema)+"]}", `{"a": `+value+"}"
	}
	dir := inputsFor(t, schema, value)
	for signal, want := range map[syscall.Signal]int{syscall.SIGINT: 2, syscall.SIGTERM: 2, syscall.SIGKILL: -1} {
		cmd, child := started(t, dir, nil, "mutate", "cases.json", "--grammar-timeout", "10m"), 0
		eventually(t, "the worker starts", func() bool {
			for pid, parent := range living(t) {
				if parent == cmd.Process.Pid {
					child = pid
				}
			}
			return child != 0
		})
		if got := signalled(t, cmd, signal); got != want {
			t.Errorf("%v: exit status %d, want %d", signal, got, want)
		}
		eventually(t, "the worker ends", func() bool { _, lives := living(t)[child]; return !lives })
	}
}

func TestInterruptEndsAReadOfStdin(t *testing.T) {
	t.Parallel()
	stdin, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	cmd := started(t, "", stdin, "replay", "-")
	stdin.Close()
	if _, err := writer.Write(make([]byte, 1<<20)); err != nil { // more than a pipe holds, so the command is reading
		t.Fatal(err)
	}
	if got := signalled(t, cmd, syscall.SIGINT); got != 2 {
		t.Errorf("exit status %d, want 2", got)
	}
}

func TestInterruptLeavesNoHalfWrittenFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	cmd := started(t, dir, nil, "mutate", "--run", "DeepSeek|Kimi", "--out", ".")
	eventually(t, "writing begins", func() bool {
		entries, _ := os.ReadDir(dir)
		return len(entries) > 0
	})
	if got := signalled(t, cmd, syscall.SIGINT); got != 2 {
		t.Errorf("exit status %d, want 2", got)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if _, err := cases.Read(filepath.Join(dir, entry.Name())); err != nil || !strings.HasSuffix(entry.Name(), ".mutants.json") {
			t.Errorf("%s is left: %v", entry.Name(), err)
		}
	}
}

func TestAStartedServerIsGoneAfterEveryEnd(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{0, syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		dir, temporary, tiny := t.TempDir(), t.TempDir(), testenv.TinyModel()
		args := []string{"check", "--model", tiny, "--tier", "full", "--effort", "100"}
		if signal == 0 {
			args = append(args, "--only", "values", "--run", "/auto/one-call$")
		}
		server := `tokenzero serve --model "$0" --port {port} & echo $$ $! > pids; wait`
		cmd := exec.CommandContext(t.Context(), "tokenzero", append(args, "--", "sh", "-c", server, tiny)...)
		var report strings.Builder
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "TMPDIR="+temporary)
		cmd.Stdout = &report
		stderr, err := cmd.StderrPipe()
		if err = cmp.Or(err, cmd.Start()); err != nil {
			t.Fatal(err)
		}
		for lines := bufio.NewScanner(stderr); lines.Scan() && !strings.Contains(lines.Text(), " of "); {
			t.Log(lines.Text()) // until the first line of progress, or the end
		}
		got, want := signalled(t, cmd, signal), map[syscall.Signal]int{syscall.SIGINT: 2, syscall.SIGTERM: 2, syscall.SIGKILL: -1}[signal]
		if got != want || want == 2 && !regexp.MustCompile(`(?m)^INCOMPLETE .* \d+ passed`).MatchString(report.String()) {
			t.Errorf("%v: exit status %d, want %d, after:\n%s", signal, got, want, &report)
		}
		pids, err := os.ReadFile(filepath.Join(dir, "pids"))
		if err != nil {
			t.Fatal(err)
		}
		for word := range strings.FieldsSeq(string(pids)) {
			pid, _ := strconv.Atoi(word)
			eventually(t, "the server ends", func() bool { _, lives := living(t)[pid]; return !lives })
		}
		if left, _ := os.ReadDir(temporary); len(left) > 0 && signal != syscall.SIGKILL {
			t.Errorf("%v leaves %v", signal, left)
		}
	}
}

func TestAnAdapterThatIsNotReadingEndsWhenWeAreKilled(t *testing.T) {
	t.Parallel()
	dir, pid := t.TempDir(), 0
	cmd := started(t, dir, nil, "check", "--model", testenv.TinyModel(), "--adapter", "read hello; sleep 300 & echo $! > pid; wait")
	eventually(t, "the adapter starts", func() bool {
		text, _ := os.ReadFile(filepath.Join(dir, "pid"))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid != 0
	})
	signalled(t, cmd, syscall.SIGKILL)
	eventually(t, "its child ends", func() bool { _, lives := living(t)[pid]; return !lives })
}
