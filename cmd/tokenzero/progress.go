package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// progressBar draws one line, which it redraws in place. The zero value draws nothing.
type progressBar struct {
	w      io.Writer
	filled int // hundredths, plus one; zero before the first drawing
}

// newProgressBar returns a bar on stderr if that is a terminal.
func newProgressBar() *progressBar {
	if !term.IsTerminal(int(os.Stderr.Fd())) || os.Getenv("TERM") == "dumb" {
		return &progressBar{}
	}
	return &progressBar{w: os.Stderr}
}

func (b *progressBar) update(done, total int) {
	const width = 30
	if filled := 1 + 100*done/total; b.w != nil && filled != b.filled {
		b.filled = filled
		fmt.Fprintf(b.w, "\r[%-*s] %d of %d", width, strings.Repeat("=", width*done/total), done, total)
	}
}

// clear leaves the line empty for the report.
func (b *progressBar) clear() {
	if b.filled > 0 {
		fmt.Fprint(b.w, "\r\x1b[K")
	}
}
