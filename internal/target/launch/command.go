// Package launch starts an inference server from the command line that its user deploys with. It swaps the
// model for a puppet or our engine, keeps the server on loopback, and starts it again if an input kills it.
package launch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/target/puppet/puppetfile"
)

// A Command is a server's command line, as far as we understand it.
type Command struct {
	// Model is the hub name or folder that the command names, or "".
	Model string
	// Template is the source of the Jinja template that the command or its GGUF file names, or "".
	Template string

	kind       *kind
	known      bool     // the kind is one of the table
	container  bool     // it runs in one
	env        []string // NAME=VALUE before the program
	program    []string // with any wrapper, such as uv run
	own        int      // how many of its last words are the server's
	kept, lost []flag
	weights    string     // what the command names as its model
	like       string     // the GGUF file whose header the puppet takes
	stored     *modelfile // the model of ollama run
}

var containerProgram = regexp.MustCompile(`^(docker|podman|nerdctl)$`)

// Parse reads a command line. It opens the template and the header of the GGUF file that this names.
func Parse(words []string) (*Command, error) {
	c := &Command{}
	if len(words) > 1 && filepath.Base(words[0]) == "env" && !strings.HasPrefix(words[1], "-") {
		words = words[1:]
	}
	for len(words) > 0 && assignment.MatchString(words[0]) {
		c.env = append(c.env, words[0])
		words = words[1:]
	}
	if len(words) == 0 || words[0] == "" {
		return nil, errors.New("no command follows --")
	}
	for i, word := range words {
		c.container = containerProgram.MatchString(filepath.Base(word))
		if c.container {
			break
		}
		c.kind, c.own = kindAt(words[i:])
		if c.kind != nil {
			c.known, c.program = true, slices.Clone(words[:i+c.own])
			return c, c.readKnown(words[i+c.own:])
		}
	}
	return c, c.readOther(words)
}

// kindAt returns the server that words begin with, and the number of words that name it.
func kindAt(words []string) (*kind, int) {
	words = append([]string{filepath.Base(words[0])}, words[1:]...)
	for _, k := range kinds {
		for _, program := range k.programs {
			if want := strings.Fields(program); lo.HasPrefix(words, want) {
				return k, len(want)
			}
		}
	}
	return nil, 0
}

func (c *Command) readKnown(words []string) error {
	if end := slices.Index(words, "--"); end >= 0 { // vllm-rs hands the rest to its engine
		words = words[:end]
	}
	flags, err := c.kind.withConfig(splitFlags(words))
	if err != nil {
		return err
	}
	ours := splitFlags(strings.Fields(c.kind.args))
	for _, f := range flags {
		replaced := slices.ContainsFunc(ours, func(our flag) bool { return our.name == f.key() })
		if f.name != "" && !replaced && !c.kind.drops(f.bareName()) {
			c.kept = append(c.kept, f)
		} else if f.name != "" {
			c.lost = append(c.lost, f)
		}
	}
	if c.kind == llamaCpp { // it takes each flag from the environment too
		flags = append(c.llamaSettings(), flags...)
	}
	c.weights = cmp.Or(valueOf(flags, c.kind.modelFlags...), valueOf(flags, ""), valueOf(flags, "--model"))
	if c.weights == "{model}" {
		c.weights = ""
	}
	switch c.kind {
	case ollama:
		return c.readOllama(words)
	case llamaCpp:
		if err := c.readGGUF(c.weights); err != nil {
			return err
		}
	default:
		c.Model = cmp.Or(valueOf(flags, c.kind.tokenizerFlags...), c.weights)
		revision := cmp.Or(valueOf(flags, "--tokenizer-revision"), valueOf(flags, "--revision"))
		if revision != "" && c.Model != "" && !isDir(c.Model) {
			c.Model += "@" + revision
		}
	}
	return c.readTemplate(valueOf(flags, c.kind.templateFlags...))
}

func (k *kind) drops(name string) bool {
	return k.dropped(name) && !aboutParsing(name)
}

// llamaFlag returns the flag that a variable such as LLAMA_ARG_CTX_SIZE stands for.
func llamaFlag(variable string) (flag, bool) {
	f := setting(variable)
	name, ok := strings.CutPrefix(f.name, "LLAMA_")
	f.name = "--" + strings.ToLower(strings.TrimPrefix(name, "ARG_"))
	return f, ok
}

func (c *Command) llamaSettings() (flags []flag) {
	for _, variable := range slices.Concat(os.Environ(), c.env) {
		if f, ok := llamaFlag(variable); ok {
			flags = append(flags, f)
		}
	}
	return flags
}

// readGGUF makes the puppet like the file at path, if there is one.
func (c *Command) readGGUF(path string) error {
	if path == "" {
		return nil
	}
	header, err := puppetfile.Describe(path)
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%w; without that file, write {model} in its place, "+
			"and --model gives the tokenizer and template", err)
	}
	c.like, c.Model, c.Template = path, header.Source, header.Template
	return err
}

