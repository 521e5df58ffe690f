// Package chattemplate is the check chat-template.
package chattemplate

import (
	_ "embed"

	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/target"
)

//go:embed manual.md
var manual string

// Check declares the check.
var Check = &pass.Check{
	Name:   "chat-template",
	Doc:    "The chat template gives the model the whole conversation, in the format that it was trained on.",
	Manual: manual,
	Uses:   target.SeesPrompt | target.SeesPromptText,
	Plan:   plan,
}
