package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tokenzero/tokenzero/internal/base/shell"
	"github.com/tokenzero/tokenzero/internal/target/launch"
	"github.com/tokenzero/tokenzero/internal/target/puppet"
	"github.com/tokenzero/tokenzero/internal/target/puppet/puppetfile"
	"github.com/tokenzero/tokenzero/model"
)

func init() {
	register("puppet", "Write a tiny stand-in for a model, with which any server can be checked.", &puppetCommand{})
}

type puppetCommand struct {
	modelFlags

	Out    string `required:"" placeholder:"PATH" help:"A GGUF file if it ends in .gguf, and otherwise a folder in the hub's layout."`
	Like   string `placeholder:"FILE.gguf" help:"The GGUF file that you serve. Its tokenizer, stop tokens and chat template are copied from its header."`
	Tokens int    `default:"480" help:"The longest output that it must write, in tokens, up to 4096. Raise it for check --traffic; a larger puppet is slower on every output."`
	Ollama bool   `help:"Write the GGUF file as Ollama needs it: with the stop tokens that its converter writes, and a tokenizer that it can load."`
}

func (*puppetCommand) Help() string {
	return "A puppet has the model's tokenizer and chat template, " +
		"and writes the tokens that tokenzero check tells it to.\n" +
		"`tokenzero check -- COMMAND` writes one by itself; this is for a server that you start by hand.\n\n" +
		"Example:\n\n" +
		"\ttokenzero puppet --model Qwen/Qwen3-0.6B --out puppet.gguf"
}

func (c *puppetCommand) Run(ctx context.Context) error {
	asGGUF := strings.EqualFold(filepath.Ext(c.Out), ".gguf")
	switch {
	case c.Out == "":
		return errors.New("--out is empty")
	case c.Tokens < 1 || c.Tokens > puppet.MaxTokens:
		return fmt.Errorf("--tokens must be from 1 to %d", puppet.MaxTokens)
	case c.Like != "" && !asGGUF:
		return errors.New("--like writes a GGUF file, so --out must end in .gguf")
	case c.Ollama && !asGGUF:
		return errors.New("--ollama writes a GGUF file, so --out must end in .gguf")
	case c.Like != "" && c.ChatTemplate != "":
		return errors.New("--like and --chat-template both give the template; choose one")
	}
	m, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer m.Close()
	write := c.writeFolder
	if c.Ollama {
		write = c.writeForOllama
	} else if asGGUF {
		write = c.writeGGUF
	}
	steps, err := write(m)
	if err != nil {
		return err
	}
	_, err = fmt.Printf("Wrote the puppet of %s to %s.\n\n%s", m.Name(), c.Out, steps)
	return err
}

// writeGGUF writes the file, and returns how to serve and check it.
func (c *puppetCommand) writeGGUF(m *model.Model) (string, error) {
	hasTemplate, err := puppetfile.WriteGGUF(m, c.Out, c.Like, c.Tokens)
	var flags []string
	if !hasTemplate { // the model has no Jinja template of its own
		flags = []string{"--chat-template-file", "YOUR_TEMPLATE"}
	}
	forOllama := strings.TrimSuffix(c.Out, filepath.Ext(c.Out)) + ".ollama.gguf"
	again := []string{"--ollama", "--out", forOllama}
	if c.Tokens > puppet.UsualTokens {
		again = append(again, "--tokens", fmt.Sprint(c.Tokens))
	}
	if c.Like != "" {
		again = append(again, "--like", c.Like)
	}
	return "With llama.cpp:\n\n" + c.serveAndCheck(launch.LlamaCppSteps(m, c.Out, flags...)) +
		"\nWith Ollama:\n\n" + c.line("puppet", again...) + c.serveAndCheck(launch.OllamaSteps(m, forOllama)), err
}

func (c *puppetCommand) writeForOllama(m *model.Model) (string, error) {
	err := puppetfile.WriteForOllama(m, c.Out, c.Like, c.Tokens)
	return "With Ollama:\n\n" + c.serveAndCheck(launch.OllamaSteps(m, c.Out)), err
}

// writeFolder writes the folder, and returns how to serve and check it.
func (c *puppetCommand) writeFolder(m *model.Model) (string, error) {
	return "With SGLang, or any server that loads a Llama. Use the parsers that you use in production:\n\n" +
		c.serveAndCheck(launch.SGLangSteps(m, c.Out)), puppetfile.WriteFolder(m, c.Out, c.Tokens)
}

func (c *puppetCommand) serveAndCheck(steps launch.Steps) string {
	return steps.Lines + c.line("check", "--served-model", steps.Name, "--url", steps.URL)
}

// line returns another command of ours, for the same model.
func (c *puppetCommand) line(command string, more ...string) string {
	words := []string{"tokenzero", command, "--model", c.Model}
	for _, flag := range [][2]string{
		{"--models", c.Models}, {"--family", c.Family}, {"--reasoning-parser", c.ReasoningParser},
		{"--chat-template", c.ChatTemplate},
	} {
		if flag[1] != "" {
			words = append(words, flag[:]...)
		}
	}
	return shell.Line(append(words, more...)) + "\n"
}
