package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/inputfile"
	"github.com/tokenzero/tokenzero/internal/schema"
	"github.com/tokenzero/tokenzero/model"
)

// corpusFlags add the user's own input to what the checks run on.
type corpusFlags struct {
	Tools []string `placeholder:"FILE" sep:"none" help:"Also check these tools: an OpenAI tool list or request, or the result of MCP's tools/list."`
	Cases []string `placeholder:"FILE" sep:"none" help:"Also check the generations in this case file or folder, such as those that record saved."`
}

func (f corpusFlags) readTools() ([]chat.Tool, error) {
	var tools []chat.Tool
	for _, path := range f.Tools {
		var err error
		tools, err = inputfile.Decode(path, func(data []byte) ([]chat.Tool, error) { return appendTools(tools, data) })
		if err != nil {
			return nil, err
		}
	}
	return tools, nil
}

// appendTools reads one tool, a list of them, or a document that holds such a list.
func appendTools(tools []chat.Tool, data []byte) ([]chat.Tool, error) {
	document, err := chat.Parse(data)
	if err != nil {
		return nil, err
	}
	list := chat.Array(document)
	for _, v := range []chat.Value{document, document.Get("tools"), document.Get("result").Get("tools")} {
		if v.Kind() == chat.KindArray {
			list = v
		}
	}
	if len(list.Items()) == 0 {
		return nil, errors.New("there is no tool in it")
	}
	for i, item := range list.Items() {
		tool, err := chat.DecodeTool(item)
		if err == nil {
			_, err = schema.Compile(tool.Parameters)
		}
		if err == nil && slices.ContainsFunc(tools, func(t chat.Tool) bool { return t.Name == tool.Name }) {
			err = errors.New("an earlier tool has this name")
		}
		if err == nil {
			err = chat.Request{Messages: []chat.Message{{Role: "user", Content: new("")}}, Tools: []chat.Tool{tool}}.Validate()
		}
		if err != nil {
			return nil, fmt.Errorf("tool %s: %w", cmp.Or(tool.Name, fmt.Sprint(i+1)), err)
		}
		tools = append(tools, tool)
	}
	return tools, nil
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
				return nil, fmt.Errorf("%s: the IDs of %s do not spell its completion in the vocabulary of %s", file.Path, file.Name(c), m.Name())
			}
			all = append(all, c)
		}
	}
	return all, nil
}
