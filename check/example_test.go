package check_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/model"
)

// unescaping is a parser with a bug: it takes the model's text for XML.
type unescaping struct{ sound frontend.Derenderer }

func (u unescaping) Derender(ctx context.Context, output frontend.Output) (frontend.Reply, error) {
	reply, err := u.sound.Derender(ctx, output)
	for i, call := range reply.Message.ToolCalls {
		reply.Message.ToolCalls[i].Arguments = strings.ReplaceAll(call.Arguments, "&amp;", "&")
	}
	return reply, err
}

func ExampleRun() {
	ctx := context.Background()
	m, err := model.Open(ctx, "../examples/tiny-model", model.Options{Family: "qwen3"})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	results, err := check.Run(ctx, check.Options{Model: m, FrontEnd: unescaping{frontend.Builtin{Model: m}}, Only: []string{"values"}})
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range results {
		for _, f := range result.Findings {
			fmt.Println(f.Case, f.Cause, f.Trigger)
		}
	}
	// Output: tiny-model/auto/string-html-file value-changed xml-characters
}
