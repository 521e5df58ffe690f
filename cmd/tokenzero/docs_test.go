package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

// commandBlock matches a fenced block of commands, its mark, and the block of output that may follow it.
var commandBlock = regexp.MustCompile("(?ms)^```sh ?(\\w*)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?")

func manual(t *testing.T) map[string]string {
	pages := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*/*.md"} {
		paths, _ := filepath.Glob(filepath.Join(testenv.Root(), pattern))
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			pages[strings.TrimPrefix(path, testenv.Root()+"/")] = string(text)
		}
	}
	return pages
}

func TestTheManualsCommandsRunAndPrintWhatItShows(t *testing.T) {
	for page, text := range manual(t) {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir() // a page's commands may write files for its later ones
			if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(testenv.Root(), "examples"))); err != nil {
				t.Fatal(err)
			}
			binary, err := exec.LookPath("tokenzero") // the README has it where make puts it
			if err = errors.Join(err, os.Symlink(filepath.Dir(binary), filepath.Join(dir, "bin"))); err != nil {
				t.Fatal(err)
			}
			for _, block := range commandBlock.FindAllStringSubmatch(text, -1) {
				mark, commands, shown := block[1], block[2], block[3]
				t.Run(mark, func(t *testing.T) {
					switch mark {
					case "":
						runShown(t, dir, "", commands, shown)
					case "models":
						runShown(t, dir, testenv.Models(t), commands, shown)
					case "make", "peers": // the CI scripts and internal/dev/peers run these
						checkNames(t, commands)
					default:
						t.Errorf("unknown mark %q", mark)
					}
				})
			}
		})
	}
}

// runShown allows exit status 1 where the manual shows the findings. Each shown line must be a whole
// line of the output, in which … stands for any text.
func runShown(t *testing.T, dir, models, commands, shown string) {
	cmd := exec.CommandContext(t.Context(), "bash", "-e", "-o", "pipefail", "-c", commands)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "TOKENZERO_MODELS="+models, "HF_HUB_OFFLINE=1")
	output, err := cmd.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1 || shown == "") {
		t.Fatalf("%s%v:\n%s", commands, err, output)
	}
	for line := range strings.Lines(shown) {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(line)), "…", ".*")
		if !regexp.MustCompile(`(?m)^[ \t]*` + pattern + `[ \t]*$`).Match(output) {
			t.Errorf("%sdoes not print the line %q:\n%s", commands, line, output)
		}
	}
}

// checkNames checks that the make targets, commands and flags in a block exist.
func checkNames(t *testing.T, commands string) {
	makefile, _ := os.ReadFile(filepath.Join(testenv.Root(), "Makefile"))
	for _, m := range regexp.MustCompile(`(?m)^make ([a-z-]+)`).FindAllStringSubmatch(commands, -1) {
		if !strings.Contains(string(makefile), "\n"+m[1]+":") {
			t.Errorf("there is no target %q", m[1])
		}
	}
	for _, m := range regexp.MustCompile(`(?m)^(?:bin/)?tokenzero (\w+)(.*)`).FindAllStringSubmatch(strings.ReplaceAll(commands, "\\\n", " "), -1) {
		help, err := exec.Command("tokenzero", m[1], "--help").Output()
		own, _, _ := strings.Cut(m[2], " -- ") // a server's command follows
		for _, flag := range regexp.MustCompile(` --[a-z-]+`).FindAllString(own, -1) {
			if err != nil || !strings.Contains(string(help), flag) {
				t.Errorf("%s has no flag%s: %v", m[1], flag, err)
			}
		}
	}
}

func TestTheManualsLinksLead(t *testing.T) {
	pages := manual(t)
	for page, text := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(text, -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			headings := regexp.MustCompile(`(?m)^#+ .*`).FindAllString(pages[target], -1)
			isAnchor := func(heading string) bool {
				words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), "")
				return strings.ReplaceAll(strings.TrimSpace(words), " ", "-") == link[2]
			}
			if _, err := os.Stat(filepath.Join(testenv.Root(), target)); err != nil || link[2] != "" && !slices.ContainsFunc(headings, isAnchor) {
				t.Errorf("%s: %s leads nowhere", page, link[0])
			}
		}
	}
}

func TestTheManualNamesEveryFamilyAndCommand(t *testing.T) {
	pages := manual(t)
	for _, f := range family.All() {
		for _, name := range append([]string{f.Name}, f.Aliases...) {
			if !strings.Contains(pages["docs/families.md"], "`"+name+"`") {
				t.Errorf("docs/families.md lacks %s", name)
			}
		}
	}
	usage, _ := exec.Command("tokenzero", "--help").Output()
	listed := regexp.MustCompile(`(?m)^  ([a-z]+)`).FindAllStringSubmatch(string(usage), -1)
	if len(listed) != len(commands) {
		t.Fatalf("the help lists %d of %d commands", len(listed), len(commands))
	}
	for _, command := range listed {
		help, _ := exec.Command("tokenzero", command[1], "--help").Output()
		if !strings.Contains(pages["docs/commands.md"], "`"+command[1]) || !strings.Contains(string(help), "Example") {
			t.Errorf("%s is not in docs/commands.md, or its help has no example", command[1])
		}
	}
}
