package proc

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// lifelineScript reads a group's number, and then waits for the end of its stdin, which comes however we die.
// The child cannot do this itself: it may be any program, and its own children must go too.
const lifelineScript = `read -r group || exit; read -r _; kill -s TERM -- "-$group" && sleep 1 && ` +
	`kill -s KILL -- "-$group"`

// A lifeline is a shell that ends a process group if this program dies first.
type lifeline struct {
	shell *exec.Cmd
	stdin io.Writer
}

func startLifeline() (*lifeline, error) {
	shell := exec.Command("/bin/sh", "-c", lifelineScript, "tokenzero-lifeline")
	shell.Env, shell.Dir = []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"}, "/"
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // a signal to our whole group must spare it
	stdin, err := shell.StdinPipe()
	if err == nil {
		err = shell.Start()
	}
	return &lifeline{shell, stdin}, err
}

func (l *lifeline) tie(group int) { _, _ = fmt.Fprintln(l.stdin, group) }

// release ends the shell before its stdin, so that it signals nobody.
func (l *lifeline) release() {
	_ = l.shell.Process.Kill()
	_ = l.shell.Wait()
}
