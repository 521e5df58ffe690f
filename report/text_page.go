package report

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// page collects text. Every string argument of printf is escaped, so model text cannot steer a terminal.
type page struct {
	strings.Builder
	colour bool
}

// painted is our own text with its terminal colour, which printf does not escape.
type painted string

func newPage(w io.Writer) *page {
	file, ok := w.(*os.File)
	return &page{colour: ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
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
	case "warn", "warning", "known", "skip", "skipped", "changed", cellNotChecked:
		code = "33"
	case "ok", "fine", "PASS", "fixed":
		code = "32"
	case "FAIL", "error", "INCOMPLETE", "new":
		code = "1;31"
	}
	return painted("\x1b[" + code + "m" + padded + "\x1b[0m")
}

// String returns the cause as the text report prints it.
func (c Cause) String() string {
	if len(c) == 0 {
		return ""
	}
	var p page
	p.cause(c, "case")
	return p.String()
}

func (p *page) cause(c Cause, unit string) {
	cases := c.byCase()
	p.printf("%s  %s (%s)", p.label(string(c[0].Severity), 0), c.title(), count(len(cases), unit))
	about := explain(c[0].Cause)
	if about.Summary != "" {
		p.printf("  %s", about.Summary)
	}
	p.finding(c[0])
	for i, other := range cases[1:] {
		if i == maxOtherCases {
			p.printf("  and %d more", len(cases)-1-i)
			break
		}
		p.printf("  also %s", place(other))
		// Every refused token has the same cause in a replay, whatever the bug, so each says what happened.
		if other.Check == "replay" && other.Message != c[0].Message {
			p.printf("    %s", safetext.Head(other.Message, maxMessageBytes))
		}
	}
	p.remedy(about)
}

func (p *page) remedy(about *cause.Cause) {
	if about.Remedy != "" {
		p.printf("  What to do: %s", about.Remedy)
	}
}

func (p *page) finding(f finding.Finding) {
	p.printf("  %s", place(f))
	for line := range strings.SplitSeq(safetext.Head(f.Message, maxMessageBytes), "\n") {
		p.printf("    %s", line)
	}
	expected, actual := aroundDifference(f.Expected, f.Actual)
	if expected != "" {
		p.printf("    expected:  %s", expected)
	}
	if actual != "" {
		p.printf("    actual:    %s", actual)
	}
	if f.Repro == nil {
		return
	}
	if f.Repro.Seed != nil {
		p.printf("    seed:      %d", *f.Repro.Seed)
	}
	// A command that was cut or escaped would run as something else.
	if command := f.Repro.Command; len(command) > maxCommandBytes || safetext.Line(command) != command {
		p.printf("    reproduce: the command is too long to show; --repro DIR saves it")
	} else if command != "" {
		p.printf("    reproduce: %s", command)
	}
}

// aroundDifference shortens two long texts to the part where they begin to differ.
func aroundDifference(a, b string) (string, string) {
	if same := commonPrefix(a, b); same > maxValueBytes/2 && max(len(a), len(b)) > maxValueBytes {
		lead := safetext.Tail(a[:same], maxValueBytes/4)
		a, b = lead+a[same:], lead+b[same:]
	}
	return safetext.Head(a, maxValueBytes), safetext.Head(b, maxValueBytes)
}

// commonPrefix returns the length of the whole characters that both texts begin with.
func commonPrefix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	for n > 0 && n < len(a) && !utf8.RuneStart(a[n]) {
		n--
	}
	return n
}
