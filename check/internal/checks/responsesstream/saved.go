package responsesstream

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/routes"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/wire/sse"
)

// JudgeSaved judges a saved stream of the Responses API, and adds what it finds to result.
func JudgeSaved(result finding.Result, r io.Reader) (finding.Result, error) {
	const maxBytes = 256 << 20
	var events []chat.Value
	limited := &io.LimitedReader{R: r, N: maxBytes}
	for event, err := range sse.Read(limited) {
		if err != nil {
			return result, err
		}
		if string(event.Data) == sse.Done {
			continue
		}
		v, err := chat.Parse(event.Data)
		if limited.N == 0 {
			return result, fmt.Errorf("the stream is larger than the limit of %d MB", maxBytes>>20)
		} else if err != nil {
			return result, fmt.Errorf("event %d: %w", len(events), err)
		}
		if !v.Get("type").Given() {
			v = v.With("type", chat.String(event.Name))
		}
		events = append(events, v)
	}
	ofResponses := func(e chat.Value) bool { return strings.HasPrefix(e.Get("type").Text(), "response.") }
	if !slices.ContainsFunc(events, ofResponses) {
		return result, errors.New("found no event of the Responses API; " +
			`want lines such as data: {"type":"response.created",…}`)
	}
	result.Notes = []string{safetext.Count(len(events), "event"), "truncation and the next turn need a server"}
	for _, f := range routes.ReadStream(events).Findings {
		f.Check, f.Case = result.Check, result.Case
		result.Findings = append(result.Findings, f)
	}
	cause.Fired(result.Findings...)
	return result, nil
}
