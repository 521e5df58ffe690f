package frontend_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/model"
)

func ExampleNewAdapter() {
	ctx := context.Background()
	m, err := model.Open(ctx, "../examples/tiny-model", model.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	adapter, err := frontend.NewAdapter(ctx, m, frontend.AdapterOptions{Command: `
		read -r hello; echo '{"ops": ["render"]}'
		while read -r question; do echo '{"structured_outputs": {"regex": "yes|no"}}'; done`})
	if err != nil {
		log.Fatal(err)
	}
	defer adapter.Close()

	rendered, err := adapter.Render(ctx, chat.Request{Messages: []chat.Message{{Role: "user", Content: new("Is the tide in?")}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rendered.Grammar.Coverage, rendered.Grammar.Format.Value())
	// Output: from_token_zero {"type":"regex","pattern":"yes|no"}
}
