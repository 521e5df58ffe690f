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
	// Error means that the client loses something, gets something that the model did not write or
	// that its request ruled out, or that the grammar forbids the model's own format.
	Error Severity = "error"
	// Warning is a limit that every server shares, a cost in time, or a difference in spelling.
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
	// Layer is "parser" or "stream" if it took an answer of that part of the front end to see the fault.
	Layer string `json:"layer,omitempty"`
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
	Details []string `json:"details,omitempty"`
	// Layers are the parts of the front end that this case tries on a tool call: "prompt", "grammar",
	// "parser" or "stream". They count as checked unless the result is skipped.
	Layers []string `json:"layers,omitempty"`
	// Tools names those of the user's own tools that the case is about.
	Tools []string `json:"tools,omitempty"`
	// SharedCauses are causes that this case meets too, but that a simpler case reports.
	SharedCauses []string  `json:"shared_causes,omitempty"`
	Findings     []Finding `json:"-"` // reports list them apart
}

// Failed reports whether the result has a finding at [Error].
func (r Result) Failed() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == Error })
}
