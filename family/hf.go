package family

import (
	"errors"
	"fmt"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/responsetemplate"
)

// templateDriven is the family whose parser follows the response_template in a model's tokenizer_config.json.
const templateDriven = "hf"

func init() { declare(Family{Name: templateDriven}) }

func loadTemplate(source chat.Value) (*responsetemplate.Template, error) {
	if !source.Given() {
		return nil, errors.New("the family hf needs a response_template in the model's tokenizer_config.json")
	}
	template, err := responsetemplate.Load(source)
	if err != nil {
		return nil, fmt.Errorf("response_template: %w", err)
	}
	return template, nil
}
