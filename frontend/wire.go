package frontend

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/worded"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
)

// This file holds what servers and adapters have in common.

func hang(waited time.Duration) error {
	return worded.Errorf(context.DeadlineExceeded, "no answer within %v", waited)
}

// refused marks an error, if there is one, as the request's fault.
func refused(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrRefused, err)
}

// prompt returns the prompt that a whole parse starts from. The caller may know only its tail.
func (o Output) prompt() []int {
	if len(o.EnginePromptIDs) > 0 {
		return o.EnginePromptIDs
	}
	return o.PromptIDs
}

func (o Output) finishReason() string { return cmp.Or(o.FinishReason, "stop") }

func (o Output) chunks(lengths []int) ([][]int, error) {
	chunks, err := tokens.Chunks(o.IDs, lengths)
	return chunks, refused(err)
}

func optionalIDs(ids []int) chat.Value {
	if len(ids) == 0 {
		return chat.Value{}
	}
	return chat.ArrayOf(ids, chat.Int)
}
