package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tokenzero/tokenzero/internal/target/puppet/puppetfile"
	"github.com/tokenzero/tokenzero/model"
)

func init() {
	register("puppet", "Write a tiny stand-in for a model, with which any server can be checked.", &puppetCommand{})
}

type puppetCommand struct {
	modelFlags

	Out  string `required:"" placeholder:"PATH" help:"A GGUF file if it ends in .gguf, and otherwise a folder in the hub's layout."`
	Like string `placeholder:"FILE.gguf" help:"Take the tokenizer and the chat template from this file's header."`
}

func (*puppetCommand) Help() string {
	return "A puppet has the model's tokenizer and chat template, and writes the tokens that tokenzero check tells it to.\n\nExample:\n\n" +
		"\ttokenzero puppet --model Qwen/Qwen3-0.6B --out puppet.gguf"
}

func (c *puppetCommand) Run(ctx context.Context) error {
	asGGUF := strings.EqualFold(filepath.Ext(c.Out), ".gguf")
	switch {
	case c.Out == "":
		return errors.New("--out is empty")
	case c.Like != "" && !asGGUF:
		return errors.New("--like writes a GGUF file, so --out must end in .gguf")
	case c.Like != "" && c.ChatTemplate != "":
		return errors.New("--like and --chat-template both give the template; choose one")
	}
	m, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer m.Close()
	write := c.writeFolder
	if asGGUF {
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
	hasTemplate, err := puppetfile.WriteGGUF(m, c.Out, c.Like)
	template := ""
	if !hasTemplate {
		template = " --chat-template-file TEMPLATE   # the model has no Jinja template of its own"
	}
	return "With llama.cpp:\n\n" +
		"llama-server -m " + shellWord(c.Out) + " --host 127.0.0.1 --port 8080 -c 65536 -np 2 -t 1 --jinja" + template + "\n" +
		c.checkLine(8080) + "\nWith Ollama:\n\n" +
		"cat > Modelfile.puppet <<'END'\n" + puppetfile.ParsersOf(m).Modelfile(c.Out) + "END\n" +
		"ollama create puppet -f Modelfile.puppet\n" + c.checkLine(11434, "--served-model", "puppet:latest"), err
}

// writeFolder writes the folder, and returns how to serve and check it.
func (c *puppetCommand) writeFolder(m *model.Model) (string, error) {
	return "With SGLang, or any server that loads a Llama. Use the parsers that you use in production:\n\n" +
		"python -m sglang.launch_server --model-path " + shellWord(c.Out) + " --host 127.0.0.1 --port 30000 \\\n" +
		"  --device cpu --dtype bfloat16 --skip-server-warmup --max-total-tokens 65536 --disable-radix-cache --sleep-on-idle \\\n  " +
		strings.Join(puppetfile.ParsersOf(m).SGLangFlags(), " ") + "\n" + c.checkLine(30000), puppetfile.WriteFolder(m, c.Out)
}

// checkLine returns the command that checks a local server, for the same model.
func (c *puppetCommand) checkLine(port int, more ...string) string {
	words := []string{"tokenzero check --model", shellWord(c.Model)}
	for _, flag := range [][2]string{{"--models", c.Models}, {"--family", c.Family}, {"--chat-template", c.ChatTemplate}} {
		if flag[1] != "" {
			words = append(words, flag[0], shellWord(flag[1]))
		}
	}
	words = append(words, fmt.Sprintf("--url http://127.0.0.1:%d", port))
	return strings.Join(append(words, more...), " ") + "\n"
}
