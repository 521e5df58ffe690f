package sample

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/bridge/grammarwalk"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// judgeContent looks for the text that a walk has put into the base's content. Text after a call
// is not judged: many parsers drop it, and the values check says so once.
func (s *sampler) judgeContent(ids []int, m chat.Message) (finding.Finding, error) {
	content := strings.TrimSpace(s.base.Message.ContentText())
	base := s.base.Spelled()
	from, at := tokens.CommonPrefix(ids, base.IDs), strings.Index(base.Text, content)
	to := len(ids) - (len(base.IDs) - from)
	inserted := to > from && slices.Equal(ids[to:], base.IDs[from:])
	if !inserted || content == "" || at < 0 || base.Offset(from) <= at || base.Offset(from) >= at+len(content) ||
		!s.keepsContent {
		return finding.Finding{}, nil
	}
	for i := from; i <= to; i++ {
		token, _ := s.Vocab.Token(ids[i])
		if state, err := s.Cursor.State(ids[:i]); state != grammarwalk.Content || token.Added {
			return finding.Finding{}, err
		}
	}
	before, after := base.Text[at:base.Offset(from)], base.Text[base.Offset(from):at+len(content)]
	want := strings.TrimSpace(before + s.Vocab.Decode(ids[from:to]) + after)
	if strings.Contains(m.ContentText(), want) {
		return finding.Finding{}, nil
	}
	return cause.ContentChanged.Newf("the content %s comes back as %s", safetext.Quoted(want),
		safetext.Quoted(m.ContentText())), nil
}
