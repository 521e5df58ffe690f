package family_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/model"
)

// One processor builds a request's grammar and parses its output.
func Example() {
	m, err := model.Open(context.Background(), "../examples/tiny-model", model.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	request := chat.Request{
		Messages:     []chat.Message{{Role: "user", Content: new("Ring the bell.")}},
		Tools:        []chat.Tool{{Name: "bell"}},
		ToolChoice:   chat.ToolChoice{Mode: chat.Named, Name: "bell"},
		TemplateArgs: chat.MustParse(`{"enable_thinking": false}`),
	}
	prompt, _ := m.Prompt(request)
	p, err := m.Start(family.Setup{Request: request, PromptIDs: prompt.IDs})
	if err != nil {
		log.Fatal(err)
	}

	g, _ := p.Grammar()
	fmt.Print(g.Format.Outline())

	parser := p.NewParser()
	parser.FeedText("<tool_call>\n{\"name\": \"bell\", \"arguments\": {}}\n</tool_call>")
	parser.Finish("stop")
	fmt.Println(parser.Message().ToolCalls[0].Name)
	// Output:
	// tag begin="<tool_call>\n{\"name\": \"bell\", \"arguments\": " end="}\n</tool_call>"
	//   json_schema {"type":"object","properties":{}}
	// bell
}
