package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/alecthomas/kong"

	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/target/puppet/puppetfile"
	"github.com/tokenzero/tokenzero/model"
)

// modelFlags choose a model.
type modelFlags struct {
	Model           string `required:"" placeholder:"M" help:"A hub name, such as Qwen/Qwen3-0.6B, or a model's folder."`
	Models          string `env:"TOKENZERO_MODELS" placeholder:"DIR" help:"A folder of models, as ORG/NAME, to look in before the hub."`
	Family          string `placeholder:"NAME|FILE" aliases:"tool-call-parser" help:"The model's family, vLLM's or SGLang's name for its tool parser, or a family file. By default it is found from the chat template, and with 'infer' without the shipped families."`
	ReasoningParser string `placeholder:"NAME|FILE" help:"Take reasoning from another family than --family, as in --family hermes --reasoning-parser deepseek_r1."`
	ChatTemplate    string `placeholder:"FILE" help:"A Jinja template to use in place of the model's, or a chat_template.json that holds one."`

	template string // the source of the one that a server's command names
	isEdit   bool   // the model's own template still says what the model writes
}

// open returns the model, which the caller closes.
func (f modelFlags) open(ctx context.Context) (*model.Model, error) {
	options := model.Options{Dir: f.Models, Family: f.Family, Template: f.template}
	if f.ReasoningParser != "" {
		if f.Family == "" {
			return nil, errors.New("--reasoning-parser needs --family, for the calls")
		}
		options.Family += "+" + f.ReasoningParser
	}
	if f.ChatTemplate != "" {
		var err error
		if options.Template, err = inputfile.Read(f.ChatTemplate); err != nil {
			return nil, err
		} else if options.Template == "" {
			return nil, inputfile.Error(f.ChatTemplate, errors.New("the template is empty"))
		}
	}
	if f.isEdit {
		options.Template, options.Edit = "", options.Template
	}
	return model.Open(ctx, f.Model, options)
}

// allowNoModel lifts the need for --model, in one of kong's hooks.
func allowNoModel(ctx *kong.Context) {
	for _, flag := range ctx.Flags() {
		flag.Required = flag.Required && flag.Name != "model"
	}
}

// takeTemplateOf takes the template from a GGUF file's header.
func (f *modelFlags) takeTemplateOf(path string) error {
	if f.ChatTemplate != "" {
		return errors.New("--like and --chat-template both give the template; choose one")
	}
	header, err := puppetfile.Describe(path)
	if err == nil && header.Template == "" {
		err = fmt.Errorf("%s: it holds no chat template", path)
	}
	f.template = header.Template
	return err
}

// needFamily returns an error if the model has no family, and otherwise says which one was chosen.
func (f modelFlags) needFamily(m *model.Model) error {
	if m.Family() == nil {
		return fmt.Errorf("%s: %s; give a family's name or file with --family", m.Name(), m.FamilyNote())
	}
	f.sayFamily(m)
	return nil
}

// sayFamily tells the user of a choice that was not theirs.
func (f modelFlags) sayFamily(m *model.Model) {
	if f.Family == "" {
		fmt.Fprintln(os.Stderr, safetext.Line(m.FamilyNote()))
	}
}
