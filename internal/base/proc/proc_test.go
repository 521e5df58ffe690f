package proc_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tokenzero/tokenzero/internal/base/proc"
)

// family ignores SIGTERM, has a child, and says so on descriptor 3, which stays open for as long as either lives.
func family(witness *os.File) *exec.Cmd {
	cmd := exec.Command("sh", "-c", `trap '' TERM; sleep 300 & echo up >&3; wait`)
	cmd.ExtraFiles = []*os.File{witness}
	return cmd
}

func TestMain(m *testing.M) {
	if os.Getenv("PROC_TEST_SUPERVISOR") != "" {
		if p, err := proc.Start(context.Background(), family(os.NewFile(3, "witness"))); err == nil {
			<-p.Exited()
		}
		return
	}
	m.Run()
}

func TestAGroupEndsInEveryWay(t *testing.T) {
	for name, start := range map[string]func(*os.File) (end func(), err error){
		"Stop": func(witness *os.File) (func(), error) {
			p, err := proc.Start(t.Context(), family(witness))
			return p.Stop, err
		},
		"its context": func(witness *os.File) (func(), error) {
			ctx, cancel := context.WithCancel(t.Context())
			_, err := proc.Start(ctx, family(witness))
			return cancel, err
		},
		"SIGKILL of the supervisor": func(witness *os.File) (func(), error) {
			cmd := exec.Command(os.Args[0])
			cmd.Env = append(os.Environ(), "PROC_TEST_SUPERVISOR=1")
			cmd.ExtraFiles = []*os.File{witness}
			return func() {
				time.Sleep(200 * time.Millisecond) // the child can speak before its lifeline is tied
				_, _ = cmd.Process.Kill(), cmd.Wait()
			}, cmd.Start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			heard, witness, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer heard.Close()
			end, err := start(witness)
			if err := errors.Join(err, witness.Close(), heard.SetDeadline(time.Now().Add(time.Minute))); err != nil {
				t.Fatal(err)
			}
			if _, err := bufio.NewReader(heard).ReadString('\n'); err != nil {
				t.Fatal(err)
			}
			end()
			if _, err := io.ReadAll(heard); err != nil {
				t.Errorf("a process is left: %v", err)
			}
		})
	}
}

func TestAwaitSaysHowAProcessEndedAndTheLogKeepsBothEnds(t *testing.T) {
	p, err := proc.Start(t.Context(), exec.Command("sh", "-c", "echo first; seq 50000; echo last >&2; exit 3"))
	if err != nil {
		t.Fatal(err)
	}
	err = p.Await(t.Context(), time.Minute, func(context.Context) error { return errors.New("not yet") })
	if err == nil || !strings.Contains(err.Error(), "exit status 3") {
		t.Errorf("got %v", err)
	}
	if first, last := p.Log.FirstLine(), p.Log.Tail(2); first != "first" || last != "50000\nlast" {
		t.Errorf("the log begins with %q and ends with %q", first, last)
	}
	if kept := len(p.Log.Tail(1 << 20)); kept > 64<<10 {
		t.Errorf("it keeps %d bytes", kept)
	}
}
