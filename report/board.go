package report

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
)

// Compare reads JSON reports and writes them side by side, as [Text], [Markdown] or [HTML]:
// for each model, a row for each fault and a column for each report, named after its file.
func Compare(w io.Writer, format Format, paths ...string) error {
	files, err := ReadFiles(paths...)
	if err != nil {
		return err
	}
	c, err := newComparison(files...)
	if err != nil {
		return err
	}
	for i, doc := range c.docs {
		if len(doc.Results) == 0 {
			return fmt.Errorf("%s has no result to compare", inputfile.Name(paths[i]))
		}
	}
	return c.write(w, format)
}

// comparison holds reports of one command.
type comparison struct {
	docs    []*document
	columns []column
	stored  glossary
}

// File is a stored report that has been read, as a pipe can be only once.
type File struct {
	Path string
	Data []byte
}

// ReadFiles reads the named files. A path may be "-", for stdin.
func ReadFiles(paths ...string) (files []File, err error) {
	for _, path := range paths {
		text, err := inputfile.Read(path)
		if err != nil {
			return nil, err
		}
		files = append(files, File{path, []byte(text)})
	}
	return files, nil
}

func newComparison(files ...File) (comparison, error) {
	c := comparison{stored: glossary{}}
	for _, file := range files {
		path := file.Path
		doc, err := decodeDocument(file.Data)
		if err != nil {
			return c, inputfile.Error(path, err)
		}
		c.docs = append(c.docs, doc)
		c.columns = append(c.columns, columnsOf(path, doc)...)
		if doc.Command != c.docs[0].Command {
			return c, fmt.Errorf("%s is a report of %q, and %s of %q",
				inputfile.Name(files[0].Path), c.docs[0].Command, inputfile.Name(path), doc.Command)
		}
		for _, entry := range slices.Concat(doc.Causes, doc.KnownCauses) {
			if entry.Summary != "" {
				c.stored[entry.fault] = entry.explanation
			}
		}
	}
	return c, nil
}

