package main

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/tokenzero/tokenzero/family"
)

func init() {
	register("completion", "Print a script that completes commands and flags.", &completionCommand{})
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"The shell: ${enum}."`
}

func (*completionCommand) Help() string { return "Example:\n\n\tsource <(tokenzero completion bash)" }

// Run writes the script from the table that parses the command line, so the two cannot differ.
func (c *completionCommand) Run(app *kong.Context) error {
	switch commands := app.Model.Children; c.Shell {
	case "fish":
		printFishCompletion(commands)
	case "zsh":
		stdout.print("autoload -U +X bashcompinit && bashcompinit\n")
		fallthrough
	default:
		printBashCompletion(commands)
	}
	return nil
}

func printBashCompletion(commands []*kong.Node) {
	var names, cases []string
	for _, command := range commands {
		flags := []string{"--help"}
		for _, flag := range command.Flags {
			flags = append(flags, "--"+flag.Name)
			if !flag.IsBool() {
				line := fmt.Sprintf("%s:--%s:*) words='%s' ;;", command.Name, flag.Name, flagValues(flag))
				cases = append(cases, line)
			}
		}
		names = append(names, command.Name)
		cases = append(cases, fmt.Sprintf("%s:*:-*) words='%s' ;;", command.Name, strings.Join(flags, " ")))
	}
	stdout.printf(`_tokenzero() {
	local words= current=${COMP_WORDS[COMP_CWORD]}
	case ${COMP_WORDS[1]}:${COMP_WORDS[COMP_CWORD-1]}:$current in
	%s
	esac
	[ "$COMP_CWORD" -eq 1 ] && words='%s'
	COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -o default -F _tokenzero tokenzero
`, strings.Join(cases, "\n\t"), strings.Join(names, " "))
}

func printFishCompletion(commands []*kong.Node) {
	quote := strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace
	for _, command := range commands {
		stdout.printf("complete -c tokenzero -f -n __fish_use_subcommand -a %s -d '%s'\n",
			command.Name, quote(command.Help))
		for _, flag := range command.Flags {
			argument := " -r"
			if values := flagValues(flag); values != "" {
				argument = " -x -a '" + values + "'"
			} else if flag.IsBool() {
				argument = ""
			}
			stdout.printf("complete -c tokenzero -n '__fish_seen_subcommand_from %s' -l %s%s -d '%s'\n",
				command.Name, flag.Name, argument, quote(flag.Help))
		}
	}
}

// flagValues returns the words that a flag takes, or "" to complete file names.
func flagValues(flag *kong.Flag) string {
	values := flag.EnumSlice()
	switch flag.Name {
	case "tool-strict-level":
		values = []string{string(family.StrictAuto), string(family.StrictFunction), string(family.StrictParameter)}
	case "family":
		for _, f := range family.All() {
			values = append(values, f.Name)
		}
	}
	return strings.TrimSpace(strings.Join(values, " "))
}
