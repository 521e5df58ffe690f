package replay_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/replay"
)

func ExampleFile() {
	file, err := cases.Read("../cases/shipped/Qwen3-0.6B.json")
	if err != nil {
		log.Fatal(err)
	}
	// A builder that forgot the reasoning wrapper.
	named, _ := file.Case("named")
	named.Grammar = &grammar.Grammar{Format: named.Grammar.Format.Children()[1], Coverage: grammar.FromTokenZero}
	file.Cases = []cases.Case{named}

	results, err := replay.File(context.Background(), file, replay.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range results {
		for _, f := range result.Findings {
			fmt.Println(f.Case, f.Cause, *f.TokenIndex, f.Actual)
		}
	}
	// Output: Qwen3-0.6B/named rejected 0 <think>
}
