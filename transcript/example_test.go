package transcript_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/transcript"
)

func Example() {
	m, err := model.Open(context.Background(), "../examples/tiny-model", model.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	store, err := transcript.New(m, transcript.Options{})
	if err != nil {
		log.Fatal(err)
	}

	request := chat.Request{Messages: []chat.Message{{Role: "user", Content: new("4+5?")}}}
	turn, _ := store.Begin("session-1", request)
	generated, _ := m.Encode("<think>\nadd\n</think>\n\n9<|im_end|>") // what the engine made of turn.PromptIDs
	reply := chat.Message{Role: "assistant", Reasoning: new("add"), Content: new("9")}
	turn.Record(reply, generated)

	// The template alone would drop the reasoning from history.
	request.Messages = append(request.Messages, reply, chat.Message{Role: "user", Content: new("Sure?")})
	turn, _ = store.Begin("session-1", request)
	fmt.Printf("%q\n", m.Vocab().Decode(turn.PromptIDs[:turn.Reusable]))
	// Output: "<|im_start|>user\n4+5?<|im_end|>\n<|im_start|>assistant\n<think>\nadd\n</think>\n\n9"
}
