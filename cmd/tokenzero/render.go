package main

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/term"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
)

func init() { register("render", "Print the prompt for a chat request.", &renderCommand{}) }

type renderCommand struct {
	modelFlags
	IDs        bool   `name:"ids" help:"Print token IDs, as a JSON array, in place of text."`
	Completion bool   `help:"Print what the model would write for the request's last message, which is the assistant's. Its IDs end in the stop token."`
	Request    string `arg:"" help:"An OpenAI chat request, as JSON; - for stdin."`
}

func (c *renderCommand) Help() string {
	return "Example:\n\n\ttokenzero render --model Qwen/Qwen3-0.6B request.json"
}

func (c *renderCommand) Run(ctx context.Context) error {
	request, err := readRequest(c.Request)
	if err != nil {
		return err
	}
	last := len(request.Messages) - 1
	if c.Completion && (last < 1 || request.Messages[last].Role != "assistant") {
		return fmt.Errorf("%s: --completion needs messages that end with the assistant's answer",
			inputfile.Name(c.Request))
	}
	m, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer m.Close()

	var text string
	var ids []int
	switch {
	case c.Completion:
		answer := request.Messages[last]
		request.Messages = request.Messages[:last]
		completion, failure := m.Completion(request, answer)
		text, ids, err = completion.Text, completion.IDs, failure
	case c.IDs:
		prompt, failure := m.Prompt(request)
		ids, err = prompt.IDs, failure
	default:
		text, err = m.Render(request)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", inputfile.Name(c.Request), err)
	case c.IDs:
		text = chat.ArrayOf(ids, chat.Int).String() + "\n"
	case term.IsTerminal(int(os.Stdout.Fd())): // a pipe or a file gets the exact bytes
		text = safetext.Lines(text) + "\n"
	}
	_, err = os.Stdout.WriteString(text)
	return err
}
