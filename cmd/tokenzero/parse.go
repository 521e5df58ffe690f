package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/parser"
)

func init() {
	register("parse", "Print the assistant message that a raw completion holds.", &parseCommand{})
}

type parseCommand struct {
	modelFlags
	Request      string `placeholder:"FILE" help:"The chat request. Its schemas say whether a bare 7 is a number or a string, and its prompt whether the output starts in reasoning."`
	Text         bool   `help:"Read the output as text, even if it is a JSON array of numbers."`
	FinishReason string `enum:",stop,length" default:"" placeholder:"REASON" help:"Why the generation ended: stop or length. By default, text is a finished turn, and token IDs without a stop token were cut off."`
	Output       string `arg:"" help:"The completion, as text or as a JSON array of token IDs; - for stdin."`
}

func (c *parseCommand) Help() string {
	return "Example:\n\n\ttokenzero parse --model Qwen/Qwen3-0.6B --request request.json output.txt"
}

func (c *parseCommand) Run(ctx context.Context) error {
	if c.Request == "-" && c.Output == "-" {
		return errors.New("only one of the request and the output can come from stdin")
	}
	m, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer m.Close()
	if err := c.needFamily(m); err != nil {
		return err
	}
	p, err := c.processor(m)
	if err != nil {
		return err
	}
	reader := p.NewParser()
	if err := c.feed(reader, m); err != nil {
		return err
	}
	reader.Finish(c.FinishReason)
	if dropped := reader.Dropped(); strings.TrimSpace(dropped) != "" {
		fmt.Fprintf(os.Stderr, "the output ends inside markup, which is left out: %q\n", safetext.Head(dropped, 200))
	}
	if slip := reader.Slip(); slip != "" {
		fmt.Fprintln(os.Stderr, "a server may not read this call, since", safetext.Line(slip))
	}
	message, err := reader.Message().MarshalJSON()
	if err == nil {
		printJSON(chat.MustParse(string(message)))
	}
	return err
}

func (c *parseCommand) feed(reader *parser.Parser, m *model.Model) error {
	text, err := inputfile.Read(c.Output)
	if err != nil {
		return err
	}
	if ids, isIDs, err := decodeIDs([]byte(text), m.Vocab().Size()); isIDs && !c.Text {
		if err != nil {
			return inputfile.Error(c.Output, err)
		}
		reader.Feed(ids...)
		return nil
	}
	c.FinishReason = cmp.Or(c.FinishReason, "stop") // pasted text never has its stop token
	text = withoutFileFraming(text, m)
	if strings.Contains(text, "\r") {
		fmt.Fprintln(os.Stderr, "the output has carriage returns, which are read as the model's; "+
			"if an editor added them, save it with LF")
	}
	reader.FeedText(text)
	return nil
}

func (c *parseCommand) processor(m *model.Model) (*family.Processor, error) {
	if c.Request == "" {
		return m.Start(family.Setup{AnyTool: true})
	}
	request, err := readRequest(c.Request)
	if err != nil {
		return nil, err
	}
	prompt, err := m.Prompt(request)
	if err != nil {
		return nil, inputfile.Error(c.Request, err)
	}
	return m.Start(family.Setup{Request: request, PromptIDs: prompt.IDs})
}

// decodeIDs reads data as token IDs, if it is a JSON array of numbers.
func decodeIDs(data []byte, vocabSize int) (ids []int, isIDs bool, err error) {
	list, _ := chat.Parse(data) // anything else is text
	for i, item := range list.Items() {
		if item.Kind() != chat.KindNumber {
			return nil, false, nil
		}
		id, ok := item.Int()
		if (!ok || id < 0 || id >= vocabSize) && err == nil {
			err = fmt.Errorf("[%d]: %s is not a token ID from 0 to %d; for text, pass --text", i, item, vocabSize-1)
		}
		ids = append(ids, id)
	}
	return ids, ids != nil, err
}

// withoutFileFraming drops the whitespace that an editor adds after the stop token.
func withoutFileFraming(text string, m *model.Model) string {
	trimmed := strings.TrimRight(text, " \t\r\n")
	for _, id := range m.StopIDs() {
		if stop := m.Vocab().Text(id); stop != "" && strings.HasSuffix(trimmed, stop) {
			return trimmed
		}
	}
	return text
}
