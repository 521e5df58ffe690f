package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/wire/prettyjson"
)

func init() { register("grammar", "Print the structural tag for a chat request.", &grammarCommand{}) }

type grammarCommand struct {
	modelFlags
	ToolStrictLevel family.StrictLevel `default:"parameter" placeholder:"LEVEL" help:"What the grammar enforces for tools without strict: parameter (the whole schema), function (the name) or auto (as little as the request allows)."`
	Coverage        grammar.Coverage   `enum:"from_token_zero,final_output_only" default:"from_token_zero" help:"Where the grammar starts: from_token_zero, or final_output_only for after reasoning (Kimi K3 only)."`
	Outline         bool               `help:"Print an outline to read, in place of JSON."`
	Request         string             `arg:"" help:"An OpenAI chat request, as JSON; - for stdin."`
}

func (c *grammarCommand) Help() string {
	return "A request that rightly has no grammar prints null, and the reason on stderr.\n\n" +
		"Example:\n\n\ttokenzero grammar --model Qwen/Qwen3-0.6B request.json"
}

func (c *grammarCommand) Run(ctx context.Context) error {
	request, err := readRequest(c.Request)
	if err != nil {
		return err
	}
	m, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer m.Close()
	if err := c.needFamily(m); err != nil && request.Mode() != chat.None {
		return err
	}
	prompt, err := m.Prompt(request)
	if err != nil {
		return inputfile.Error(c.Request, err)
	}
	p, err := m.Start(family.Setup{Request: request, PromptIDs: prompt.IDs, StrictLevel: c.ToolStrictLevel})
	if err != nil {
		return inputfile.Error(c.Request, err)
	}
	build := p.Grammar
	if c.Coverage == grammar.FinalOutputOnly {
		build = p.FinalOutputGrammar
	}
	switch g, err := build(); {
	case errors.Is(err, family.ErrNoGrammar):
		fmt.Fprintln(os.Stderr, err)
		stdout.print("null\n")
	case err != nil:
		return inputfile.Error(c.Request, err)
	case c.Outline:
		stdout.print(safetext.Lines(g.Format.Outline()))
	default:
		printJSON(g.StructuralTag())
	}
	return nil
}

func printJSON(v chat.Value) { stdout.print(safetext.JSON(string(prettyjson.Format(v, nil)))) }
