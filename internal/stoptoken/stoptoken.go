// Package stoptoken parts a generation from the token that ended it.
package stoptoken

import "slices"

// Cut returns ids without a final stop token, and that token alone, or nothing if the generation was cut off.
func Cut(ids, stopIDs []int) (body, stop []int) {
	n := len(ids)
	if n > 0 && slices.Contains(stopIDs, ids[n-1]) {
		n--
	}
	return ids[:n:n], ids[n:]
}
