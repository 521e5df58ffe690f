package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
)

// limits say how much the text report shows of a fault. No limit hides a way in which an error shows.
type limits struct {
	findings     int  // for each way
	messageBytes int  // of a finding
	details      bool // the rows of checks or models, values, commands and skips, and every warning in full
}

var (
	brief    = limits{findings: 3, messageBytes: 300}
	detailed = limits{findings: 4, messageBytes: 1500, details: true}
	verbose  = limits{findings: math.MaxInt, messageBytes: 1500, details: true}
)

// The JSON and HTML reports have what these leave out.
const (
	maxNames        = 6
	maxValueBytes   = 300
	maxCommandBytes = 1500
)

// String returns the fault as the text report prints it.
func (c Cause) String() string {
	var p page
	if len(c) > 0 {
		p.cause(c, "case", detailed)
	}
	return p.String()
}

func (p *page) cause(c Cause, unit string, most limits) {
	about := explain(c[0].Kind())
	title, size := c[0].Cause, safetext.Count(len(c.byCase()), unit)
	if most.details {
		title = some(c.checks(), maxNames) + ": " + title
	}
	if blame := cmp.Or(c[0].Blame, finding.Server); blame != finding.Server {
		size += ", blame: " + string(blame)
	}
	summary := strings.TrimSuffix(": "+about.Summary, ": ")
	p.printf("%s  %s (%s)%s", p.label(string(c[0].Severity), 0), title, size, summary)
	ways := c.Ways()
	if c[0].Severity == finding.Warning && !most.details {
		ways = ways[:1]
	}
	for _, way := range ways {
		p.way(way, most)
	}
	if others := distinct(slices.Concat(c.Ways()[len(ways):]...), circumstances); len(others) > 0 {
		p.printf("  also with %s", some(others, maxNames))
	}
	if remedy := p.server.remedy(about); remedy != "" {
		p.printf("  What to do: %s", remedy)
	}
}

func (p *page) way(way Cause, most limits) {
	// One trigger is one bug. Without a trigger, findings may be about different keywords or rules.
	oneLine := !most.details && (way[0].Trigger != "" || way[0].Severity == finding.Warning)
	if oneLine {
		way = way[:1]
	} else if cases := way.byCase(); len(cases) > most.findings {
		way = cases
	}
	for i, f := range way[:min(len(way), most.findings)] {
		p.printf("  %s", example(f, most))
		if i == 0 && most.details {
			p.details(f)
		}
	}
	if more := len(way) - most.findings; more > 0 {
		p.printf("  and %d more", more)
	}
}

// example is a finding on one line, such as "[two-calls] values, auto/two-calls: a call is lost".
func example(f finding.Finding, most limits) string {
	where := place(f)
	if !most.details && f.Check != knownCheck {
		where = variantOf(f)
	}
	return lead(f) + f.Check + ", " + where + ": " + shortened(f.Message, most.messageBytes)
}

// lead puts a finding's circumstances, if it has any, before its message.
func lead(f finding.Finding) string { return strings.TrimPrefix("["+circumstances(f)+"] ", "[] ") }

// shortened returns a message on one line. It keeps the end of a long one too, which often says the most: what the
// grammar allows instead, or a traceback's last line.
func shortened(message string, limit int) string {
	message = strings.ReplaceAll(message, "\n", " ")
	if len(message) <= limit {
		return message
	}
	return strings.TrimSuffix(safetext.Head(message, limit/2), "…") + safetext.Tail(message, limit/2)
}

func (p *page) details(f finding.Finding) {
	expected, actual := aroundDifference(f.Expected, f.Actual)
	witness := safetext.Head(f.Witness, maxValueBytes)
	for _, row := range [][2]string{{"expected:", expected}, {"actual:", actual}, {"witness:", witness}} {
		if row[1] != "" {
			p.printf("    %-10s %s", row[0], row[1])
		}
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
