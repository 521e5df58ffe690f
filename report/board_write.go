package report

import (
	"fmt"
	"html/template"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/internal/base/safetext"
)

// Rows returns the whole table. board.html calls it.
func (b board) Rows() []boardRow { return slices.Concat(b.Head, b.Faults) }

func writeBoardsAsText(w io.Writer, boards []board) error {
	p := newPage(w)
	for _, b := range boards {
		width := func(text string) int { return utf8.RuneCountInString(safetext.Line(text)) }
		nameWidth := width(b.Model)
		for _, row := range b.Rows() {
			nameWidth = max(nameWidth, width(row.Name))
		}
		printRow := func(name string, word func(column int) string) {
			var cells painted
			for i, c := range b.Columns {
				cells += "  " + p.label(word(i), max(width(c.Name), len(cellNotChecked)))
			}
			p.printf("%-*s%s", nameWidth, name, cells)
		}
		p.gap()
		printRow(b.Model, func(i int) string { return b.Columns[i].Name })
		for _, row := range b.Rows() {
			printRow(row.Name, func(i int) string { return row.Cells[i].Word })
		}
		p.gap()
		for _, c := range b.Columns {
			p.printf("%s: %s", c.Name, strings.Join(c.Notes, "; "))
		}
	}
	_, err := io.WriteString(w, p.String())
	return err
}

var markdownPunctuation = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~$]")

// plain keeps a model's or a server's text from being read as Markdown.
func plain(text string) string {
	return markdownPunctuation.ReplaceAllString(safetext.Line(text), `\$0`)
}

func writeBoardsAsMarkdown(w io.Writer, boards []board) error {
	var out strings.Builder
	for _, b := range boards {
		fmt.Fprintf(&out, "## %s\n\n| |", plain(b.Model))
		for _, c := range b.Columns {
			fmt.Fprintf(&out, " %s |", plain(c.Name))
		}
		fmt.Fprintf(&out, " example |\n|%s\n", strings.Repeat("---|", len(b.Columns)+2))
		for _, row := range b.Rows() {
			fmt.Fprintf(&out, "| %s |", plain(row.Name))
			example := ""
			for _, cell := range row.Cells {
				if example == "" && cell.Example != nil {
					example = strings.TrimSpace(row.Summary + " " + variant(*cell.Example) + ": " + shortMessage(*cell.Example))
				}
				fmt.Fprintf(&out, " %s |", strings.Replace(cell.Word, cellFails, "**"+cellFails+"**", 1))
			}
			fmt.Fprintf(&out, " %s |\n", plain(example))
		}
		out.WriteString("\n")
		for _, c := range b.Columns {
			fmt.Fprintf(&out, "- %s: %s\n", plain(c.Name), plain(strings.Join(c.Notes, "; ")))
		}
		out.WriteString("\n")
	}
	_, err := io.WriteString(w, strings.TrimSuffix(out.String(), "\n"))
	return err
}

func writeBoardsAsHTML(w io.Writer, boards []board) error {
	return pageTemplate().ExecuteTemplate(w, "boards", struct {
		Style  template.CSS
		Boards []board
	}{template.CSS(pageCSS), boards})
}

// Class is the cell's class in page.css.
func (c boardCell) Class() string {
	return map[string]string{
		cellFine: "fine", "PASS": "fine", cellFails: "fail", "INCOMPLETE": "fail", cellWarns: "warn", cellNotChecked: "unchecked", "unknown": "unchecked",
	}[c.Word]
}

// Shown lays out the cell's example. board.html calls it.
func (c boardCell) Shown() htmlFinding { return newFinding(*c.Example, true) }
