package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
)

var benchmarkLine = regexp.MustCompile(`(?m)^BenchmarkLongArgument/(\S+)/(tokenzero|ollama)\S*\s+\d+\s+(\d+) ns/op`)

// parserRows runs the benchmark in examples/ollama, which is a module of its own so that ours does not depend on
// Ollama.
func (b bench) parserRows() ([]row, error) {
	module := filepath.Join(b.root, "examples", "ollama")
	args := []string{"go", "test", "-C", module, "-run", "^$", "-bench", "LongArgument"}
	u, err := b.once(command{args: args, want: "PASS"}, false)
	if err != nil {
		return nil, err
	}
	var rows []row
	var ours float64
	for _, match := range benchmarkLine.FindAllStringSubmatch(u.output, -1) {
		nanoseconds, _ := strconv.ParseFloat(match[3], 64) // they are digits
		if match[2] == "tokenzero" {
			ours = nanoseconds
			continue
		}
		rows = append(rows, row{
			"parse a 1 MB argument, " + match[1],
			fmt.Sprintf("%.3g s", ours/1e9),
			fmt.Sprintf("%.3g s", nanoseconds/1e9),
			fmt.Sprintf("%.3gx faster", nanoseconds/ours),
			"1x",
			ours < nanoseconds,
		})
	}
	if rows == nil {
		return nil, fmt.Errorf("no benchmark in:\n%s", u.output)
	}
	return rows, nil
}
