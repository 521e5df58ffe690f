// Package bench measures tokenzero beside its baselines. Each benchmark reports the ratio, and logs a target that it
// misses. That is no failure, since it may be the machine's fault. scripts/bench.sh sets them up, and
// docs/performance.md gives the method.
package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

// input returns the path that scripts/bench.sh has put into BENCH_NAME, or of a file below it.
func input(b *testing.B, name string, below ...string) string {
	path := os.Getenv("BENCH_" + name)
	if path == "" {
		b.Fatalf("BENCH_%s is not set; run make bench", name)
	}
	return filepath.Join(append([]string{path}, below...)...)
}

func scratch(b *testing.B, name string) string { return input(b, "WORK", name) }

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// A command is a process to measure. It must exit 0, and print a match of want.
type command struct {
	args []string
	want string
	cold bool // the vocabulary cache is deleted before each start
}

func tokenzero(want string, args ...string) command {
	return command{args: append([]string{filepath.Join(testenv.Root(), "bin", "tokenzero")}, args...), want: want}
}

// usage is what a process took, with its children.
type usage struct {
	seconds, cpu, megabytes float64
	number                  float64 // that it printed where want has its group
}

// best returns the least times of several runs. A further run comes first, to warm the
// file cache and to have its memory watched, which would disturb the others' times.
func (c command) best(b *testing.B, runs int) usage {
	best := c.once(b, true)
	for range runs {
		u := c.once(b, false)
		best.seconds, best.cpu = min(best.seconds, u.seconds), min(best.cpu, u.cpu)
	}
	return best
}

func (c command) once(b *testing.B, watch bool) (u usage) {
	if c.cold {
		must(b, os.RemoveAll(scratch(b, "cache")))
	}
	var output bytes.Buffer
	cmd := exec.CommandContext(b.Context(), c.args[0], c.args[1:]...)
	// With a vocabulary cache of its own, the user's plays no part.
	cmd.Env = append(os.Environ(), "TOKENZERO_CACHE="+scratch(b, "cache"))
	cmd.Stdout = &output
	cmd.Stderr = &output
	start := time.Now()
	must(b, cmd.Start())
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	peaks := map[string]float64{}
	for watch && len(done) == 0 {
		notePeaks(fmt.Sprint(cmd.Process.Pid), peaks)
		time.Sleep(time.Millisecond)
	}
	err := <-done
	u.seconds = time.Since(start).Seconds()
	match := regexp.MustCompile(c.want).FindStringSubmatch(output.String())
	if err != nil || match == nil {
		b.Fatalf("%s: want exit 0 and %q, got %v and:\n%s",
			c.args, c.want, cmd.ProcessState, safetext.Tail(output.String(), 2000))
	}
	u.number, _ = strconv.ParseFloat(strings.ReplaceAll(match[len(match)-1], ",", ""), 64) // 0 without a group
	u.cpu = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	for _, peak := range peaks {
		u.megabytes += peak
	}
	if runtime.GOOS == "darwin" { // It has no /proc, and tells only of the largest process.
		u.megabytes = float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / (1 << 20)
	}
	return u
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

// report gives a process's figures beside its baseline's.
func report(b *testing.B, ours, baseline usage) {
	b.ReportMetric(0, "ns/op") // which would count the set-up
	b.ReportMetric(ours.seconds, "s")
	b.ReportMetric(ours.megabytes, "MB")
	if baseline.seconds > 0 {
		b.ReportMetric(baseline.seconds, "baseline-s")
		b.ReportMetric(baseline.megabytes, "baseline-MB")
	}
}

func atMost(b *testing.B, got, target float64, unit string) {
	b.ReportMetric(got, unit)
	if got > target {
		b.Logf("MISSED: %.4g %s, and the target is at most %g", got, unit, target)
	}
}

func atLeast(b *testing.B, got, target float64, unit string) {
	b.ReportMetric(got, unit)
	if got < target {
		b.Logf("MISSED: %.4g %s, and the target is at least %g", got, unit, target)
	}
}
