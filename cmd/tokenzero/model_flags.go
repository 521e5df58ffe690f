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
	Model        string `required:"" placeholder:"M" help:"A hub name, such as Qwen/Qwen3-0.6B, or a model's folder."`
	Models       string `env:"TOKENZERO_MODELS" placeholder:"DIR" help:"A folder of models, as ORG/NAME, to look in before the hub."`
	Family       string `placeholder:"NAME" help:"The model's family, or vLLM's name for its parser. The default is inferred."`
	ChatTemplate string `placeholder:"FILE" help:"A Jinja template to use in place of the model's."`
}

// open returns the model, which the caller closes.
func (f modelFlags) open(ctx context.Context) (*model.Model, error) {
	options := model.Options{Dir: f.Models, Family: f.Family}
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
