package main

import (
	"fmt"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/cmd/tokenzero/internal/toolfile"
	"github.com/tokenzero/tokenzero/model"
)

// corpusFlags add the user's own input to what the checks run on.
type corpusFlags struct {
	Tools []string `placeholder:"FILE" sep:"none" help:"Also check these tools: a list or a request of OpenAI, Anthropic, Gemini or Bedrock, the result of MCP's tools/list, or a log of requests."`
	Cases []string `placeholder:"FILE" sep:"none" help:"Also check the model outputs in this case file or folder, such as those that record saved."`
}

func (f corpusFlags) readTools() (toolfile.Set, error) {
	var set toolfile.Set
	for _, path := range f.Tools {
		if err := set.Add(path); err != nil {
			return set, err
		}
	}
	return set, nil
}

// readCases returns the cases of the files, whose IDs must be m's.
func (f corpusFlags) readCases(m *model.Model) ([]cases.Case, error) {
	if len(f.Cases) == 0 {
		return nil, nil
	}
	files, err := cases.ReadAll(f.Cases...)
	if err != nil {
		return nil, err
	}
	var all []cases.Case
	for _, file := range files {
		for _, c := range file.Cases {
			if text := m.Vocab().Decode(c.IDs); !strings.HasPrefix(text, c.Completion) {
				return nil, fmt.Errorf("%s: the IDs of %s do not spell its completion in the vocabulary of %s",
					file.Path, file.Name(c), m.Name())
			}
			all = append(all, c)
		}
	}
	return all, nil
}
