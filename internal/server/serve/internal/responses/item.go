package responses

import (
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

type object = map[string]any

// kind is a type of output item, with the names that its events go by.
type kind struct {
	name, idPrefix string
	deltaEvent     string // "response.EVENT.delta" and ".done"
}

var (
	reasoningKind = kind{"reasoning", "rs_", "reasoning_text"}
	messageKind   = kind{"message", "msg_", "output_text"}
	callKind      = kind{"function_call", "fc_", "function_call_arguments"}
)

// item is one entry of a response's output.
type item struct {
	kind
	id       string
	call     chat.ToolCallDelta
	text     strings.Builder
	logprobs []any
	gap      bool // some of the text came without log probabilities
	status   string
}

func (it *item) value() object {
	v := object{"id": it.id, "type": it.name, "status": it.status}
	parts := []object{}
	if it.status != "in_progress" {
		parts = append(parts, it.part())
	}
	switch it.kind {
	case reasoningKind:
		v["summary"], v["content"] = []object{}, parts
	case messageKind:
		v["role"], v["content"] = "assistant", parts
	case callKind:
		v["call_id"], v["name"], v["arguments"] = it.call.ID, it.call.Name, it.text.String()
	}
	return v
}

func (it *item) part() object {
	part := object{"type": it.deltaEvent, "text": it.text.String()}
	if it.kind == messageKind {
		part["annotations"], part["logprobs"] = []object{}, it.wholeLogprobs()
	}
	return part
}

// wholeLogprobs covers all of the text or none of it.
func (it *item) wholeLogprobs() []any {
	if it.gap || it.logprobs == nil {
		return []any{}
	}
	return it.logprobs
}