// readTemplate takes a file, a template's own text, or the name of one that is built into the server.
func (c *Command) readTemplate(value string) (err error) {
	switch _, missing := os.Stat(value); {
	case strings.Contains(value, "{{") || strings.Contains(value, "{%"):
		c.Template = value
	case missing == nil && filepath.Ext(value) != ".json", strings.Contains(value, "/") && missing != nil:
		c.Template, err = inputfile.Read(value)
	}
	return err
}

func (c *Command) getenv(name string) string {
	for _, variable := range slices.Backward(c.env) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return os.Getenv(name)
}

var wantsGGUF = regexp.MustCompile(`(?i)gguf|llama[-._]?(server|cpp)|llamafile`)

// readOther reads the command of a server that we do not know, or of a container.
func (c *Command) readOther(words []string) error {
	line := strings.Join(slices.Concat(c.env, words), " ")
	if !strings.Contains(line, "{port}") {
		return fmt.Errorf("cannot tell where %s would listen: write {port} for its port and {model} for its model. "+
			"These need neither, outside a container: %s", filepath.Base(words[0]), strings.Join(Programs(), ", "))
	}
	c.kind = &kind{name: filepath.Base(words[0]), way: renderRoutes, port: 8000, ready: "/v1/models"}
	if strings.Contains(line, "{model}") {
		c.kind.way = folderPuppet
		if wantsGGUF.MatchString(line) {
			c.kind.way = ggufPuppet
		}
	}
	c.program, c.own, c.kept = words[:1], 1, splitFlags(words[1:])
	for _, f := range c.kept {
		switch {
		case len(f.values) == 0:
		case f.name == "--host" && !c.container:
			f.values[0] = "127.0.0.1"
		case c.container && strings.HasPrefix(strings.TrimPrefix(f.values[0], "0.0.0.0:"), "{port}:"):
			f.values[0] = "127.0.0.1:" + strings.TrimPrefix(f.values[0], "0.0.0.0:")
		}
	}
	return nil
}

// UseTemplate has the server take a template's file, unless the command names one itself.
func (c *Command) UseTemplate(path string) {
	if names := c.kind.templateFlags; names != nil && valueOf(c.kept, names...) == "" {
		c.kept = append(c.kept, flag{name: names[0], values: []string{path}})
	}
}

// Words returns a command that starts the same server, without secrets and the flags that we drop.
// It returns nil for a server that we do not know, any word of whose command may be a secret.
func (c *Command) Words() []string {
	if !c.known {
		return nil
	}
	words := slices.Concat(c.settings(), c.publicProgram())
	if c.stored != nil {
		words[len(words)-1] = "run"
	}
	if c.weights != "" {
		words = append(words, c.kind.modelFlags[:min(len(c.kind.modelFlags), 1)]...)
		words = append(words, c.weights)
	}
	return append(words, wordsOf(c.printableFlags())...)
}

func (c *Command) printableFlags() []flag {
	return lo.Map(c.kept, func(f flag, _ int) flag { return f.withoutSecrets() })
}

func (c *Command) publicProgram() []string {
	words := slices.Clone(c.program[len(c.program)-c.own:])
	words[0] = filepath.Base(words[0])
	if words[0] == "-m" {
		return append([]string{"python"}, words...)
	}
	return words
}

// environment returns what the server inherits: all but an API key, and settings that stand for flags that we drop.
func (c *Command) environment() []string {
	return slices.DeleteFunc(slices.Concat(os.Environ(), c.env), func(variable string) bool {
		if f, ok := llamaFlag(variable); ok && c.kind == llamaCpp {
			return llamaCpp.drops(f.bareName()) || f.name == "--host" || f.name == "--port"
		}
		return c.known && strings.HasPrefix(variable, c.kind.variables+"API_KEY=")
	})
}

var aboutThisMachine = regexp.MustCompile(`_(HOST|IP|ADDR|PORT|URL|ENDPOINT|DIR|ROOT|PATH|CACHE|HOME)(_|$)`)

// settings returns the server's own variables that the user has set and we leave alone, as they may be saved.
func (c *Command) settings() (words []string) {
	for _, variable := range c.environment() {
		f := setting(variable)
		if c.known && strings.HasPrefix(f.name, c.kind.variables) && !strings.Contains(c.kind.env, f.name+"=") &&
			!aboutThisMachine.MatchString(f.name) {
			words = append(words, f.public().words()...)
		}
	}
	slices.Sort(words)
	return words
}

// publicFlags returns the flags that a report keeps. Of a server that we do not know, those are the ones about parsing.
func (c *Command) publicFlags() (flags []flag) {
	for _, f := range c.kept {
		if !c.known {
			f.values = f.values[:min(len(f.values), 1)]
		}
		if c.known || aboutParsing(f.bareName()) {
			flags = append(flags, f.public())
		}
	}
	return flags
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
