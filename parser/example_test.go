package parser_test

import (
	"fmt"
	"log"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/parser"
)

func Example() {
	file, err := cases.Read("../cases/shipped/GLM-4.7-Flash.json")
	if err != nil {
		log.Fatal(err)
	}
	named, _ := file.Case("named")
	glm, _ := family.Lookup("glm47")
	processor, err := glm.Start(file.Setup(named))
	if err != nil {
		log.Fatal(err)
	}

	p := processor.NewParser()
	for _, id := range named.IDs {
		for _, event := range p.Feed(id) {
			if event.Kind == parser.Call {
				fmt.Println(event.Call.Name, event.Call.Arguments)
			}
		}
	}
	p.Finish("stop")
	fmt.Println(p.Message().ReasoningText())
	// Output:
	// tide {"port":"Cork"}
	// The tide table first, and then the hold.
}
