package callspans

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/vocab"
)

// Of takes apart a case that has a grammar.
func Of(f *cases.File, c cases.Case, v *vocab.Vocab) *Layout {
	message := c.Message
	if message == nil {
		message = parsedNames(f, c, v)
	}
	return read(NewTokens(v, c.IDs, f.StopIDs), c.Grammar.Format, c.Request, message)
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

// parsedNames returns the calls that the family's parser finds, or nil. Their
// arguments are left out, because without a request the parser cannot type them.
func parsedNames(f *cases.File, c cases.Case, v *vocab.Vocab) *chat.Message {
	known := FamilyOf(f)
	if known == nil {
		return nil
	}
	setup := f.Setup(c)
	setup.Vocab = v
	processor, err := known.Start(setup)
	if err != nil {
		return nil
	}
	parser := processor.NewParser()
	parser.Feed(c.IDs...)
	parser.Finish("")
	message := parser.Message()
	if len(message.ToolCalls) == 0 {
		return nil
	}
	for i := range message.ToolCalls {
		message.ToolCalls[i].Arguments = ""
	}
	return &message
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

// ToolNames returns the tools that the grammar or the generation names, each once.
func (l *Layout) ToolNames() []string {
	var names []string
	for _, tag := range l.Tags {
		names = append(names, tag.Name)
	}
	for _, call := range l.Calls {
		names = append(names, call.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
