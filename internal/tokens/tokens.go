// Package tokens answers questions about a list of token IDs: where two lists
// part, where the stop token is, and which token holds a byte of the text.
package tokens

import "slices"

// CommonPrefix returns how many elements a and b share at their start.
func CommonPrefix[T comparable](a, b []T) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// CutStop returns ids without a final stop token, and that token alone, or nothing if the generation was cut off.
func CutStop(ids, stopIDs []int) (body, stop []int) {
	n := len(ids)
	if n > 0 && slices.Contains(stopIDs, ids[n-1]) {
		n--
	}
	return ids[:n:n], ids[n:]
}
