package report

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
)

// page collects text. Every string argument of printf is escaped, so model text cannot steer a terminal.
type page struct {
	strings.Builder
	colour bool
	server *Server // whose cures the remedies name; may be nil
}

// painted is our own text with its terminal colour, which printf does not escape.
type painted string

func newPage(w io.Writer) *page {
	file, ok := w.(*os.File)
	terminal := ok && term.IsTerminal(int(file.Fd()))
	return &page{colour: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (p *page) printf(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = safetext.Line(text)
		}
	}
	p.WriteString(strings.TrimRight(fmt.Sprintf(format, args...), " ") + "\n")
}

// gap starts a paragraph.
func (p *page) gap() {
	if p.Len() > 0 && !strings.HasSuffix(p.String(), "\n\n") {
		p.WriteByte('\n')
	}
}

// label pads a status word and gives it its colour.
func (p *page) label(word string, width int) painted {
	padded := fmt.Sprintf("%-*s", width, safetext.Line(word))
	if !p.colour {
		return painted(padded)
	}
	code := "0"
	switch word {
	case "warn", "warning", "known", "skip", "skipped", "changed", cellNotChecked, cellOtherFault:
		code = "33"
	case "ok", "fine", "PASS", "fixed":
		code = "32"
	case "FAIL", "error", "INCOMPLETE", "new":
		code = "1;31"
	}
	return painted("\x1b[" + code + "m" + padded + "\x1b[0m")
}

func (p *page) flush(w io.Writer) error {
	_, err := io.WriteString(w, p.String())
	return err
}

// aroundDifference shortens two long texts to the part where they begin to differ.
func aroundDifference(a, b string) (string, string) {
	if same, _ := commonEnds(a, b); same > maxValueBytes/2 && max(len(a), len(b)) > maxValueBytes {
		lead := safetext.Tail(a[:same], maxValueBytes/4)
		a, b = lead+a[same:], lead+b[same:]
	}
	return safetext.Head(a, maxValueBytes), safetext.Head(b, maxValueBytes)
}

// commonEnds returns the bytes of the whole characters that both texts begin with, and of those that they end with.
func commonEnds(a, b string) (start, end int) {
	start, end = tokens.CommonEnds([]byte(a), []byte(b))
	for start > 0 && start < len(a) && !utf8.RuneStart(a[start]) {
		start--
	}
	for end > 0 && !utf8.RuneStart(a[len(a)-end]) {
		end--
	}
	return start, end
}
