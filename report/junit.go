package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/internal/base/safetext"
)

type junitCounts struct {
	Name     string  `xml:"name,attr"`
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Skipped  int     `xml:"skipped,attr"`
	Time     seconds `xml:"time,attr"`
}

// seconds is a duration as JUnit spells it, such as 0.042.
type seconds time.Duration

func (s seconds) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%.3f", time.Duration(s).Seconds()), nil
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Time    seconds       `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// writeJUnit writes a suite for each check and a test for each result.
func (r *Report) writeJUnit(w io.Writer) error {
	all := junitSuites{junitCounts: junitCounts{Name: strings.TrimSpace("tokenzero " + r.Command)}}
	add := func(name string, notes []string, cases []junitCase) {
		engine := []junitProperty{{"xgrammar_version", r.XGrammar}}
		if r.Server != nil {
			engine = append(engine, junitProperty{"server", safetext.Line(r.Server.String())})
		}
		suite := junitSuite{junitCounts{Name: safetext.Line(name)}, engine, cases}
		numberRepeats(cases)
		for _, note := range slices.Concat(r.Notes, r.Traffic.lines(r.Command), r.coverage().Lines(), notes) {
			suite.Properties = append(suite.Properties, junitProperty{"note", safetext.Line(note)})
		}
		suite.count(cases)
		all.count(cases)
		all.Suites = append(all.Suites, suite)
	}
	for _, outcomes := range lo.PartitionBy(r.outcomes(), byCheck) {
		add(outcomes[0].Check, notesOf(outcomes, r.unit()), lo.Map(outcomes, junitCaseOf))
	}
	var setup []junitCase
	for _, line := range errorLines(r.Incomplete()) {
		line = safetext.Line(line)
		setup = append(setup, junitCase{Class: "setup", Name: line, Error: &junitMessage{Message: line}})
	}
	if setup != nil {
		add("setup", nil, setup)
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(data)+"\n")
	}
	return err
}

// numberRepeats makes the tests' names distinct, because CI systems merge tests of one name.
func numberRepeats(cases []junitCase) {
	seen := map[string]int{}
	for i, c := range cases {
		seen[c.Name]++
		if seen[c.Name] > 1 {
			cases[i].Name += fmt.Sprintf(" #%d", seen[c.Name])
		}
	}
}

func (n *junitCounts) count(cases []junitCase) {
	for _, c := range cases {
		n.Tests++
		n.Time += c.Time
		switch {
		case c.Failure != nil:
			n.Failures++
		case c.Error != nil:
			n.Errors++
		case c.Skipped != nil:
			n.Skipped++
		}
	}
}

func junitCaseOf(o outcome, _ int) junitCase {
	c := junitCase{Class: safetext.Line(o.Check), Name: safetext.Line(o.Case), Time: seconds(o.took)}
	var details, output page
	for _, note := range slices.Concat(o.Notes, o.Details) {
		output.printf("note: %s", note)
	}
	causes := glossary{}.causes(o.Findings)
	for _, fault := range causes {
		details.cause(fault, "case", verbose)
	}
	switch o.status {
	case failed:
		worst := causes[0][0]
		message := safetext.Line(safetext.Head(worst.Message, maxValueBytes))
		c.Failure = &junitMessage{message, safetext.Line(worst.Cause), details.String()}
		details.Reset()
	case known:
		c.Skipped = &junitMessage{Message: "known finding: " + safetext.Line(o.accepted[0].Reason)}
	case skipped:
		c.Skipped = &junitMessage{Message: safetext.Line(o.Skipped)}
	}
	c.Output = details.String() + output.String()
	return c
}
