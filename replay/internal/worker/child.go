package worker

import (
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"
	"time"
)

const (
	childName  = "tokenzero-worker"
	exitMemory = 71
)

// A child is this same program, started under childName. It turns off here,
// before main, so that any program or test binary can be its own worker.
func init() {
	if len(os.Args) != 2 || os.Args[0] != childName {
		return
	}
	memory, _ := strconv.ParseInt(os.Args[1], 10, 64)
	go watchMemory(memory)
	go func() {
		// The parent never writes here. Its end closes however it dies.
		_, _ = io.Copy(io.Discard, os.NewFile(3, "lifeline"))
		os.Exit(1)
	}()
	serve(gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout))
	os.Exit(1)
}

func serve(in *gob.Decoder, out *gob.Encoder) {
	var host Host
	for {
		var req Request
		if in.Decode(&req) != nil || out.Encode(host.Do(req)) != nil {
			return
		}
	}
}

// watchMemory polls, because macOS ignores the resource limits on memory, and
// on Linux they count address space that Go reserves and never uses.
func watchMemory(limit int64) {
	for range time.Tick(20 * time.Millisecond) {
		if residentBytes() > limit {
			os.Exit(exitMemory)
		}
	}
}

func residentBytes() int64 {
	// Linux: getrusage would start from the parent's peak.
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
		var size, resident int64
		_, _ = fmt.Sscan(string(statm), &size, &resident)
		return resident * int64(os.Getpagesize())
	}
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Maxrss // macOS counts bytes
}
