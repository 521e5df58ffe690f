// Package finding holds what checks return: plain data that reports print.
package finding

import (
	"encoding/json"
	"slices"
	"strings"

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

// Delivery says how the model's output was sent to the client, where that matters. It is empty otherwise.
type Delivery string

// The deliveries.
const (
	Streamed  Delivery = "streamed"  // with stream: true
	CutOff    Delivery = "cut-off"   // ended by max_tokens
	Responses Delivery = "responses" // through /v1/responses
)

// Blame says who must mend a fault.
type Blame string

// A fault of the server or the template is an error. The other three are limits that every server has, and so warnings.
const (
	Server   Blame = "server"   // its parser, grammar builder or routes
	Template Blame = "template" // the chat template
	Model    Blame = "model"    // what the model wrote, or its files
	Engine   Blame = "engine"   // the grammar engine, such as XGrammar
	Format   Blame = "format"   // the model's format for calls, or a choice that its vendor made in the template
)

// Reach says who meets a fault. It is empty if that is not known.
type Reach string

// The reaches.
const (
	Everyday Reach = "everyday" // any agent, in ordinary use
	Rare     Reach = "rare"     // only unusual requests or outputs
)

// Finding is one disagreement between template, tokenizer, grammar and parser.
type Finding struct {
	Check    string   `json:"check"`
	Case     string   `json:"case"`     // MODEL/VARIANT
	Severity Severity `json:"severity"` // follows from Cause and Blame
	// Cause is a stable name for what went wrong, such as "call-lost". Findings of one cause and blame are one fault.
	Cause string `json:"cause"`
	// Trigger is the smallest change from a plain call that shows it, such as "two-calls". It may be empty.
	Trigger    string   `json:"trigger,omitempty"`
	Delivery   Delivery `json:"delivery,omitempty"`
	Blame      Blame    `json:"blame"`
	Reach      Reach    `json:"reach,omitempty"`
	Message    string   `json:"message"`
	TokenIndex *int     `json:"token_index,omitempty"` // from 0, in the generation
	TokenID    *int     `json:"token_id,omitempty"`
	Expected   string   `json:"expected,omitempty"`
	Actual     string   `json:"actual,omitempty"`
	// Text is the awkward text, in the request or the output, that the case is about.
	Text string `json:"text,omitempty"`
	// Witness is an output that one of two grammars admits and the other refuses.
	Witness string `json:"witness,omitempty"`
	// Layer is "parser" or "stream" if it took an answer of that part of the front end to see the fault.
	Layer string `json:"layer,omitempty"`
	// Timing marks a finding that depends on the machine's speed, and so may come and go.
	Timing bool   `json:"timing,omitempty"`
	Repro  *Repro `json:"reproduction,omitempty"`
	// Rank, if a run sets it, orders the findings of one cause in its report: the lowest comes first.
	Rank int `json:"-"`
}

// Kind is what tells two findings apart, wherever they were seen.
type Kind struct {
	Cause    string   `json:"cause"`
	Trigger  string   `json:"trigger,omitempty"`
	Delivery Delivery `json:"delivery,omitempty"`
	Blame    Blame    `json:"blame"`
}

// Kind returns the finding's cause, trigger, delivery and blame.
func (f Finding) Kind() Kind { return Kind{f.Cause, f.Trigger, f.Delivery, f.Blame} }

// String returns the kind for a reader, such as "call-lost (two-calls, streamed)". It omits the blame "server".
func (k Kind) String() string {
	details := slices.DeleteFunc([]string{k.Trigger, string(k.Delivery), string(k.Blame)}, func(detail string) bool {
		return detail == "" || detail == string(Server)
	})
	if len(details) == 0 {
		return k.Cause
	}
	return k.Cause + " (" + strings.Join(details, ", ") + ")"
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

// SkipKind says what a skip means for the verdict.
type SkipKind string

// The kinds of skip.
const (
	Unsupported SkipKind = "unsupported" // the case does not apply to this model, or to this way of reaching the server
	Covered     SkipKind = "covered"     // another finding already covers it
	Undecided   SkipKind = "undecided"   // it was tried, and we could not tell; a run with such a case cannot pass
)

// Result is the outcome of one check on one case.
type Result struct {
	Check string `json:"check"`
	Model string `json:"model"`
	Case  string `json:"case"` // MODEL/VARIANT
	// Skipped says why the check could not run. A skipped result never counts as passed.
	Skipped string `json:"skipped,omitempty"`
	// SkipKind goes with Skipped. If it is empty, the skip counts as [Unsupported].
	SkipKind SkipKind `json:"skip_kind,omitempty"`
	// Notes say what the result is worth: the vocabulary tier and fidelity, or that it was only compiled.
	Notes []string `json:"notes,omitempty"`
	// Details say what was measured in this one case. Summaries leave them out.
	Details []string `json:"details,omitempty"`
	// Layers are the parts of the front end that this case tries on a tool call: "prompt", "grammar",
	// "parser" or "stream". They count as checked unless the result is skipped.
	Layers []string `json:"layers,omitempty"`
	// Tools names those of the user's own tools that the case is about.
	Tools []string `json:"tools,omitempty"`
	// SharedCauses are faults that this case meets too, but that a simpler case reports.
	SharedCauses []Kind    `json:"shared_causes,omitempty"`
	Findings     []Finding `json:"-"` // reports list them apart
	// Private says that the case is a request of the user's, whose prompt a report shows only if it is asked to.
	Private bool `json:"-"`
}

// Failed reports whether the result has a finding at [Error].
func (r Result) Failed() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == Error })
}
