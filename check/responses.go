package check

import (
	"io"
	"path/filepath"

	"github.com/tokenzero/tokenzero/check/internal/checks/responsesstream"
	"github.com/tokenzero/tokenzero/finding"
)

// ResponsesStream judges a saved stream of the Responses API, as `curl -N` prints it, by
// the rules that need no server. The name stands for the case. An error means that r holds no such stream.
func ResponsesStream(name string, r io.Reader) (finding.Result, error) {
	result := finding.Result{Check: responsesstream.Check.Name, Model: "saved", Case: "saved/" + filepath.Base(name)}
	return responsesstream.JudgeSaved(result, r)
}
