// Package snapshot locks what a front end answered while the checks ran, as a case file, and says what has changed
// for the client when it is asked the same again. docs/snapshots.md describes the file.
package snapshot

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/format/requests"
)

// Check is the name under which a snapshot's results are reported.
const Check = "snapshot"

// Snapshot is what a front end did.
type Snapshot struct {
	head    cases.File // without its cases
	entries []*entry
	// faults are the errors that the checks found then, as "call-lost (two-calls)".
	faults []string
	// format1 says that it was stored when a snapshot held neither the whole prompt nor a call's ID.
	format1 bool
}

// entry is a request with one output, or with none, and all that was asked about it.
type entry struct {
	cases.Case
	rendered chat.Value // absent if the front end was not asked to render; see [Recorder.Rendered]
	asked    []asked
}

// asked is one call to the parser, with its answer.
type asked struct {
	probe
	Answer
}

// Answer is what the client gets for one output.
type Answer struct {
	frontend.Reply
	Failure Failure
	// Malformed says that the stream broke the API's rules on its way.
	Malformed bool
}

// Failure says why there is no reply. It leaves out an error's words, which may differ from run to run.
type Failure string

// The failures.
const (
	Failed    Failure = "failed"    // such as a 500, a crash or a hang
	Refused   Failure = "refused"   // such as a 400
	Forbidden Failure = "forbidden" // the server's grammar kept the model from writing the output
	// Unanswered is never stored: the front end no longer offers the call.
	Unanswered Failure = "unanswered"
)

// repeatedID stands for a call's ID that an earlier call of the message has too.
const repeatedID = "(repeated)"

// withoutChance returns the answer without the IDs that the server drew at random. output is the model's text.
func (a Answer) withoutChance(output string) Answer {
	calls := slices.Clone(a.Message.ToolCalls)
	for i, call := range a.Message.ToolCalls {
		sameID := func(earlier chat.ToolCall) bool { return earlier.ID == call.ID }
		if call.ID != "" && slices.ContainsFunc(a.Message.ToolCalls[:i], sameID) {
			calls[i].ID = repeatedID
		} else if !strings.Contains(output, call.ID) {
			calls[i].ID = ""
		}
	}
	a.Message = chat.Message{Content: a.Message.Content, Reasoning: a.Message.Reasoning, ToolCalls: calls}
	return a
}

func (a Answer) equal(b Answer) bool { return style{}.write(a).String() == style{}.write(b).String() }

// expected returns the message that the entry's own output means, if that is known.
func (e *entry) expected() (chat.Message, bool) {
	if e.Message == nil {
		return chat.Message{}, false
	}
	return requests.Delivered(*e.Request, *e.Message), true
}
