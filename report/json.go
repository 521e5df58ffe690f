package report

import (
	"encoding/json"
	"io"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/wire/prettyjson"
)

// formatVersion rises only when a field changes its meaning or goes away.
const formatVersion = 1

// document is the JSON report. docs/reports.md describes it.
type document struct {
	FormatVersion int               `json:"format_version"`
	Command       string            `json:"command"`
	XGrammar      string            `json:"xgrammar_version"`
	Verdict       string            `json:"verdict"`
	Summary       *Summary          `json:"summary"`
	Coverage      map[string]int    `json:"coverage,omitempty"`
	NotChecked    map[string]string `json:"not_checked,omitempty"`
	Errors        []string          `json:"errors,omitempty"`
	Notes         []string          `json:"notes,omitempty"`
	Operators     []Operator        `json:"operators,omitempty"`
	Tools         []toolRow         `json:"tools,omitempty"`
	Causes        []causeEntry      `json:"causes"`
	Findings      []finding.Finding `json:"findings"`
	Known         []acceptedFinding `json:"known_findings,omitempty"`
	Results       []resultEntry     `json:"results"`
}

type causeEntry struct {
	Check    string           `json:"check"`
	Cause    string           `json:"cause"`
	Severity finding.Severity `json:"severity"`
	Findings int              `json:"findings"`
	Impact   cause.Impact     `json:"impact,omitempty"`
	Summary  string           `json:"summary,omitempty"`
	Remedy   string           `json:"remedy,omitempty"`
}

type resultEntry struct {
	finding.Result
	Status string `json:"status"`
}

func (r *Report) document() document {
	outcomes := r.outcomes()
	doc := document{
		FormatVersion: formatVersion,
		Command:       r.Command,
		XGrammar:      r.XGrammar,
		Verdict:       r.verdict(),
		Summary:       new(r.Summary()),
		Errors:        errorLines(r.Incomplete()),
		Notes:         r.Notes,
		Operators:     r.Operators,
		Tools:         r.toolRows(outcomes),
		Causes:        []causeEntry{},
		Findings:      []finding.Finding{},
		Known:         acceptedOf(outcomes),
		Results:       []resultEntry{},
	}
	if layers := r.coverage(); layers != nil {
		doc.Coverage, doc.NotChecked = map[string]int{}, map[string]string{}
		for _, l := range layers {
			if doc.Coverage[l.Name] = l.Cases; l.Cases == 0 {
				doc.NotChecked[l.Name] = l.Why
			}
		}
	}
	for _, c := range causesOf(outcomes) {
		about := explain(c[0].Cause)
		doc.Causes = append(doc.Causes, causeEntry{c[0].Check, c[0].Cause, c[0].Severity, len(c), about.Impact, about.Summary, about.Remedy})
		for i, f := range c {
			if i > 0 { // one reproduction a cause keeps a report of thousands of findings small
				f.Repro = nil
			}
			doc.Findings = append(doc.Findings, f)
		}
	}
	for _, o := range outcomes {
		doc.Results = append(doc.Results, resultEntry{o.Result, o.status.String()})
	}
	return doc
}

func writeIndented(w io.Writer, doc any) error {
	data, err := json.Marshal(doc)
	if err != nil {
		return err
	}
	if v, err := chat.Parse(data); err == nil { // a reproduction may be nested too deeply to lay out
		data = prettyjson.Format(v)
	}
	_, err = io.WriteString(w, safetext.JSON(string(data)))
	return err
}
