package main

import (
	"context"
	"fmt"

	"github.com/tokenzero/tokenzero/internal/base/safetext"
)

func init() {
	register("infer", "Print the family file that a model's chat template shows.", &inferCommand{})
}

type inferCommand struct {
	Model        string `required:"" placeholder:"M" help:"A hub name, such as Qwen/Qwen3-0.6B, or a model's folder."`
	Models       string `env:"TOKENZERO_MODELS" placeholder:"DIR" help:"A folder of models, as ORG/NAME, to look in before the hub."`
	ChatTemplate string `placeholder:"FILE" help:"A Jinja template to use in place of the model's."`
}

func (c *inferCommand) Help() string {
	return "The file is printed only after the template's own turns have passed " +
		"the grammar and the parser that it gives. " +
		"Otherwise the error names the turn that does not fit.\n\n" +
		"Example:\n\n\ttokenzero infer --model Qwen/Qwen3-0.6B > family.json"
}

func (c *inferCommand) Run(ctx context.Context) error {
	m, err := modelFlags{Model: c.Model, Models: c.Models, ChatTemplate: c.ChatTemplate, Family: "infer"}.open(ctx)
	if err != nil {
		return err
	}
	defer m.Close()
	if m.Family() == nil {
		return fmt.Errorf("%s: %s", m.Name(), m.FamilyNote())
	}
	_, err = fmt.Print(safetext.JSON(string(m.Family().File())))
	return err
}
