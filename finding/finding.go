// Package finding holds what checks return: plain data that reports print.
package finding

import (
	"encoding/json"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
)

// Severity says whether a finding fails a run.
type Severity string

const (
	// Error means that a legitimate output is refused, a forbidden one is
	// admitted, or a message is lost or changed.
	Error Severity = "error"
	// Warning is a limit of the format or of XGrammar that the user should know.
	Warning Severity = "warning"
)

// Finding is one disagreement between template, tokenizer, grammar and parser.
type Finding struct {
	Check    string   `json:"check"`
	Case     string   `json:"case"` // MODEL/VARIANT
	Severity Severity `json:"severity"`
	// Cause is a stable kebab-case name for why it happened, such as
	// "call-lost". Findings of one check and cause are reported as one problem.
	Cause      string `json:"cause"`
	Message    string `json:"message"`
	TokenIndex *int   `json:"token_index,omitempty"` // from 0, in the generation
	TokenID    *int   `json:"token_id,omitempty"`
	Expected   string `json:"expected,omitempty"`
	Actual     string `json:"actual,omitempty"`
	// Timing marks a finding that depends on the machine's speed, and so may come and go.
	Timing bool   `json:"timing,omitempty"`
	Repro  *Repro `json:"reproduction,omitempty"`
}

// At returns the finding placed at a token of the generation.
func (f Finding) At(index, id int) Finding {
	f.TokenIndex, f.TokenID = &index, &id
	return f
}

// Repro is what it takes to see a finding again. Any field may be empty.
type Repro struct {
	Request  chat.Value      `json:"request,omitzero"`
	Outline  string          `json:"grammar_outline,omitempty"`
	Tokens   []Token         `json:"tokens,omitempty"` // the generation
	Seed     *uint64         `json:"seed,omitempty"`
	Command  string          `json:"command,omitempty"` // a shell line, such as the curl call to a server
	CaseFile json.RawMessage `json:"case_file,omitempty"`
}

// Token is one token of a generation, as a report shows it.
type Token struct {
	ID   int    `json:"id"`
	Text string `json:"text"`
}

// Result is the outcome of one check on one case.
type Result struct {
	Check string `json:"check"`
	Model string `json:"model"`
	Case  string `json:"case"` // MODEL/VARIANT
	// Skipped says why the check could not run. A skipped result never counts as passed.
	Skipped string `json:"skipped,omitempty"`
	// Notes say what the result is worth: the vocabulary tier and fidelity, or that it was only compiled.
	Notes []string `json:"notes,omitempty"`
	// Details say what was measured in this one case. Summaries leave them out.
	Details  []string  `json:"details,omitempty"`
	Findings []Finding `json:"-"` // reports list them apart
}

// Failed reports whether the result has a finding at [Error].
func (r Result) Failed() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == Error })
}
