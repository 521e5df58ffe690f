package schema

import (
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

const limitWhitespace = "Limit whitespace in the server's grammar (vLLM: disable_any_whitespace)."

// The causes that only this package reports.
var (
	SchemaUnsupported = cause.Declare(cause.Cause{
		Name: "schema-unsupported", Impact: cause.Limit, Blame: finding.Engine,
		Summary: "XGrammar cannot compile this schema on any server.",
		Remedy:  "Remove the keyword that the message names, or drop strict.",
	})
	EndlessWhitespace = cause.Declare(cause.Cause{
		Name: "endless-whitespace", Impact: cause.Lost,
		Summary:    "The grammar lets the model write whitespace until max_tokens.",
		Remedy:     limitWhitespace,
		Workaround: limitWhitespace,
	})
	SlowGrammar = cause.Declare(cause.Cause{
		Name: "slow-grammar", Impact: cause.Cost, Blame: finding.Engine,
		Summary: "A schema keyword makes the grammar slow to compile, or slow on every token.",
		Remedy:  cause.Timeout.Remedy,
	})
)
