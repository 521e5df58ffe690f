package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

// A parameter is a flag or a positional argument, as far as a caller's command line depends on it.
type parameter struct {
	Command  string   `json:"command"`
	Name     string   `json:"name"` // "--model", or "#1" for the first positional argument
	Short    string   `json:"short,omitempty"`
	Switch   bool     `json:"switch,omitempty"`
	Repeats  bool     `json:"repeats,omitempty"`
	Required bool     `json:"required,omitempty"`
	Default  string   `json:"default,omitempty"`
	Values   []string `json:"values,omitempty"`
	Env      []string `json:"env,omitempty"`
	Excludes []string `json:"excludes,omitempty"`
}

func parametersOf(app *kong.Application) []parameter {
	var all []parameter
	for _, command := range app.Children {
		describe := func(name string, v *kong.Value) parameter {
			p := parameter{Command: command.Name, Name: name, Switch: v.IsBool(), Repeats: v.IsCumulative(), Required: v.Required, Default: v.Default}
			if v.Enum != "" {
				p.Values = v.EnumSlice()
			}
			return p
		}
		for _, flag := range slices.Concat(app.Flags, command.Flags) {
			p := describe("--"+flag.Name, flag.Value)
			if p.Env = flag.Envs; flag.Short != 0 {
				p.Short = string(flag.Short)
			}
			for _, other := range command.Flags {
				if other != flag && slices.ContainsFunc(flag.Xor, func(group string) bool { return slices.Contains(other.Xor, group) }) {
					p.Excludes = append(p.Excludes, "--"+other.Name)
				}
			}
			all = append(all, p)
		}
		for i, argument := range command.Positional {
			all = append(all, describe(fmt.Sprint("#", i+1), argument))
		}
	}
	return all
}

// breaks says how a command line that was good with the released parameters could now be refused or mean something else.
func breaks(released, current []parameter) []string {
	find := func(list []parameter, command, name string) int {
		return slices.IndexFunc(list, func(p parameter) bool { return p.Command == command && p.Name == name })
	}
	lacks := func(list, wanted []string) bool {
		return slices.ContainsFunc(wanted, func(s string) bool { return !slices.Contains(list, s) })
	}
	var found []string
	note := func(broken bool, p parameter, how string) {
		if broken {
			found = append(found, p.Command+" "+p.Name+" "+how)
		}
	}
	for _, old := range released {
		i := find(current, old.Command, old.Name)
		if note(i < 0, old, "is gone"); i < 0 {
			continue
		}
		now := current[i]
		note(old.Short != "" && now.Short != old.Short, old, "lost its short form")
		note(now.Switch != old.Switch || old.Repeats && !now.Repeats, old, "takes another number of values")
		note(now.Required && !old.Required, old, "became required")
		note(now.Default != old.Default, old, "has another default")
		note(now.Values != nil && (old.Values == nil || lacks(now.Values, old.Values)), old, "takes fewer values")
		note(lacks(now.Env, old.Env), old, "lost its environment variable")
		for _, other := range now.Excludes {
			note(find(released, old.Command, other) >= 0 && !slices.Contains(old.Excludes, other), old, "now excludes "+other)
		}
	}
	for _, now := range current {
		isOldCommand := find(released, now.Command, "--help") >= 0
		note(now.Required && isOldCommand && find(released, now.Command, now.Name) < 0, now, "is new and required")
	}
	return found
}

func TestReleasedCommandLinesStillParse(t *testing.T) {
	lists, err := filepath.Glob("testdata/released/*/flags.json")
	if err != nil || len(lists) == 0 {
		t.Fatalf("found no list of flags: %v", err)
	}
	current := parametersOf(kong.Must(&struct{}{}, commands...).Model)
	for _, list := range lists {
		var released []parameter
		data, err := os.ReadFile(list)
		if err == nil {
			err = json.Unmarshal(data, &released)
		}
		if err != nil || len(released) == 0 {
			t.Fatalf("%s holds no flags: %v", list, err)
		}
		for _, how := range breaks(released, current) {
			t.Errorf("%s: %s", list, how)
		}
	}
}

func TestEveryBreakOfACommandLineIsSeen(t *testing.T) {
	var before struct {
		Run struct {
			Gone, Needed, Left, Right, Free string
			Quiet                           bool
			Output                          string `short:"o" env:"OUT"`
			Format                          string `enum:"a,b" default:"a"`
			Only                            []string
		} `cmd:""`
	}
	var after struct {
		Run struct {
			Needed, Fresh             string `required:""`
			Left, Right, Third        string `xor:"side"`
			Quiet, Output, Only, More string
			Format                    string `enum:"b,c" default:"b"`
			Free                      string `enum:"x," default:""`
		} `cmd:""`
		Added struct {
			Path string `arg:""`
		} `cmd:""`
	}
	got := strings.Join(breaks(parametersOf(kong.Must(&before).Model), parametersOf(kong.Must(&after).Model)), "\n")
	want := `run --gone is gone
run --needed became required
run --left now excludes --right
run --right now excludes --left
run --free takes fewer values
run --quiet takes another number of values
run --output lost its short form
run --output lost its environment variable
run --format has another default
run --format takes fewer values
run --only takes another number of values
run --fresh is new and required`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

// addFields adds the path and type of every member of a JSON value, such as ".findings[].cause string".
func addFields(fields map[string]bool, path string, value any) {
	fields[fmt.Sprintf("%s %T", path, value)] = true
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			addFields(fields, path+"[]", item)
		}
	case map[string]any:
		for key, member := range value {
			addFields(fields, path+"."+key, member)
		}
	}
}

func TestReleasedReportFieldsAreStillWritten(t *testing.T) {
	const release = "testdata/released/1ef21ee/"
	fieldsOf := func(data []byte, err error) map[string]bool {
		var report any
		if jsonErr := json.Unmarshal(data, &report); jsonErr != nil {
			t.Fatalf("no report: %v, %v", err, jsonErr)
		}
		fields := map[string]bool{}
		addFields(fields, "", report)
		return fields
	}
	for name, args := range map[string][]string{
		"replay-report.json": {"replay", release + "wrong.json"},
		"known-report.json":  {"replay", release + "wrong.json", "--known", release + "known.json"},
		"mutate-report.json": {"mutate", release + "recorded.json"},
		"check-report.json":  {"check", "--model", testenv.TinyModel(), "--only", "template,gate", "--run", "/auto/one-call$"},
	} {
		current := fieldsOf(exec.Command("tokenzero", append(args, "--format", "json")...).Output())
		for field := range fieldsOf(os.ReadFile(release + name)) {
			if !current[field] {
				t.Errorf("%s: %s is no longer written", name, field)
			}
		}
	}
}
