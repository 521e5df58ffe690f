package family

import "github.com/tokenzero/tokenzero/internal/syntax"

func init() {
	declare(Family{
		Name:      "llama3_json",
		Aliases:   []string{"llama3", "llama4_json"},
		Models:    []string{"meta-llama/Llama-3.1-8B-Instruct"},
		Limits:    Limits{NeverThinks: true, OneCall: true, NoContentBesideCalls: true, TrimsText: true},
		signature: []string{"<|start_header_id|>", `"parameters": `},
		syntax: syntax.Format{
			Framing: []string{"<|python_tag|>", "<|eom_id|>"},
			// No marker sets a call apart, so only its name tells it from an answer in JSON.
			Calls: syntax.Calls{Trigger: `{"name": `, Joiner: ";", Envelope: "parameters", DeclaredOnly: true},
		},
		arguments: inStyle("json"),
		excludes:  thinkMarkersAnd(),
	})
}
