package report

import (
	"fmt"
	"html/template"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/internal/base/safetext"
)

// Rows returns the whole table. board.html calls it.
func (b board) Rows() []boardRow { return slices.Concat(b.Head, b.Faults) }

func (c comparison) write(w io.Writer, format Format) error {
	p := newPage(w)
	switch format {
	case Text:
		for _, b := range c.boards() {
			p.sections(b.Move)
			p.board(b)
		}
	case Markdown:
		for _, b := range c.boards() {
			p.markdownBoard(b)
		}
	case HTML:
		page := map[string]any{"Style": template.CSS(pageCSS), "Boards": c.boards()}
		return pageTemplate().ExecuteTemplate(w, "boards", page)
	default:
		return fmt.Errorf("reports cannot be compared as %q", format)
	}
	return p.flush(w)
}

func (p *page) sections(sections []section) {
	for _, s := range sections {
		p.gap()
		p.printf("%s:", s.Title)
		for _, line := range s.Lines {
			p.printf("  %s", line)
		}
	}
}

func (p *page) board(b board) {
	header := boardRow{Name: b.Model}
	for _, c := range b.Columns {
		header.Cells = append(header.Cells, boardCell{Word: c.Name})
	}
	rows := append([]boardRow{header}, b.Rows()...)
	nameWidth, widths := widest(rows, func(r boardRow) string { return r.Name }), make([]int, len(b.Columns))
	for i := range widths {
		widths[i] = max(len(cellNotChecked), widest(rows, func(r boardRow) string { return r.Cells[i].Word }))
	}
	p.gap()
	for _, row := range rows {
		var cells painted
		for i, cell := range row.Cells {
			cells += "  " + p.label(cell.Word, widths[i])
		}
		p.printf("%-*s%s", nameWidth, row.Name, cells)
	}
	p.gap()
	for _, c := range b.Columns {
		p.printf("%s: %s", c.Name, strings.Join(c.Notes, "; "))
	}
}

var markdownPunctuation = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~$]")

// plain keeps a model's or a server's text from being read as Markdown.
func plain(text string) string {
	return markdownPunctuation.ReplaceAllString(safetext.Line(text), `\$0`)
}

func (p *page) markdownBoard(b board) {
	p.gap()
	fmt.Fprintf(p, "## %s\n\n", plain(b.Model))
	for _, s := range b.Move {
		fmt.Fprintf(p, "%s:\n\n", plain(s.Title))
		for _, line := range s.Lines {
			fmt.Fprintf(p, "- %s\n", plain(line))
		}
		p.gap()
	}
	p.WriteString("| |")
	for _, c := range b.Columns {
		fmt.Fprintf(p, " %s |", plain(c.Name))
	}
	fmt.Fprintf(p, " example |\n|%s\n", strings.Repeat("---|", len(b.Columns)+2))
	for _, row := range b.Rows() {
		fmt.Fprintf(p, "| %s |", plain(row.Name))
		shown := ""
		for _, cell := range row.Cells {
			if shown == "" && cell.Example != nil {
				f := *cell.Example
				f.Trigger, f.Delivery = "", "" // the rows name them
				shown = strings.TrimSpace(row.About.Summary + " " + example(f, brief))
			}
			fmt.Fprintf(p, " %s |", strings.Replace(cell.Word, cellFails, "**"+cellFails+"**", 1))
		}
		fmt.Fprintf(p, " %s |\n", plain(shown))
	}
	p.gap()
	for _, c := range b.Columns {
		fmt.Fprintf(p, "- %s: %s\n", plain(c.Name), plain(strings.Join(c.Notes, "; ")))
	}
}

// Class is the cell's class in page.css.
func (c boardCell) Class() string {
	switch c.Word {
	case cellFine, "PASS":
		return "fine"
	case cellFails, "INCOMPLETE":
		return "fail"
	case cellWarns:
		return "warn"
	case cellOtherFault, cellNoGrammar, cellForbidden, cellNotChecked, "unknown":
		return "unchecked"
	}
	return ""
}

// Shown lays out the cell's example. board.html calls it.
func (c boardCell) Shown() htmlFinding { return newFinding(*c.Example, true) }
