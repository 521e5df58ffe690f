// Package overlap finds where two sequences part.
package overlap

// Prefix returns how many elements a and b share at their start.
func Prefix[T comparable](a, b []T) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
