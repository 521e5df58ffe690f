package replay

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
)

// endless returns a grammar whose walk over spaces takes cubic time and quadratic memory.
func endless() (grammar.Format, []int) {
	return grammar.EBNF(`root ::= root root | " "`), spell(strings.Repeat(" ", 100_000))
}

// doubledOneOf wraps an integer in oneOf of two objects, depth times.
func doubledOneOf(depth int) grammar.Format {
	schema := `{"type":"integer"}`
	for range depth {
		const branch = `{"type":"object","properties":{%[1]q:%s},"required":[%[1]q]}`
		schema = `{"oneOf":[` + fmt.Sprintf(branch, "a", schema) + "," + fmt.Sprintf(branch, "b", schema) + `]}`
	}
	return grammar.Schema(must(chat.Parse([]byte(schema))), "json")
}

// workersOf lists the live workers that a process started.
func workersOf(t *testing.T, parent int) (pids []int) {
	for _, p := range processes(t) {
		if p.parent == parent && p.name == "tokenzero-worker" {
			pids = append(pids, p.pid)
		}
	}
	return pids
}

type process struct {
	pid, parent int
	name        string
}

func processes(t *testing.T) map[int]process {
	out, err := exec.Command("ps", "-A", "-o", "pid=,ppid=,args=").Output()
	if err != nil {
		t.Skipf("needs ps to look for child processes: %v", err)
	}
	all := map[int]process{}
	for line := range strings.Lines(string(out)) {
		var p process
		if _, err := fmt.Sscan(line, &p.pid, &p.parent, &p.name); err == nil {
			all[p.pid] = p
		}
	}
	return all
}

func workerCompiler(ctx context.Context, t *testing.T, limits Limits) *Compiler {
	w := NewWorker(ctx, limits)
	t.Cleanup(w.Close)
	return must(NewCompiler(testVocab(700), []int{stopID}, w))
}

func wantFailure(t *testing.T, err error, cause string) {
	t.Helper()
	if f, ok := errors.AsType[*Failure](err); !ok || f.Cause != cause {
		t.Fatalf("got %v, want a failure of cause %s", err, cause)
	}
}

func TestWorkerOutlivesAHang(t *testing.T) {
	c := workerCompiler(t.Context(), t, Limits{Time: time.Second})
	sound := must(c.Compile(callFormat))
	m := sound.NewMatcher()
	must(m.Feed(spell(callID, "\nti")))

	format, ids := endless()
	_, err := must(c.Compile(format)).Walk(ids)
	wantFailure(t, err, "timeout")
	if left := workersOf(t, os.Getpid()); len(left) > 0 {
		t.Errorf("the hung child %v still runs", left)
	}
	if n := must(m.Feed(spell("de", stopID))); n != 3 || !m.Terminated() {
		t.Error("a matcher lost its place when another grammar hung")
	}
	if got := must(sound.Walk(spell(callID, "\nwind", stopID))); got.Outcome != Accepted {
		t.Errorf("after the hang: %v", got)
	}
}

func TestWorkerOutlivesAnOutOfMemory(t *testing.T) {
	c := workerCompiler(t.Context(), t, Limits{Time: time.Minute, Memory: 200 << 20})
	_, _, err := c.CompileEagerly(doubledOneOf(15))
	wantFailure(t, err, "out-of-memory")
	must(c.Compile(callFormat))
}

func TestWorkerOutlivesACrash(t *testing.T) {
	c := workerCompiler(t.Context(), t, Limits{})
	format, ids := endless()
	g := must(c.Compile(format))
	done := make(chan error)
	go func() {
		_, err := g.Walk(ids)
		done <- err
	}()
	var err error
	for err == nil { // every child dies, as it would of a grammar that crashes it
		for _, child := range workersOf(t, os.Getpid()) {
			_ = syscall.Kill(child, syscall.SIGSEGV)
		}
		select {
		case err = <-done:
		case <-time.After(100 * time.Millisecond):
		}
	}
	wantFailure(t, err, "crash")
	if got := must(g.Walk(spell("  ", stopID))); got.Outcome != Accepted {
		t.Errorf("after the crash: %v", got)
	}
}

func TestAWorkerThatIsKilledOrKeptWaitingBlamesNoGrammar(t *testing.T) {
	const limit = 300 * time.Millisecond
	m := must(workerCompiler(t.Context(), t, Limits{Time: limit}).Compile(callFormat)).NewMatcher()
	must(m.Feed(spell(callID, "\nti")))

	_ = syscall.Kill(workersOf(t, os.Getpid())[0], syscall.SIGKILL)
	if n, err := m.Feed(spell("d")); n != 1 || err != nil {
		t.Fatalf("after a kill from outside: %d, %v", n, err)
	}

	child := workersOf(t, os.Getpid())[0]
	_ = syscall.Kill(child, syscall.SIGSTOP)
	time.AfterFunc(2*limit, func() { _ = syscall.Kill(child, syscall.SIGCONT) })
	if n, err := m.Feed(spell("e", stopID)); n != 2 || err != nil || !m.Terminated() {
		t.Errorf("after a wait for the CPU: %d, %v", n, err)
	}
}

func TestCancelIsNoFindingAndLeavesNoChild(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c := workerCompiler(ctx, t, Limits{})
	format, ids := endless()
	g := must(c.Compile(format))
	time.AfterFunc(50*time.Millisecond, cancel)
	for range 2 {
		if _, err := g.Walk(ids); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want the context's error", err)
		}
	}
	if left := workersOf(t, os.Getpid()); len(left) > 0 {
		t.Errorf("children %v are left", left)
	}
}

func TestChildDiesWithItsParent(t *testing.T) {
	const asParent = "TOKENZERO_TEST_PARENT"
	if os.Getenv(asParent) != "" {
		format, ids := endless()
		g := must(workerCompiler(t.Context(), t, Limits{}).Compile(format))
		time.AfterFunc(50*time.Millisecond, func() { fmt.Println(workersOf(t, os.Getpid())[0]) })
		_, _ = g.Walk(ids)
		return
	}
	processes(t)
	parent := exec.Command(must(os.Executable()), "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), asParent+"=1")
	line, err := bufio.NewReader(start(parent)).ReadString('\n')
	_ = parent.Process.Kill()
	_ = parent.Wait()
	child := must(strconv.Atoi(strings.TrimSpace(must(line, err))))
	for range 200 {
		if processes(t)[child].name != "tokenzero-worker" {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
	_ = syscall.Kill(child, syscall.SIGKILL)
	t.Error("the child outlived its parent")
}

func start(cmd *exec.Cmd) io.Reader {
	return must(must(cmd.StdoutPipe()), cmd.Start())
}

func TestConcurrentUse(t *testing.T) {
	everywhere(t, func(t *testing.T, c *Compiler) {
		shared := must(c.Compile(callFormat))
		var wg sync.WaitGroup
		for i := range 8 {
			wg.Go(func() {
				text := strconv.Itoa(i)
				own := must(c.Compile(grammar.Const(text)))
				defer own.Close()
				for range 20 {
					if must(own.Walk(spell(text, stopID))).Outcome != Accepted || must(shared.Walk(spell(text))).Outcome != Rejected {
						t.Errorf("goroutine %d got another's verdict", i)
					}
				}
			})
		}
		wg.Wait()
	})
}
