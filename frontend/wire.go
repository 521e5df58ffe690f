package frontend

import (
	"cmp"
	"fmt"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
)

// This file holds what servers and adapters are sent alike.

func (o Output) finishReason() string { return cmp.Or(o.FinishReason, "stop") }

func (o Output) chunks(lengths []int) ([][]int, error) {
	chunks, err := tokens.Chunks(o.IDs, lengths)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrRefused, err)
	}
	return chunks, nil
}

func optionalIDs(ids []int) chat.Value {
	if len(ids) == 0 {
		return chat.Value{}
	}
	return chat.ArrayOf(ids, chat.Int)
}
