package replay

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// Prepare returns a case with the IDs to replay. If its recorded IDs do not
// stand for its completion, it also returns a finding that names the first to drift.
func (s *Suite) Prepare(c cases.Case) (cases.Case, *finding.Finding, error) {
	if s.encode {
		c, err := s.encodeAfresh(c)
		return c, nil, err
	}
	if s.model == nil || c.Origin == cases.Recorded {
		return c, s.decodingDrift(c), nil
	}
	encoded, err := s.model.EncodeCached(c.Completion)
	if err != nil {
		return c, nil, err
	}
	at := tokens.CommonPrefix(encoded, c.IDs)
	if at == len(encoded) && s.onlyEnding(c.IDs[at:]) || s.rendersAsRecorded(c) {
		return c, nil, nil
	}
	f := s.drift(c, at, "the end of the completion")
	if at < len(encoded) {
		f = s.drift(c, at, s.describe(encoded[at]))
	}
	if s.model.Fidelity() == "stand-in" {
		f.Message += "; the tokenizer is a stand-in, so use --retokenize"
	}
	return c, f, nil
}

// onlyEnding reports whether the tokens that follow the completion are for the matcher to judge.
func (s *Suite) onlyEnding(ids []int) bool {
	return len(ids) <= 1 || slices.Contains(s.file.StopIDs, ids[0])
}

// rendersAsRecorded allows for an encoder that, like Kimi K3's, encodes a turn piece by piece.
func (s *Suite) rendersAsRecorded(c cases.Case) bool {
	if c.Request == nil || c.Message == nil || s.family == nil || s.family.Encoder == "" {
		return false
	}
	fresh, err := s.model.Completion(*c.Request, *c.Message)
	return err == nil && fresh.Text == c.Completion && slices.Equal(fresh.IDs, c.IDs)
}

func (s *Suite) decodingDrift(c cases.Case) *finding.Finding {
	rest, at := c.Completion, 0
	for ; rest != "" && at < len(c.IDs); at++ {
		text := s.file.Vocab.Text(c.IDs[at])
		if text == "" || !strings.HasPrefix(rest, text) {
			break
		}
		rest = rest[len(text):]
	}
	switch {
	case rest != "":
		return s.drift(c, at, fmt.Sprintf("%q", safetext.Head(rest, contextBytes)))
	case !s.onlyEnding(c.IDs[at:]):
		return s.drift(c, at, "the end of the completion")
	}
	return nil
}

func (s *Suite) describe(id int) string { return fmt.Sprintf("%q (ID %d)", s.file.Vocab.Text(id), id) }

func (s *Suite) drift(c cases.Case, at int, expected string) *finding.Finding {
	f := cause.TokenizerDrift.Recast(finding.Finding{Expected: expected, Actual: "nothing"})
	f.TokenIndex = &at
	if at < len(c.IDs) {
		f = f.At(at, c.IDs[at])
		f.Actual = s.describe(c.IDs[at])
	}
	f.Message = fmt.Sprintf("drift at token %d, %s: the file has %s where the completion gives %s",
		at, place(s.file.Vocab.Decode(c.IDs[:at])), f.Actual, expected)
	return &f
}

func (s *Suite) encodeAfresh(c cases.Case) (cases.Case, error) {
	ids, err := s.model.EncodeCached(c.Completion)
	if err != nil {
		return c, err
	}
	// The completion leaves out the last token, unless the generation was cut off.
	if n := len(c.IDs); n > 0 && (c.Origin != cases.Recorded || slices.Contains(s.stored.StopIDs, c.IDs[n-1])) {
		ids = append(ids, s.translate(c.IDs[n-1:])...)
	}
	c.IDs = ids
	if s.stored.Vocab != nil && len(c.PromptTail) > 0 {
		c.PromptTail, err = s.model.EncodeCached(s.stored.Vocab.Decode(c.PromptTail))
	}
	return c, err
}
