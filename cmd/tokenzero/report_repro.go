package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/atomicfile"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/report"
)

// saveReproductions writes a case file and a script for each way in which a fault shows, as far as it has them.
func (f *reportFlags) saveReproductions(r *report.Report) error {
	if f.Repro == "" {
		return nil
	}
	saved, unsafe := 0, regexp.MustCompile(`[^\w.-]+`)
	var ways []report.Cause
	for _, fault := range r.Causes() {
		ways = append(ways, fault.Ways()...)
	}
	for _, way := range ways {
		first := way[0]
		files := map[string][]byte{".sh": []byte(f.script(first))}
		if first.Repro != nil {
			files[".json"] = first.Repro.CaseFile
		}
		name := fmt.Sprint(first.Severity, ".", first.Check, ".", first.Kind())
		base := filepath.Join(f.Repro, strings.TrimSuffix(unsafe.ReplaceAllString(name, "."), "."))
		for extension, data := range files {
			if len(data) == 0 {
				continue
			}
			if err := atomicfile.Write(base+extension, data); err != nil {
				return err
			}
		}
		if len(files[".sh"])+len(files[".json"]) > 0 {
			saved++
		}
	}
	r.Notes = append(r.Notes, fmt.Sprintf("reproductions saved in %s: %d", f.Repro, saved))
	return nil
}

// script shows the server's own answer on stdout, which needs only curl. Then it runs the one case
// again, so that it fails for as long as the fault is there.
func (f *reportFlags) script(found finding.Finding) string {
	var script string
	if found.Repro != nil && found.Repro.Command != "" {
		script = found.Repro.Command + "\n"
	}
	dir, err := os.Getwd()
	if f.commandLine == nil || err != nil || cause.StaleEntry.Is(found) {
		return script
	}
	again := rerunArguments(f.commandLine[1:], found)
	if strings.Contains(script, again) { // where curl cannot show the fault, the command is this same run
		script = ""
	}
	heading := fmt.Sprintf("%s  %s: %s (", found.Severity, found.Check, found.Cause)
	return script + fmt.Sprintf(`# Exits with 1 while this case has the fault, and with 0 once it passes.
cd %s || exit 2
report=$(%s %s --verbose)
status=$?
printf '\n%%s\n' "$report" >&2
case $report in *%s*) exit 1 ;; esac
exit $status
`, shellWord(dir), shellWord(f.commandLine[0]), again, shellWord(heading))
}

// notRepeated are the flags that choose cases or shape the report, each of which takes a value.
var notRepeated = []string{"--only", "--run", "--shard", "--require", "--format", "--repro", "--known", "--write-known"}

// rerunArguments returns args, quoted for a shell and narrowed to a finding's check and case.
func rerunArguments(args []string, f finding.Finding) string {
	var words []string
	for i := 0; i < len(args); i++ {
		switch name, _, hasValue := strings.Cut(args[i], "="); {
		case name == "--verbose":
		case !slices.Contains(notRepeated, name):
			words = append(words, shellWord(args[i]))
		case !hasValue:
			i++
		}
	}
	return strings.Join(append(words, "--only", f.Check, "--run", shellWord("^"+regexp.QuoteMeta(f.Case)+"$")), " ")
}

var plainWord = regexp.MustCompile(`^[\w./:=,@-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return httpjson.ShellWord(text)
}
