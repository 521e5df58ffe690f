package outcome

import (
	"fmt"

	"github.com/tokenzero/tokenzero/internal/base/safetext"
)

// Quoted quotes the beginning of a text for a message.
func Quoted(text string) string { return fmt.Sprintf("%q", safetext.Head(text, 80)) }

// Count returns "1 call" or "2 calls".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprint(n, " ", noun, "s")
}
