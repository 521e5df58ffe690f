package family

import (
	"fmt"
	"strings"
)

// StrictLevel says how much a grammar constrains tools that do not ask for it
// with "strict": true. It never changes the parse. The zero value is [StrictParameter].
type StrictLevel string

// The levels of vLLM's --tool-strict-level.
const (
	// StrictAuto builds a grammar under tool_choice "auto" only if a tool is strict or
	// the request allows one call alone. It enforces only strict tools' schemas.
	StrictAuto StrictLevel = "auto"
	// StrictFunction always builds a grammar, and enforces only strict tools' schemas.
	StrictFunction StrictLevel = "function"
	// StrictParameter always builds a grammar, and enforces every schema.
	StrictParameter StrictLevel = "parameter"
)

// UnmarshalText reads a level in any case.
func (l *StrictLevel) UnmarshalText(text []byte) error {
	level := StrictLevel(strings.ToLower(string(text)))
	if level != StrictAuto && level != StrictFunction && level != StrictParameter {
		return fmt.Errorf("unknown strict level %q; want auto, function or parameter", text)
	}
	*l = level
	return nil
}
