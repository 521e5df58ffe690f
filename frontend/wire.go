package frontend

import (
	"cmp"
	"fmt"

	"github.com/tokenzero/tokenzero/chat"
)

// This file holds what servers and adapters are sent alike.

func (o Output) finishReason() string { return cmp.Or(o.FinishReason, "stop") }

// chunks cuts the IDs at the given lengths. No IDs are one empty chunk, which carries the finish reason.
func (o Output) chunks(lengths []int) ([][]int, error) {
	var chunks [][]int
	rest := o.IDs
	for _, n := range lengths {
		if n <= 0 || n > len(rest) {
			break
		}
		chunks, rest = append(chunks, rest[:n]), rest[n:]
	}
	if len(rest) > 0 || len(chunks) != len(lengths) {
		return nil, fmt.Errorf("%w: the chunk lengths do not add up to %d tokens", ErrRefused, len(o.IDs))
	}
	if chunks == nil {
		return [][]int{nil}, nil
	}
	return chunks, nil
}

func optionalIDs(ids []int) chat.Value {
	if len(ids) == 0 {
		return chat.Value{}
	}
	return chat.ArrayOf(ids, chat.Int)
}
