//go:build peers

package peers

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

// Every other test is a normal end, and cmd/tokenzero tries each signal on a server of its own.
func TestAServerStaysOnLoopbackAndEndsWithUs(t *testing.T) {
	t.Run("SIGINT", func(t *testing.T) {
		testenv.OnlyFull(t)
		endBy(t, "llama-cpp", qwen3, syscall.SIGINT)
	})
	t.Run("SIGKILL", func(t *testing.T) { endBy(t, "llama-cpp", qwen3, syscall.SIGKILL) })
	t.Run("SIGTERM", func(t *testing.T) { endBy(t, "vllm-rs", qwen3, syscall.SIGTERM) })
}

func TestAFrontEndThatDiesGetsItsEngineAgain(t *testing.T) {
	args := []string{"check", "--model", qwen3, "--tier", "full", "--"}
	cmd := tokenzero(t, append(args, serverCommand(t, "vllm-rs", qwen3)...)...)
	var report strings.Builder
	cmd.Stdout = &report
	lines := underWay(t, cmd)
	for _, pid := range descendants(cmd.Process.Pid) {
		if len(listening([]int{pid})) > 0 {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	restarted, counts := false, map[string]bool{} // of finished cases, since the restart
	for len(counts) < 2 && lines.Scan() {
		t.Log(lines.Text())
		if restarted && strings.HasPrefix(lines.Text(), "progress") {
			counts[strings.Fields(lines.Text())[1]] = true
		}
		restarted = restarted || strings.Contains(lines.Text(), "starting it again")
	}
	_, _ = cmd.Process.Signal(syscall.SIGINT), cmd.Wait()
	// No request was to blame, and the run went on until it was interrupted.
	if text := report.String(); len(counts) < 2 || !strings.Contains(text, "was started again") || strings.Contains(text, "dies of") {
		t.Error(text)
	}
}

// underWay starts a check, and returns the rest of its stderr once cases have finished.
func underWay(t *testing.T, cmd *exec.Cmd) *bufio.Scanner {
	stderr, err := cmd.StderrPipe()
	if err = cmp.Or(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(stderr)
	for lines.Scan() {
		t.Log(lines.Text())
		if strings.HasPrefix(lines.Text(), "progress") && strings.Contains(lines.Text(), " of ") {
			break
		}
	}
	return lines
}

// endBy signals tokenzero in the middle of a run.
func endBy(t *testing.T, server, model string, signal syscall.Signal) {
	temporary, err := os.MkdirTemp("", "") // the test's own is too long a path for a socket
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(temporary)
	args := []string{"check", "--model", model, "--tier", "full", "--timeout", "2m", "--"}
	cmd := tokenzero(t, append(args, serverCommand(t, server, model)...)...)
	cmd.Env = append(cmd.Env, "TMPDIR="+temporary)
	underWay(t, cmd)
	family := descendants(cmd.Process.Pid)
	addresses := listening(family)
	if len(addresses) == 0 || slices.ContainsFunc(addresses, func(a string) bool { return !isLoopback(a) }) {
		t.Errorf("the server listens at %v", addresses)
	}
	_, _ = cmd.Process.Signal(signal), cmd.Wait()
	for deadline := time.Now().Add(time.Minute); slices.ContainsFunc(family, lives); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("one of %v is left", family)
		}
	}
	if left, _ := os.ReadDir(temporary); signal != syscall.SIGKILL && (len(left) > 0 || cmd.ProcessState.ExitCode() != 2) {
		t.Errorf("it ends with %v, and leaves %v", cmd.ProcessState, left)
	}
}

// stat returns the fields of a process that follow its name: its state, its parent and more.
func stat(pid int) []string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return append(strings.Fields(string(data[strings.LastIndex(string(data), ")")+1:])), "Z", "")
}

func lives(pid int) bool { return stat(pid)[0] != "Z" }

func descendants(parent int) (all []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && stat(pid)[1] == strconv.Itoa(parent) {
			all = append(append(all, pid), descendants(pid)...)
		}
	}
	return all
}

// listening returns the TCP addresses at which these processes listen, in the kernel's hexadecimal.
func listening(pids []int) (addresses []string) {
	sockets := map[string]bool{}
	for _, pid := range pids {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(descriptor)
			sockets[target] = true
		}
	}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		data, _ := os.ReadFile(table)
		for line := range strings.Lines(string(data)) {
			if f := strings.Fields(line); len(f) > 9 && f[3] == "0A" && sockets["socket:["+f[9]+"]"] {
				addresses = append(addresses, f[1])
			}
		}
	}
	return addresses
}

func isLoopback(address string) bool {
	return strings.Contains(address, "0100007F:") || strings.HasPrefix(address, "00000000000000000000000001000000:")
}
