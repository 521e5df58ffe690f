package mutate_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/mutate"
	"github.com/tokenzero/tokenzero/replay"
)

func ExampleFile() {
	f, err := cases.Read("../cases/shipped/Qwen3-0.6B.json")
	if err != nil {
		log.Fatal(err)
	}
	controls, err := mutate.File(context.Background(), f, replay.Options{}, "required")
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range controls[0].Mutants {
		if m.Operator == "no-call" {
			fmt.Printf("%s: %s at %q\n", m.Name, m.Fate, m.Token)
		}
	}
	// Output:
	// the calls left out: killed at "<|im_end|>"
	// prose in place of the calls: killed at "N"
}
