package model_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/model"
)

func ExampleModel_Completion() {
	m, err := model.Open(context.Background(), "../examples/tiny-model", model.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	request := chat.Request{Messages: []chat.Message{{Role: "user", Content: new("4+5?")}}}
	completion, err := m.Completion(request, chat.Message{Role: "assistant", Reasoning: new("Add."), Content: new("9")})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q\n", m.Vocab().Decode(completion.IDs))
	// Output: "<think>\nAdd.\n</think>\n\n9<|im_end|>"
}
