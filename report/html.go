package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"hash/crc32"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
)

// These bound the page for a run with thousands of findings or a very long generation.
const (
	maxShownFindings = 8
	maxShownCases    = 200
	maxShownTokens   = 1200
	maxShownBytes    = 32 << 10
)

//go:embed page.html
var pageHTML string

//go:embed board.html
var boardHTML string

//go:embed page.css
var pageCSS string

// pageTemplate is parsed on first use, so that other formats do not pay for it.
var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"line":    safetext.Line,
		"lines":   func(text string) string { return safetext.Lines(safetext.Head(text, maxShownBytes)) },
		"place":   place,
		"explain": glossary{}.explain,
		"split":   strings.Split,
	}).Parse(pageHTML + boardHTML))
})

// htmlPage is what page.html shows. The page has no script: a cell is a link to its own section.
type htmlPage struct {
	Title, Verdict, Headline string
	Style                    template.CSS
	Errors, Notes, Checks    []string
	Coverage                 []string
	Tools                    []toolRow
	Operators                []Operator
	Rows                     []htmlRow
	Cells                    []*htmlCell
	Problems                 []htmlProblem
}

type htmlRow struct {
	Model string
	Notes []string
	Cells []*htmlCell // nil where the check did not run
}

type htmlCell struct {
	ID                         int
	Model, Check, Word, Counts string
	Causes                     []htmlCause
	Cases                      []htmlCase
	MoreCases                  int
}

type htmlCase struct{ Name, Status, Why string }

type htmlProblem struct {
	Title, Count string
	Ways         []htmlWay
	About        explanation
	finding.Finding
}

type htmlWay struct{ Anchor, Example string }

type htmlCause struct {
	Anchor, Title, Count string
	Findings             []htmlFinding
	More                 int
}

func (r *Report) writeHTML(w io.Writer) error {
	outcomes := r.outcomes()
	page := htmlPage{
		Title: strings.TrimSpace("tokenzero " + r.Command), Verdict: r.verdict(), Headline: r.headline(),
		Style: template.CSS(pageCSS), Errors: errorLines(r.Incomplete()), Notes: r.Notes, Operators: r.Operators,
		Coverage: r.coverage().Lines(), Tools: r.toolRows(outcomes), Checks: distinct(outcomes, byCheck),
	}
	if r.Command == checkCommand {
		page.Coverage = append([]string{asked(r.FrontEnd)}, slices.Concat(r.opening(outcomes), page.Coverage)...)
	}
	page.Coverage = append(page.Coverage, r.Traffic.lines(r.Command)...)
	cellOf := map[site]int{}
	for _, ofModel := range lo.PartitionBy(outcomes, byModel) {
		row := htmlRow{ofModel[0].Model, notesOf(ofModel, r.unit()), make([]*htmlCell, len(page.Checks))}
		for _, ofCheck := range lo.PartitionBy(ofModel, byCheck) {
			cell := newCell(len(page.Cells), ofCheck, r.unit())
			row.Cells[slices.Index(page.Checks, cell.Check)] = cell
			page.Cells = append(page.Cells, cell)
			for _, f := range findingsOf(ofCheck) {
				cellOf[siteOf(f)] = cell.ID
			}
		}
		page.Rows = append(page.Rows, row)
	}
	for _, c := range r.Causes() {
		problem := htmlProblem{Title: c.name(), Count: safetext.Count(len(c.byCase()), r.unit()), Finding: c[0]}
		problem.About = r.stored.explain(c[0])
		problem.About.Remedy = r.Server.remedy(problem.About)
		for _, way := range c.Ways() {
			anchor := way.anchor(cellOf[siteOf(way[0])])
			problem.Ways = append(problem.Ways, htmlWay{anchor, example(way[0], brief)})
		}
		page.Problems = append(page.Problems, problem)
	}
	return pageTemplate().Execute(w, page)
}

// anchor names one way of a fault within a cell.
func (c Cause) anchor(cell int) string {
	return fmt.Sprintf("cause-%d-%08x", cell, crc32.ChecksumIEEE(fmt.Append(nil, c[0].Kind(), c[0].Severity)))
}

func newCell(id int, outcomes []outcome, unit string) *htmlCell {
	cell := &htmlCell{
		ID: id, Model: outcomes[0].Model, Check: outcomes[0].Check,
		Word: strings.ToLower(rowWord(outcomes)), Counts: summarize(outcomes).String(),
	}
	for _, c := range slices.Concat(glossary{}.causes(findingsOf(outcomes))...).Ways() {
		cases := c.byCase()
		shown := htmlCause{Anchor: c.anchor(id), Title: c[0].Kind().String(), Count: safetext.Count(len(cases), unit)}
		shown.More = max(0, len(cases)-maxShownFindings)
		for i, f := range cases[:len(cases)-shown.More] {
			shown.Findings = append(shown.Findings, newFinding(f, i == 0))
		}
		cell.Causes = append(cell.Causes, shown)
	}
	rank := []status{failed, known, skipped, passed}
	slices.SortStableFunc(outcomes, func(a, b outcome) int {
		return slices.Index(rank, a.status) - slices.Index(rank, b.status)
	})
	cell.MoreCases = max(0, len(outcomes)-maxShownCases)
	for _, o := range outcomes[:len(outcomes)-cell.MoreCases] {
		why := cmp.Or(o.Skipped, strings.Join(o.Details, "; "))
		if len(o.accepted) > 0 {
			why = o.accepted[0].Reason
		}
		cell.Cases = append(cell.Cases, htmlCase{o.Case, o.status.String(), why})
	}
	return cell
}
