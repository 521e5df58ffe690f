package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/term"
)

// progress shows how far a run is.
type progress interface {
	update(done, total int)
	clear() // before the report
}

// newProgress returns a bar on stderr if that is a terminal, and otherwise lines for a log.
func newProgress() progress {
	if term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb" {
		return &progressBar{w: os.Stderr}
	}
	return newProgressLines(os.Stderr, 5*time.Second)
}

// progressBar draws one line, which it redraws in place.
type progressBar struct {
	w      io.Writer
	filled int // hundredths, plus one; zero before the first drawing
}

func (b *progressBar) update(done, total int) {
	const width = 30
	if filled := 1 + 100*done/total; filled != b.filled {
		b.filled = filled
		fmt.Fprintf(b.w, "\r[%-*s] %d of %d", width, strings.Repeat("=", width*done/total), done, total)
	}
}

func (b *progressBar) clear() {
	if b.filled > 0 {
		fmt.Fprint(b.w, "\r\x1b[K")
	}
}

// progressLines writes a line at intervals, also while no case ends.
type progressLines struct {
	state atomic.Value // a string
	stop  chan struct{}
}

func newProgressLines(w io.Writer, interval time.Duration) *progressLines {
	l := &progressLines{stop: make(chan struct{})}
	l.state.Store("no check has finished yet")
	start, ticks := time.Now(), time.Tick(interval)
	go func() {
		for {
			select {
			case <-ticks:
				fmt.Fprintf(w, "progress: %s, after %v\n", l.state.Load(), time.Since(start).Round(time.Second))
			case <-l.stop:
				return
			}
		}
	}()
	return l
}

func (l *progressLines) update(done, total int) { l.state.Store(fmt.Sprintf("%d of %d", done, total)) }

func (l *progressLines) clear() { l.stop <- struct{}{} }
