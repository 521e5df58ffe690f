package cause

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tokenzero/tokenzero/finding"
)

// FiredVariable names the folder in which tests record the causes that fire, as one empty file each.
const FiredVariable = "TOKENZERO_FIRED"

// Fired records the causes of findings that a check has returned, so that a test can prove that every cause fires.
// Call it where results are final: a finding that is built and dropped, or built by a test, must not count.
// Outside a test binary it does nothing.
func Fired(findings ...finding.Finding) {
	if !testing.Testing() {
		return
	}
	folder := os.Getenv(FiredVariable)
	if folder == "" {
		return
	}
	for _, f := range findings {
		// A record that cannot be written shows as a cause that never fired.
		_ = os.WriteFile(filepath.Join(folder, f.Cause), nil, 0o644)
	}
}
