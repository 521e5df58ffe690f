package report_test

import (
	"log"
	"os"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/report"
)

func ExampleReport_Write() {
	lost := finding.Finding{Check: "values", Case: "Qwen3-0.6B/auto", Severity: finding.Error, Cause: "call-lost", Message: "1 of 2 calls come back"}
	r := report.Report{XGrammar: "0.2.9", Results: []finding.Result{
		{Check: "values", Model: "Qwen3-0.6B", Case: "Qwen3-0.6B/auto", Findings: []finding.Finding{lost}},
		{Check: "values", Model: "Qwen3-0.6B", Case: "Qwen3-0.6B/named"},
	}}
	if err := r.Write(os.Stdout, report.Text); err != nil {
		log.Fatal(err)
	}
	// Output:
	// FAIL   Qwen3-0.6B  1 passed, 1 failed
	//
	// error  values: call-lost (1 case): The model writes a tool call, and the client does not get it.
	//   values, Qwen3-0.6B/auto: 1 of 2 calls come back
	//   What to do: Check that the server's tool parser (vLLM: --tool-call-parser) is the one for this model. If it is, fix that parser.
	//
	// FAIL  2 cases: 1 passed, 1 failed; 1 error; XGrammar 0.2.9
}
