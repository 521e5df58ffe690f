package worker

import (
	"encoding/gob"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	childName  = "tokenzero-worker"
	exitMemory = 71
	exitTime   = 72
)

// A child is this same program, started under childName. It turns off here,
// before main, so that any program or test binary can be its own worker.
func init() {
	if len(os.Args) != 3 || os.Args[0] != childName {
		return
	}
	memory, _ := strconv.ParseInt(os.Args[1], 10, 64)
	timeout, _ := time.ParseDuration(os.Args[2])
	go watchLimits(memory)
	serve(gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout), timeout)
	os.Exit(1)
}

// deadline is the process's CPU time at which the request in progress has had its share, or 0.
// The wall clock would blame a grammar for a busy machine.
var deadline atomic.Int64

func serve(in *gob.Decoder, out *gob.Encoder, timeout time.Duration) {
	var host Host
	for {
		var req Request
		if in.Decode(&req) != nil {
			return
		}
		deadline.Store(int64(processTime() + req.Op.limit(timeout)))
		resp := host.Do(req)
		deadline.Store(0)
		if out.Encode(resp) != nil {
			return
		}
	}
}

// limit returns the CPU time that an operation may take. While a vocabulary loads, no grammar is at fault yet.
func (op Op) limit(timeout time.Duration) time.Duration {
	if op == NewVocab {
		return max(timeout, time.Minute)
	}
	return timeout
}

func processTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// watchLimits polls, because macOS ignores the resource limits on memory, and
// on Linux they count address space that Go reserves and never uses.
func watchLimits(memory int64) {
	for range time.Tick(20 * time.Millisecond) {
		if residentBytes() > memory {
			os.Exit(exitMemory)
		}
		if now, end := int64(processTime()), deadline.Load(); end > 0 && now > end {
			os.Exit(exitTime)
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
