package probe

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// Tool is a tool that every template can print: it and its argument have descriptions.
var Tool = chat.Tool{Name: "zq_probe", Description: "A probe.", Parameters: chat.MustParse(
	`{"type":"object","properties":{"zq_key":{"type":"string","description":"A text."}},"required":["zq_key"]}`)}

// Question returns a request with one user message and the tools.
func Question(tools ...chat.Tool) chat.Request {
	return chat.Request{Messages: []chat.Message{{Role: "user", Content: new("Go.")}}, Tools: tools}
}

// CallIDs is a form of call IDs.
type CallIDs int

// The forms of call IDs.
const (
	NamedIDs CallIDs = iota // functions.tide:0, which some templates write in place of the tool's name
	ShortIDs                // call00000: nine letters and digits, which other templates demand
)

// ID returns the ID of a conversation's call number n, counted from 0.
func (form CallIDs) ID(tool string, n int) string {
	if form == ShortIDs {
		return fmt.Sprintf("call%05d", n)
	}
	return fmt.Sprintf("functions.%s:%d", tool, n)
}

// Number gives each of a message's calls that has no ID the one that it would have after history.
func (form CallIDs) Number(history []chat.Message, m chat.Message) chat.Message {
	earlier := 0
	for _, turn := range history {
		earlier += len(turn.ToolCalls)
	}
	m.ToolCalls = slices.Clone(m.ToolCalls)
	for i := range m.ToolCalls {
		if call := &m.ToolCalls[i]; call.ID == "" {
			call.ID = form.ID(call.Name, earlier+i)
		}
	}
	return m
}

// CallIDs returns the form of call IDs that suits the template. IDs are short
// if it refuses the other form, or writes a call's ID beside the tool's name.
func (t Template) CallIDs() CallIDs {
	short, err := t(History(Question(Tool), ShortIDs.probeCall()))
	if err != nil {
		return NamedIDs
	}
	named, err := t(History(Question(Tool), NamedIDs.probeCall()))
	if err != nil || short != named && t.namesCall(short) {
		return ShortIDs
	}
	return NamedIDs
}

func (form CallIDs) probeCall() chat.Message {
	call := chat.ToolCall{ID: form.ID(Tool.Name, 0), Name: Tool.Name, Arguments: `{"zq_key": "text"}`}
	return chat.Message{Role: "assistant", Reasoning: new(""), ToolCalls: []chat.ToolCall{call}}
}

// Call returns what follows the prompt in a turn that is one call, or "" if the turn does not continue the prompt.
func (t Template) Call() string {
	prompt, _ := t(Question(Tool))
	full, _ := t(History(Question(Tool), t.CallIDs().probeCall()))
	if turn, ok := strings.CutPrefix(full, prompt); ok {
		return turn
	}
	return ""
}

// namesCall reports whether a rendered call holds the tool's name more often than its prompt does.
func (t Template) namesCall(rendered string) bool {
	prompt, _ := t(Question(Tool))
	return strings.Count(rendered, Tool.Name) > strings.Count(prompt, Tool.Name)
}
