package grammarwalk

import "strings"

// Blanks are the characters that JSON takes for whitespace.
const Blanks = "\t\n \r"

// IsBlank reports whether text holds nothing else.
func IsBlank(text string) bool { return strings.Trim(text, Blanks) == "" }
