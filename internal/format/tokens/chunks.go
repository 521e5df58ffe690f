package tokens

import "fmt"

// Chunks cuts ids at positive lengths that add up to all of them.
// No IDs are one empty chunk, which can carry a finish reason.
func Chunks(ids, lengths []int) ([][]int, error) {
	var chunks [][]int
	rest := ids
	for _, n := range lengths {
		if n <= 0 || n > len(rest) {
			break
		}
		chunks = append(chunks, rest[:n])
		rest = rest[n:]
	}
	if len(rest) > 0 || len(chunks) != len(lengths) {
		return nil, fmt.Errorf("the chunk lengths do not add up to %d tokens", len(ids))
	}
	if chunks == nil {
		return [][]int{nil}, nil
	}
	return chunks, nil
}
