// Package callspans takes a generation apart for the negative controls: where each call's name, keys, values and
// markup stand. The family's parser says so. Without one that reads the calls, they are searched for by name.
package callspans

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/parser"
	"github.com/tokenzero/tokenzero/vocab"
)

// Span is the bytes of a completion from Start up to End.
type Span = parser.Span

// Layout is a generation taken apart.
type Layout struct {
	Tokens
	Triggers []string // the grammar's
	Visible  int      // where reasoning is over, or 0
	Calls    []Call
	Blocks   []Block
	// Answer is content that a schema binds, as a call without a name. It is nil if there is none.
	Answer *Call

	tags []tag // the grammar's
}

// Block is a run of call markup: a section of calls, or a call that stands alone.
type Block struct {
	Span
	// Opened is where the block has begun for certain. Text that differs before it may be free text.
	Opened int
	Calls  []Call
}

// Of takes apart a case that has a grammar.
func Of(f *cases.File, c cases.Case, v *vocab.Vocab) *Layout { return InFamily(FamilyOf(f), f, c, v) }

// InFamily is [Of] for a caller that knows the family. It may be nil.
func InFamily(known *family.Family, f *cases.File, c cases.Case, v *vocab.Vocab) *Layout {
	format := c.Grammar.Format
	l := &Layout{Tokens: NewTokens(v, c.IDs, f.StopIDs), Triggers: triggers(v, format), tags: tagsOf(v, format, "")}
	l.Visible = l.reasoningEnd(format, c.Message)
	setup := f.Setup(c)
	setup.Vocab = v
	l.Calls = l.findCalls(known, setup, c.Message)
	for i := range l.Calls {
		if l.untriggered(l.Calls[i]) {
			l.Calls[i].strip(c.Message != nil)
		}
		l.addToBlock(l.Calls[i])
	}
	if len(l.Calls) == 0 {
		l.Answer = l.answer(c.Request, format)
	}
	return l
}

// FamilyOf returns the family that a file names or that lists its model, or nil.
func FamilyOf(f *cases.File) *family.Family {
	for _, known := range family.All() {
		if known.Name == f.Family || f.Family == "" && slices.Contains(known.Models, f.ModelID) {
			return known
		}
	}
	return nil
}

// addToBlock adds a call to the block of its section, or starts a block with it.
func (l *Layout) addToBlock(call Call) {
	whole := call.Span
	if call.section != (Span{}) {
		whole = call.section
	}
	if last := len(l.Blocks) - 1; last >= 0 && l.Blocks[last].Start == whole.Start {
		l.Blocks[last].Calls = append(l.Blocks[last].Calls, call)
		return
	}
	whole.End = len(strings.TrimRight(l.Text[:whole.End], space))
	block := Block{Span: whole, Opened: whole.Start, Calls: []Call{call}}
	if markers := l.Markers(Span{Start: whole.Start, End: call.NameAt.Start}); len(markers) > 0 {
		block.Opened = markers[0].End
	}
	for _, trigger := range l.Triggers {
		// A wrong name is a wrong call, however long the trigger is.
		if strings.HasPrefix(l.Text[whole.Start:], trigger) {
			block.Opened = min(whole.Start+len(trigger), call.NameAt.Start)
		}
	}
	l.Blocks = append(l.Blocks, block)
}

// answer finds the JSON object that the response format asks for. Without a
// request, the grammar's only schema outside its calls stands for that format.
func (l *Layout) answer(request *chat.Request, format grammar.Format) *Call {
	at := skipSpace(l.Text, l.Visible)
	schemas := answerSchemas(format)
	switch {
	case request != nil && request.ResponseSchema().Given():
		schemas = []chat.Value{request.ResponseSchema()}
		at += max(0, strings.IndexByte(l.Text[at:], '{'))
	case request != nil, len(schemas) != 1:
		return nil
	}
	answer := &Call{Delimited: true, Parameters: schemas[0]}
	if !answer.readObject(l.Text, at) {
		return nil
	}
	answer.Start = at
	return answer
}

// reasoningEnd returns the end of the marker after the message's reasoning, or
// else of the tag of free text that the grammar begins with.
func (l *Layout) reasoningEnd(format grammar.Format, message *chat.Message) int {
	if message != nil && message.ReasoningText() != "" {
		if i := strings.Index(l.Text, message.ReasoningText()); i >= 0 {
			end := skipSpace(l.Text, i+len(message.ReasoningText()))
			if markers := l.Markers(Span{Start: end, End: len(l.Text)}); len(markers) > 0 && markers[0].Start == end {
				return markers[0].End
			}
			return end
		}
	}
	if node := ReasoningTag(format); !node.IsZero() && strings.HasPrefix(l.Text, literal(l.Vocab, node.Get("begin"))) {
		end := ends(l.Vocab, node)[0]
		if i := strings.Index(l.Text, end); i >= 0 {
			return i + len(end)
		}
	}
	return 0
}

// UnknownName returns a name that begins like none of the tools, so that a grammar must refuse its first byte.
func UnknownName(tools []string) string {
	for _, letter := range "zqxjkvwyfbghmpduclsnraoite" {
		if !slices.ContainsFunc(tools, func(tool string) bool { return strings.HasPrefix(tool, string(letter)) }) {
			return strings.Repeat(string(letter), 3)
		}
	}
	name := "zzz"
	for slices.Contains(tools, name) {
		name += "z"
	}
	return name
}

const space = " \t\r\n"

func skipSpace(text string, at int) int { return len(text) - len(strings.TrimLeft(text[at:], space)) }
