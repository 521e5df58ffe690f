package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/inputfile"
	"github.com/tokenzero/tokenzero/model"
)

// modelFlags choose a model.
type modelFlags struct {
	Model           string `required:"" placeholder:"M" help:"A hub name, such as Qwen/Qwen3-0.6B, or a model's folder."`
	Models          string `env:"TOKENZERO_MODELS" placeholder:"DIR" help:"A folder of models, as ORG/NAME, to look in before the hub."`
	Family          string `placeholder:"NAME|FILE" aliases:"tool-call-parser" help:"The model's family, vLLM's or SGLang's name for its tool parser, or a family file. The default is inferred."`
	ReasoningParser string `placeholder:"NAME|FILE" help:"Take reasoning from another family than --family, as in --family hermes --reasoning-parser deepseek_r1."`
	ChatTemplate    string `placeholder:"FILE" help:"A Jinja template to use in place of the model's."`
}

// open returns the model, which the caller closes.
func (f modelFlags) open(ctx context.Context) (*model.Model, error) {
	options := model.Options{Dir: f.Models, Family: f.Family}
	if f.ReasoningParser != "" {
		if f.Family == "" {
			return nil, errors.New("--reasoning-parser needs --family, for the calls")
		}
		options.Family += "+" + f.ReasoningParser
	}
	if f.ChatTemplate != "" {
		var err error
		if options.Template, err = inputfile.Decode(f.ChatTemplate, decodeTemplate); err != nil {
			return nil, err
		}
	}
	return model.Open(ctx, f.Model, options)
}

func decodeTemplate(source []byte) (string, error) {
	if len(source) == 0 {
		return "", errors.New("the template is empty")
	}
	return strings.TrimPrefix(string(source), "\ufeff"), nil
}

func unknownFamily(m *model.Model) error {
	var names []string
	for _, f := range family.All() {
		names = append(names, f.Name)
	}
	return fmt.Errorf("%s is of no family that we know; name one with --family: %s", m.Name(), strings.Join(names, ", "))
}
