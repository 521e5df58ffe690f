package report

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
)

// Compare reads JSON reports and writes them side by side, as [Text], [Markdown] or [HTML]:
// for each model, a row for each fault and a column for each report, named after its file.
func Compare(w io.Writer, format Format, paths ...string) error {
	var columns []column
	for _, path := range paths {
		doc, err := inputfile.Decode(path, decodeDocument)
		if err != nil {
			return err
		}
		if len(doc.Results) == 0 {
			return fmt.Errorf("%s has no result to compare", inputfile.Name(path))
		}
		if len(columns) > 0 && doc.Command != columns[0].doc.Command {
			return fmt.Errorf("%s is a report of %q, and %s of %q", inputfile.Name(paths[0]), columns[0].doc.Command, inputfile.Name(path), doc.Command)
		}
		columns = append(columns, columnsOf(path, doc)...)
	}
	var boards []board
	for _, g := range groupBy(columns, func(c column) string { return c.model }) {
		boards = append(boards, newBoard(len(boards), g.items))
	}
	switch format {
	case Text:
		return writeBoardsAsText(w, boards)
	case Markdown:
		return writeBoardsAsMarkdown(w, boards)
	case HTML:
		return writeBoardsAsHTML(w, boards)
	}
	return fmt.Errorf("reports cannot be compared as %q", format)
}

// title is the file's name without .json, or its whole path if another report on the model has that name too.
func (c column) title(all []column) string {
	if slices.ContainsFunc(all, func(other column) bool {
		return other.path != c.path && filepath.Base(other.path) == filepath.Base(c.path)
	}) {
		return c.path
	}
	return strings.TrimSuffix(filepath.Base(inputfile.Name(c.path)), ".json")
}

// site is a check on a case.
type site struct{ check, name string }

// column is what one report says about one model.
type column struct {
	path, model string
	doc         *document
	results     map[site]resultEntry
	findings    []finding.Finding // known ones too: accepting a fault does not mend it
}

func columnsOf(path string, doc *document) (columns []column) {
	findings := doc.allFindings()
	for _, g := range groupBy(doc.Results, func(r resultEntry) string { return r.Model }) {
		if g.items[0].Check == knownCheck {
			continue
		}
		c := column{path: path, model: g.key, doc: doc, results: map[site]resultEntry{}}
		for _, r := range g.items {
			c.results[site{r.Check, r.Case}] = r
		}
		for _, f := range findings {
			if _, ours := c.results[site{f.Check, f.Case}]; ours {
				c.findings = append(c.findings, f)
			}
		}
		columns = append(columns, c)
	}
	return columns
}

// What a cell can say. The stylesheet has a class for the first word of each.
const (
	cellFine       = "fine"
	cellFails      = "FAIL"
	cellWarns      = "warn"
	cellNotChecked = "not checked"
)

// board is the table of one model.
type board struct {
	Model   string
	Columns []boardColumn
	Head    []boardRow // the verdict and the coverage
	Faults  []boardRow
}

type boardColumn struct {
	Name  string
	Notes []string
}

type boardRow struct {
	Name, Summary string
	Cells         []boardCell
}

type boardCell struct {
	Word    string
	Why     string           // it was not checked
	Example *finding.Finding // of a fault
	Anchor  string
}

func newBoard(number int, columns []column) board {
	b := board{Model: columns[0].model, Head: []boardRow{{Name: "verdict"}}}
	var all []finding.Finding
	for _, c := range columns {
		notes := append(slices.Clone(c.doc.Notes), "tokenzero's XGrammar is "+c.doc.XGrammar)
		b.Columns = append(b.Columns, boardColumn{c.title(columns), append(notes, c.doc.Errors...)})
		b.Head[0].Cells = append(b.Head[0].Cells, boardCell{Word: cmp.Or(verdictWord(c.doc.Verdict), "unknown")})
		all = append(all, c.findings...)
	}
	if columns[0].doc.Command == checkCommand {
		for _, name := range layer.All {
			row := boardRow{Name: name + " layer"}
			for _, c := range columns {
				row.Cells = append(row.Cells, c.coverageCell(name))
			}
			b.Head = append(b.Head, row)
		}
	}
	faults := groupBy(all, func(f finding.Finding) string { return f.Cause })
	slices.SortStableFunc(faults, func(a, b group[finding.Finding]) int {
		return cmp.Or(worseFirst(a.key, b.key), strings.Compare(a.key, b.key))
	})
	for i, fault := range faults {
		row := boardRow{Name: fault.key, Summary: explain(fault.key).Summary}
		for j, c := range columns {
			cell := c.faultCell(fault.items)
			cell.Anchor = fmt.Sprintf("fault-%d-%d-%d", number, i, j)
			row.Cells = append(row.Cells, cell)
		}
		b.Faults = append(b.Faults, row)
	}
	return b
}

func (c column) coverageCell(name string) boardCell {
	switch cases, recorded := c.doc.Coverage[name]; {
	case !recorded:
		return boardCell{Word: "unknown", Why: "the release that wrote this report did not record its coverage"}
	case cases > 0:
		return boardCell{Word: count(cases, "case")}
	}
	return boardCell{Word: cellNotChecked, Why: c.doc.NotChecked[name]}
}

// saw reports whether a layer was checked. A report without coverage shows that by the layer's own check.
func (c column) saw(name string) bool {
	if c.doc.Coverage != nil {
		return c.doc.Coverage[name] > 0
	}
	check := map[string]string{layer.Parser: "values", layer.Stream: "chunking"}[name]
	return slices.ContainsFunc(c.doc.Results, func(r resultEntry) bool { return r.Check == check && r.Status != skipped.String() })
}

// faultCell says "fine" only if this report passed every case in which any report shows the fault.
func (c column) faultCell(shown []finding.Finding) boardCell {
	name := shown[0].Cause
	own := slices.DeleteFunc(slices.Clone(c.findings), func(f finding.Finding) bool { return f.Cause != name })
	for _, f := range shown { // here the same case may fail in the same way, which a simpler case reports under its own name
		if i := slices.IndexFunc(c.findings, func(simpler finding.Finding) bool {
			return explain(simpler.Cause).Name == explain(name).Name && slices.Contains(c.results[site{f.Check, f.Case}].SharedCauses, simpler.Kind())
		}); i >= 0 && len(own) == 0 {
			own = append(own, c.findings[i])
		}
	}
	if len(own) > 0 {
		example := slices.MinFunc(own, func(a, b finding.Finding) int { return cmp.Or(cmp.Compare(a.Severity, b.Severity), smaller(a, b)) })
		if example.Severity == finding.Warning {
			return boardCell{Word: cellWarns, Example: &example}
		}
		return boardCell{Word: cellFails, Example: &example}
	}
	for _, f := range shown {
		switch result, ran := c.results[site{f.Check, f.Case}]; {
		case !ran:
			return boardCell{Word: cellNotChecked, Why: f.Check + " did not run on " + f.Case}
		case result.Status != passed.String():
			return boardCell{Word: cellNotChecked, Why: cmp.Or(result.Skipped, f.Case+" fails in another way")}
		case f.Layer != "" && !c.saw(f.Layer): // a check such as sample also passes on the grammar alone
			return boardCell{Word: cellNotChecked, Why: "the " + f.Layer + " was not checked"}
		}
	}
	return boardCell{Word: cellFine}
}
