// Package requests says what a chat request asks for, where package chat does not.
package requests

import "github.com/tokenzero/tokenzero/chat"

// ForcesCall reports whether tool_choice is "required" or names a tool.
func ForcesCall(r chat.Request) bool { return r.Mode() == chat.Required || r.Mode() == chat.Named }

// HidesReasoning reports whether include_reasoning is false.
func HidesReasoning(r chat.Request) bool { return r.IncludeReasoning != nil && !*r.IncludeReasoning }

// IsStrict reports whether a tool has strict: true.
func IsStrict(tool chat.Tool) bool { return tool.Strict != nil && *tool.Strict }

// Delivered returns the message that the client should get for one that the model wrote.
func Delivered(r chat.Request, written chat.Message) chat.Message {
	if HidesReasoning(r) {
		written.Reasoning = nil
	}
	return written
}
