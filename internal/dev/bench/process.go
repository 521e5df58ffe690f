package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/tokenzero/tokenzero/internal/base/safetext"
)

// A command is a process to measure. It must exit 0 and print want.
type command struct {
	args, env []string
	want      string
	before    func() error // runs before each start, off the clock
}

// usage is what a process took, with its children.
type usage struct {
	wall, cpu time.Duration
	megabytes float64
	output    string
}

func (u usage) String() string {
	return fmt.Sprintf("%.3g s (CPU %.3g s), %.0f MB", u.wall.Seconds(), u.cpu.Seconds(), u.megabytes)
}

// best returns the least times of several runs. A further run comes first, to warm the
// file cache and to have its memory watched, which would disturb the others' times.
func (b bench) best(c command, runs int) (usage, error) {
	best, err := b.once(c, true)
	for i := 0; i < runs && err == nil; i++ {
		var u usage
		u, err = b.once(c, false)
		best.wall, best.cpu = min(best.wall, u.wall), min(best.cpu, u.cpu)
	}
	return best, err
}

func (b bench) once(c command, watch bool) (usage, error) {
	if c.before != nil {
		if err := c.before(); err != nil {
			return usage{}, err
		}
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(b.ctx, c.args[0], c.args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), c.env...), &stdout, &stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return usage{}, err
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	peaks := map[string]float64{}
	for watch && len(done) == 0 {
		notePeaks(fmt.Sprint(cmd.Process.Pid), peaks)
		time.Sleep(time.Millisecond)
	}
	err := <-done
	u := usage{wall: time.Since(start), output: stdout.String()}
	if err != nil || !strings.Contains(u.output, c.want) {
		return u, fmt.Errorf("%s: want exit 0 and %q, got %v and:\n%s", strings.Join(c.args, " "), c.want,
			cmd.ProcessState, safetext.Tail(u.output+stderr.String(), 2000))
	}
	u.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	for _, peak := range peaks {
		u.megabytes += peak
	}
	if runtime.GOOS == "darwin" { // It has no /proc, and tells only of the largest process.
		u.megabytes = float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / (1 << 20)
	}
	return u, nil
}

// notePeaks records the peak resident megabytes of a process and of its descendants.
func notePeaks(pid string, peaks map[string]float64) {
	status, _ := os.ReadFile("/proc/" + pid + "/status") // it may have ended
	if _, rest, ok := strings.Cut(string(status), "VmHWM:"); ok {
		var kilobytes float64
		_, _ = fmt.Sscan(rest, &kilobytes)
		peaks[pid] = kilobytes / 1024 // the last reading counts: before exec, a child shows its parent's
	}
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for _, child := range strings.Fields(string(children)) {
			notePeaks(child, peaks)
		}
	}
}