// boards returns a table for each model. Runs on a log get theirs first, or one for all if there are no others.
func (c comparison) boards() (boards []board) {
	ofTraffic, ofCases := lo.FilterReject(c.columns, func(c column, _ int) bool { return c.doc.Traffic != nil })
	if len(ofCases) == 0 && len(ofTraffic) > 0 {
		return []board{trafficBoard(ofTraffic, c.stored)}
	}
	byModel := func(c column) string { return c.model }
	for _, columns := range lo.PartitionBy(ofTraffic, byModel) {
		b := trafficBoard(columns, c.stored)
		b.Model += ", on a log"
		boards = append(boards, b)
	}
	for i, columns := range lo.PartitionBy(ofCases, byModel) {
		boards = append(boards, newBoard(i, columns, c.stored))
	}
	return boards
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

func siteOf(f finding.Finding) site { return site{f.Check, f.Case} }
func (r resultEntry) site() site    { return site{r.Check, r.Case} }

// column is what one report says about one model.
type column struct {
	path, model string
	doc         *document
	results     map[site]resultEntry
	findings    []finding.Finding
}

func columnsOf(path string, doc *document) (columns []column) {
	findings := doc.allFindings()
	for _, results := range lo.PartitionBy(doc.Results, func(r resultEntry) string { return r.Model }) {
		if results[0].Check == knownCheck {
			continue
		}
		c := column{path: path, model: results[0].Model, doc: doc, results: lo.KeyBy(results, resultEntry.site)}
		for _, f := range findings {
			if _, ours := c.results[siteOf(f)]; ours {
				c.findings = append(c.findings, f)
			}
		}
		columns = append(columns, c)
	}
	return columns
}

// What a cell can say.
const (
	cellFine       = "fine"
	cellFails      = "FAIL"
	cellWarns      = "warn"
	cellOtherFault = "other fault" // the case fails, but another fault comes first
	cellNoGrammar  = "no grammar"  // the fault is one of a grammar, and the request gets none
	cellForbidden  = "forbidden"   // the grammar keeps the model from writing the output that shows the fault
	cellNotChecked = "not checked"
)

// board is the table of one model.
type board struct {
	Model   string
	Columns []boardColumn
	Move    []section  // from the first column to the second, if there are just two
	Head    []boardRow // the verdict and the coverage
	Faults  []boardRow // each followed by its ways, if it has several
}

type boardColumn struct {
	Name  string
	Notes []string
}

type boardRow struct {
	Name  string
	About explanation
	Cells []boardCell
}

type boardCell struct {
	Word    string
	Why     string           // it was not checked
	Example *finding.Finding // of a fault
	Anchor  string
}

func newRow(name string, columns []column, cell func(column) boardCell) boardRow {
	return boardRow{Name: name, Cells: lo.Map(columns, func(c column, _ int) boardCell { return cell(c) })}
}

func verdictRow(columns []column) boardRow {
	return newRow("verdict", columns, func(c column) boardCell {
		return boardCell{Word: cmp.Or(verdictWord(c.doc.Verdict), "unknown")}
	})
}

func newBoard(number int, columns []column, stored glossary) board {
	b := board{Model: columns[0].model, Head: []boardRow{verdictRow(columns)}}
	var all []finding.Finding
	for _, c := range columns {
		notes := append(slices.Clone(c.doc.Notes), "tokenzero's XGrammar is "+c.doc.XGrammar)
		if c.doc.FrontEnd != "" {
			notes = append([]string{asked(c.doc.FrontEnd)}, notes...)
		}
		b.Columns = append(b.Columns, boardColumn{c.title(columns), append(notes, c.doc.Errors...)})

		all = append(all, c.findings...)
	}
	if columns[0].doc.Command == checkCommand {
		if len(columns) == 2 {
			b.Move = move(columns[0], columns[1], b.Columns[0].Name, b.Columns[1].Name, stored)
		}
		for _, name := range layer.All {
			coverage := func(c column) boardCell { return c.coverageCell(name) }
			b.Head = append(b.Head, newRow(name+" layer", columns, coverage))
		}
	}
	addRow := func(name string, about explanation, shown Cause) {
		row := newRow(name, columns, func(c column) boardCell { return c.faultCell(shown) })
		row.About = about
		for i := range row.Cells {
			row.Cells[i].Anchor = fmt.Sprintf("fault-%d-%d-%d", number, len(b.Faults), i)
		}
		b.Faults = append(b.Faults, row)
	}
	faults := stored.causes(all)
	slices.SortStableFunc(faults, func(a, b Cause) int {
		return cmp.Or(stored.weightierFirst(a, b), strings.Compare(a.name(), b.name()))
	})
	for _, fault := range faults {
		ways := fault.Ways()
		if len(ways) == 1 {
			addRow(fault[0].Kind().String(), stored.explain(fault[0]), fault)
			continue
		}
		addRow(fault.name(), stored.explain(fault[0]), fault)
		for _, way := range ways {
			addRow("· "+cmp.Or(circumstances(way[0]), "no trigger"), explanation{}, way)
		}
	}
	return b
}

func (c column) coverageCell(name string) boardCell {
	if cases := c.doc.Coverage[name]; cases > 0 {
		return boardCell{Word: safetext.Count(cases, "case")}
	}
	return boardCell{Word: cellNotChecked, Why: c.doc.NotChecked[name]}
}

// faultCell says "fine" only if this report passed every case in which any report shows the findings.
func (c column) faultCell(shown Cause) boardCell {
	kinds := map[finding.Kind]bool{}
	for _, f := range shown {
		kinds[f.Kind()] = true
		// Here the same case may fail in the same way, which a simpler case reports under its own trigger.
		for _, kind := range c.results[siteOf(f)].SharedCauses {
			kinds[kind] = true
		}
	}
	own := slices.DeleteFunc(slices.Clone(c.findings), func(f finding.Finding) bool {
		return faultOf(f) != faultOf(shown[0]) || !kinds[f.Kind()]
	})
	if len(own) > 0 {
		example := slices.MinFunc(own, simpler)
		if example.Severity == finding.Warning {
			return boardCell{Word: cellWarns, Example: &example}
		}
		return boardCell{Word: cellFails, Example: &example}
	}
	for _, f := range shown {
		switch result, ran := c.results[siteOf(f)]; {
		case !ran:
			return boardCell{Word: cellNotChecked, Why: f.Check + " did not run on " + f.Case}
		case result.Status == passed.String():
		case result.Skipped == layer.NoGrammar:
			return boardCell{Word: cellNoGrammar, Why: result.Skipped}
		case result.Skipped == layer.Forbidden:
			return boardCell{Word: cellForbidden, Why: result.Skipped}
		case result.Skipped == "" || result.SkipKind == finding.Covered:
			return boardCell{Word: cellOtherFault, Why: cmp.Or(result.Skipped, f.Case+" fails in another way")}
		default:
			return boardCell{Word: cellNotChecked, Why: result.Skipped}
		}
		// A check such as sample also passes on the grammar alone.
		if f.Layer != "" && c.doc.Coverage[f.Layer] == 0 {
			return boardCell{Word: cellNotChecked, Why: "the " + f.Layer + " was not checked"}
		}
		sawPrompt := slices.Contains(c.results[siteOf(f)].Details, layer.ServersPrompt)
		if f.Check == "chat-template" && f.Blame == finding.Server && !sawPrompt {
			return boardCell{Word: cellNotChecked, Why: "only the template was checked, and not the server's prompt"}
		}
	}
	return boardCell{Word: cellFine}
}
