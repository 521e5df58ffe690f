package proc

import (
	"bytes"
	"strings"
	"sync"
)

const headBytes, tailBytes = 200, 16 << 10

// A Log keeps the start and the end of what is written to it, however much that is.
type Log struct {
	mu         sync.Mutex
	head, tail []byte
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.head = append(l.head, p[:min(len(p), headBytes-len(l.head))]...)
	l.tail = append(l.tail, p...)
	if len(l.tail) > 2*tailBytes {
		l.tail = append(l.tail[:0], l.tail[len(l.tail)-tailBytes:]...)
	}
	return len(p), nil
}

// FirstLine returns the start of the first line, where a crash of Go or C++ gives its reason.
func (l *Log) FirstLine() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	line, _, _ := bytes.Cut(l.head, []byte("\n"))
	return string(line)
}

// Tail returns the last lines, at most this many.
func (l *Log) Tail(lines int) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := strings.Split(strings.TrimSpace(string(l.tail)), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}
