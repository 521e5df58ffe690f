package repro

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/base/shell"
)

var (
	// notRepeated are the flags that choose cases or shape the report, each of which takes a value.
	notRepeated = []string{
		"--only", "--run", "--shard", "--require", "--format", "--report", "--repro", "--known", "--write-known",
		"--fail-on",
	}
	mayNameHosts = []string{"--adapter", "--url", "--vllm-engine"}
	mayNamePaths = []string{
		"--model", "--models", "--family", "--tool-call-parser", "--reasoning-parser", "--chat-template",
		"--like", "--tools", "--cases", "--traffic", "--served-model",
	}
)

// A line is a command for a shell, in which variables stand for what is the user's own.
type line struct{ words, variables []string }

func (l *line) add(words ...string) {
	for _, word := range words {
		l.words = append(l.words, shell.Word(word))
	}
}

// variable returns a new one, named after a flag.
func (l *line) variable(flag string) string {
	stem := "TOKENZERO_" + strings.ToUpper(regexp.MustCompile(`\W+`).ReplaceAllString(strings.TrimLeft(flag, "-"), "_"))
	name := stem
	for n := 2; slices.Contains(l.variables, name); n++ {
		name = fmt.Sprint(stem, "_", n)
	}
	l.variables = append(l.variables, name)
	return `"$` + name + `"`
}

// rerun returns tokenzero's arguments, narrowed to a finding's check and case.
func (r *Run) rerun(f finding.Finding, more ...string) (l line) {
	for i := 0; i < len(r.Args); i++ {
		name, value, joined := strings.Cut(r.Args[i], "=")
		watched := slices.Contains(slices.Concat(notRepeated, mayNamePaths, mayNameHosts), name)
		if watched && !joined && i+1 < len(r.Args) {
			i++
			value = r.Args[i]
		}
		switch {
		case name == "--verbose" || slices.Contains(notRepeated, name):
		case !watched:
			l.add(r.Args[i])
		case name == "--adapter", name == "--url" && !isLoopback(value),
			name == "--vllm-engine" && !isLoopback("//"+value), inputfile.IsPath(value):
			l.words = append(l.words, name, l.variable(name))
		default:
			l.add(name, value)
		}
	}
	if !r.Traffic {
		l.add("--only", f.Check, "--run", "^"+regexp.QuoteMeta(f.Case)+"$")
	}
	l.add(more...)
	if r.Command != nil {
		l.addServer(r.Command.Words())
	}
	return l
}

func (l *line) addServer(words []string) {
	l.add("--")
	if words == nil {
		l.words = append(l.words, "sh", "-c", l.variable("command"))
	}
	flag := "server-model"
	for i, word := range words {
		switch name, value, joined := strings.Cut(word, "="); {
		case joined && strings.HasPrefix(name, "-") && inputfile.IsPath(value):
			l.words = append(l.words, shell.Word(name)+"="+l.variable("server"+name))
		case strings.HasPrefix(word, "-"):
			l.add(word)
			flag = "server" + word
		case i > 1 && inputfile.IsPath(word):
			l.words = append(l.words, l.variable(flag))
		default:
			l.add(word)
		}
	}
}

// Line returns the command that runs a finding's case alone.
func (r *Run) Line(f finding.Finding) string {
	return "tokenzero " + strings.Join(r.rerun(f).words, " ")
}

// rerunScript is for a fault that curl cannot show, such as one behind our engine or in an adapter.
func (r *Run) rerunScript(f finding.Finding) string {
	l := r.rerun(f, "--verbose")
	script := "#!/bin/sh\n# Exits with 1 while this case has the fault, and with 0 once it passes.\n"
	for _, name := range l.variables {
		script += fmt.Sprintf("[ -n \"$%s\" ] || { echo 'Set %[1]s, as README.md says.' >&2; exit 2; }\n", name)
	}
	heading := fmt.Sprintf("%s  %s: %s (", f.Severity, f.Check, f.Cause)
	return script + fmt.Sprintf(`report=$(tokenzero %s)
status=$?
printf '%%s\n' "$report" >&2
case $report in *%s*) exit 1 ;; esac
exit $status
`, strings.Join(l.words, " "), shell.Word(heading))
}
