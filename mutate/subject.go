package mutate

import (
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/controls/callspans"
	"github.com/tokenzero/tokenzero/internal/format/schema/argumentgen"
	"github.com/tokenzero/tokenzero/replay"
)

type span = callspans.Span

// subject is a case, taken apart for the operators.
type subject struct {
	*callspans.Layout
	original cases.Case
	suite    *replay.Suite
	siblings *siblings
	gate     int // the first token that the grammar applies to

	validators map[string]toolValidator // by the tool's name
	reproduced []string                 // the causes that have a reproduction
}

// siblings is what a case may borrow from the others of its file, such as a second call.
type siblings struct {
	tools    []string            // that any grammar or generation names, sorted
	twoCalls map[string]*subject // a case with a second call, by the text of its first
	encoded  map[string][]int    // by the model's tokenizer
}

func (all *siblings) add(s *subject) {
	for _, name := range s.ToolNames() {
		if i, found := slices.BinarySearch(all.tools, name); !found {
			all.tools = slices.Insert(all.tools, i, name)
		}
	}
	if len(s.Calls) > 1 && s.Calls[1].Delimited && all.twoCalls[s.firstCall()] == nil {
		all.twoCalls[s.firstCall()] = s
	}
}

func (s *subject) firstCall() string { return s.Text[s.Calls[0].Start:s.Calls[0].End] }

// operator is one way to break a case.
type operator struct {
	name string
	// edits returns nothing where the operator does not apply, and a reason where it lacks what it needs.
	edits func(*subject) (edits []edit, skipped string)
}

var operators = []operator{
	{"relabelled-coverage", (*subject).relabelledCoverage},
	{"no-reasoning-wrapper", (*subject).noReasoningWrapper},
	{"wrong-stop", (*subject).wrongStop},
	{"unclosed-call", (*subject).unclosedCall},
	{"changed-completion", (*subject).changedCompletion},
	{"second-call", (*subject).secondCall},
	{"no-call", (*subject).noCall},
	{"unknown-tool", (*subject).unknownTool},
	{string(argumentgen.WrongType), argumentOperator(argumentgen.WrongType)},
	{string(argumentgen.MissingKey), argumentOperator(argumentgen.MissingKey)},
	{string(argumentgen.UndeclaredKey), argumentOperator(argumentgen.UndeclaredKey)},
	{"marker-deleted", (*subject).markerDeleted},
	{"marker-doubled", (*subject).markerDoubled},
	{"stop-in-call", (*subject).stopInCall},
}

// edit describes a mutant by how it differs from its case, so that a long generation is not copied for each.
type edit struct {
	name string
	cut  span   // the bytes that go
	text string // what comes instead,
	ids  []int  // in these tokens, or in bytes if there are none

	// The grammar must refuse the mutant between its first changed byte and
	// the byte at until-early, where until is an offset in the original.
	until, early int
	// excuse says why a grammar may accept the mutant. It is empty if the mutant is invalid for certain.
	excuse string
	// inValue says that only the value of one argument changes.
	inValue bool

	// An edit with one of these leaves the text's tokens as they are.
	format     grammar.Format // the grammar to use instead, from token zero
	stop       *int           // the token to end on instead
	completion string         // the completion to claim instead
}

func (e edit) changesText() bool { return e.format.IsZero() && e.stop == nil && e.completion == "" }

// maxCalls bounds the calls of one case that are mutated, since each mutant copies the rest of the generation.
const maxCalls = 64

// calls returns the calls to mutate.
func (s *subject) calls() []callspans.Call { return s.Calls[:min(len(s.Calls), maxCalls)] }

// reach returns the offset at which mutation ends.
func (s *subject) reach() int {
	if len(s.Calls) > maxCalls {
		return s.Calls[maxCalls-1].End
	}
	return len(s.Text)
}

// Why an accepted mutant may be legal.
const (
	freeText      = "the markup becomes free text"
	stringText    = "the markup becomes part of a string"
	freeArguments = "the tool's arguments are free"
)

// mode returns the tool choice, or "" if it is unknown. vLLM's files hold no
// request, but name each case after its tool choice.
func (s *subject) mode() chat.Mode {
	if s.original.Request != nil {
		return s.original.Request.Mode()
	}
	if mode := chat.Mode(s.original.Variant); slices.Contains([]chat.Mode{chat.Auto, chat.Required, chat.Named}, mode) {
		return mode
	}
	return ""
}

// forced reports whether the request demands a call.
func (s *subject) forced() bool { return s.mode() == chat.Required || s.mode() == chat.Named }

// toolNames returns the tools of the request, or else those of the file's grammars.
func (s *subject) toolNames() (names []string) {
	if s.original.Request != nil {
		for _, tool := range s.original.Request.Tools {
			names = append(names, tool.Name)
		}
		return names
	}
	return s.siblings.tools
}

// copyOf returns an edit that inserts a span of from's text, in from's tokens, in place of cut.
func copyOf(from *subject, source, cut span) edit {
	ids, _ := from.Slice(source) // without them the text is spelled in bytes, which fails in the same way
	return edit{cut: cut, text: from.Text[source.Start:source.End], ids: ids}
}

// label names a call in a mutant's name.
func (s *subject) label(call callspans.Call) string {
	if i := slices.IndexFunc(s.Calls, func(c callspans.Call) bool { return c.Span == call.Span }); i >= 0 {
		return fmt.Sprintf("call %d", i+1)
	}
	return "the answer"
}
