package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
	"github.com/tokenzero/tokenzero/internal/wire/prettyjson"
)

// formatVersion is that of reports and known-findings files. It rises only when a field changes its meaning or goes.
const formatVersion = 2

// document is the JSON report. docs/reports.md describes it.
type document struct {
	FormatVersion int               `json:"format_version"`
	Command       string            `json:"command"`
	FrontEnd      string            `json:"front_end,omitempty"`
	Server        *Server           `json:"server,omitempty"`
	XGrammar      string            `json:"xgrammar_version"`
	Verdict       string            `json:"verdict"`
	Summary       Summary           `json:"summary"`
	Traffic       *Traffic          `json:"traffic,omitempty"`
	Features      []featureRow      `json:"features,omitempty"`
	Coverage      map[string]int    `json:"coverage,omitempty"`
	NotChecked    map[string]string `json:"not_checked,omitempty"`
	Errors        []string          `json:"errors,omitempty"`
	Notes         []string          `json:"notes,omitempty"`
	Operators     []Operator        `json:"operators,omitempty"`
	Tools         []toolRow         `json:"tools,omitempty"`
	Causes        []causeEntry      `json:"causes"`
	Findings      []finding.Finding `json:"findings"`
	KnownCauses   []causeEntry      `json:"known_causes,omitempty"`
	Known         []acceptedFinding `json:"known_findings,omitempty"`
	Results       []resultEntry     `json:"results"`
}

type causeEntry struct {
	explanation
	Findings   int                `json:"findings"`
	Checks     []string           `json:"checks"`
	Triggers   []string           `json:"triggers,omitempty"`
	Deliveries []finding.Delivery `json:"deliveries,omitempty"`
}

type resultEntry struct {
	finding.Result
	Status string `json:"status"`
}

func (r *Report) document() document {
	outcomes := r.outcomes()
	doc := document{
		FormatVersion: formatVersion, Command: r.Command, Server: r.Server,
		Features: r.featureRows(outcomes), XGrammar: r.XGrammar, Verdict: r.verdict(),
		Summary: r.Summary(), Errors: errorLines(r.Incomplete()), Notes: r.Notes,
		Traffic: r.Traffic, Operators: r.Operators, Tools: r.toolRows(outcomes),
		Findings: []finding.Finding{}, Known: acceptedOf(outcomes), Results: []resultEntry{},
	}
	if r.Command == checkCommand {
		doc.FrontEnd = cmp.Or(r.FrontEnd, builtIn)
	}
	doc.setCoverage(r.coverage())
	doc.KnownCauses = r.stored.entries(r.stored.causes(doc.allFindings())) // so far only the known ones
	causes := r.Causes()
	doc.Causes = r.stored.entries(causes)
	for i, entry := range doc.Causes {
		doc.Causes[i].Remedy = r.Server.remedy(entry.explanation)
	}
	if changed := r.whatChanged(); changed != "" {
		doc.Notes = append(slices.Clone(doc.Notes), changed)
	}
	for _, c := range causes {
		for _, way := range c.Ways() {
			for i := 1; i < len(way); i++ {
				way[i].Repro = nil // one for each way keeps a report of thousands of findings small
			}
			doc.Findings = append(doc.Findings, way...)
		}
	}
	for _, o := range outcomes {
		doc.Results = append(doc.Results, resultEntry{o.Result, o.status.String()})
	}
	return doc
}

func (g glossary) entries(causes []Cause) []causeEntry {
	entries := []causeEntry{}
	for _, c := range causes {
		triggers := distinct(c, func(f finding.Finding) string { return f.Trigger })
		deliveries := distinct(c, func(f finding.Finding) finding.Delivery { return f.Delivery })
		entries = append(entries, causeEntry{g.explain(c[0]), len(c), c.checks(), triggers, deliveries})
	}
	return entries
}

func (doc *document) setCoverage(layers layer.Coverage) {
	doc.Coverage, doc.NotChecked = map[string]int{}, map[string]string{}
	for _, l := range layers {
		doc.Coverage[l.Name] = l.Cases
		if l.Cases == 0 {
			doc.NotChecked[l.Name] = l.Why
		}
	}
}

// allFindings includes the known ones: accepting a fault does not mend it.
func (doc *document) allFindings() []finding.Finding {
	all := slices.Clone(doc.Findings)
	for _, known := range doc.Known {
		all = append(all, known.Finding)
	}
	return all
}

func decodeDocument(data []byte) (*document, error) {
	v, err := chat.Parse(data)
	if err != nil {
		return nil, err
	}
	isList := func(key string) bool { return v.Get(key).Kind() == chat.KindArray }
	if !v.Get("summary").Given() || !isList("findings") || !isList("results") {
		return nil, errors.New("is not a report; write one with --format json")
	}
	version, err := versionOf(v)
	if err != nil {
		return nil, err
	}
	if version == 1 {
		v = migrateReport(v)
	}
	var doc document
	err = unmarshal(v, &doc)
	if version == 1 && doc.Command == checkCommand && doc.Coverage == nil {
		doc.estimateCoverage()
	}
	return &doc, err
}

func versionOf(file chat.Value) (int, error) {
	given := file.Get("format_version")
	version, _ := given.Int()
	if version < 1 || version > formatVersion {
		return 0, fmt.Errorf("format_version: unknown version %s; this release reads 1 to %d", given, formatVersion)
	}
	return version, nil
}

func unmarshal(v chat.Value, into any) error {
	err := json.Unmarshal([]byte(v.String()), into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s: a %s does not belong here", wrong.Field, wrong.Value)
	}
	return err
}

func writeIndented(w io.Writer, doc any) error {
	data, err := json.Marshal(doc)
	if err != nil {
		return err
	}
	if v, err := chat.Parse(data); err == nil { // a reproduction may be nested too deeply to lay out
		data = prettyjson.Format(v, nil)
	}
	_, err = io.WriteString(w, safetext.JSON(string(data)))
	return err
}
