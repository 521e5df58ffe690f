package multiturn

import (
	"crypto/rand"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/routes"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/corpus"
)

// inSession runs use with a request in a session of its own. It is a skip if the server has no sessions.
func (r checker) inSession(request chat.Request, use func(chat.Request) error) error {
	id := "tokenzero-" + rand.Text()
	reset := func() error {
		_, err := r.Post("/v1/sessions/"+id+"/reset", chat.Object())
		return err
	}
	if err := r.Open(); err != nil {
		return err
	}
	if err := reset(); outcome.IsSkip(err) || outcome.IsFault(err) {
		return outcome.Skipf("the server has no sessions: it does not answer /v1/sessions/ID/reset")
	} else if err != nil {
		return err
	}
	defer reset() //nolint:errcheck // it only frees the server's memory
	request.Extra = request.Extra.With("session_id", chat.String(id))
	return use(request)
}

// converse returns the answers to n turns of a new session, or those before an error.
func (r checker) converse(request chat.Request, n int) (answers []routes.Served, err error) {
	err = r.inSession(request, func(request chat.Request) (err error) {
		answers, _, err = r.goOn(request, n)
		return err
	})
	return answers, err
}

// goOn asks n times, echoing each answer, and returns the request that would come next.
func (r checker) goOn(request chat.Request, n int) ([]routes.Served, chat.Request, error) {
	var answers []routes.Served
	for range n {
		a, err := r.Chat(request)
		if err != nil {
			return answers, request, err
		}
		answers = append(answers, a)
		request = corpus.Continued(request, a.Message)
	}
	return answers, request, nil
}

// extends reports whether next's prompt starts with before's prompt and generation:
// by their IDs or, if the server returns none, by its own count of reused tokens.
func (r checker) extends(before, next routes.Served) bool {
	if len(before.IDs) == 0 || len(before.PromptIDs) == 0 || len(next.PromptIDs) == 0 {
		return next.CachedTokens > 0 && next.CachedTokens >= before.PromptTokens+before.OutputTokens-1
	}
	return lo.HasPrefix(next.PromptIDs, resident(r.Pass, before.PromptIDs, before.IDs))
}

// asText reports whether a's prompt is the one that its request gets without a session, and returns that.
func (r checker) asText(a routes.Served) (plain routes.Served, same bool, err error) {
	request, _ := chat.DecodeRequest(a.Body.Without("session_id").With("max_tokens", chat.Int(1))) // it was one before
	plain, err = r.Chat(request)
	return plain, plain.PromptTokens == a.PromptTokens && slices.Equal(plain.PromptIDs, a.PromptIDs), err
}

func (r checker) judgeSessionTurn(t *pass.Trial, before, next routes.Served) error {
	request, _ := chat.DecodeRequest(next.Body)
	hasIDs := len(before.IDs) > 0 && len(before.PromptIDs) > 0 && len(next.PromptIDs) > 0
	var f finding.Finding
	if hasIDs {
		held := resident(r.Pass, before.PromptIDs, before.IDs)
		f, _ = comparePrefix(t, held, next.PromptIDs, len(before.PromptIDs), request)
	} else {
		held := before.PromptTokens + before.OutputTokens
		t.Detailf("%d of %d tokens reused, by the server's count", next.CachedTokens, held)
		f = PrefixNotReused.Newf("the server reuses %d tokens after a turn of %d", next.CachedTokens, held)
	}
	if r.extends(before, next) {
		return nil
	}
	plain, same, err := r.asText(next)
	if err != nil {
		return err
	}
	if same {
		f = NotSpliced.Prefixed("the session sends the rendered text, "+
			"as it does when its assistant header is not the template's; ", f)
	} else if hasIDs {
		f = r.blameSplice(f, request, before, next, plain)
	}
	r.ReportOn(t, next, f)
	return nil
}

// blameSplice returns an error if splicing has damaged the prompt, and otherwise f.
func (r checker) blameSplice(
	f finding.Finding, request chat.Request, before, next, plain routes.Served,
) finding.Finding {
	earlier, spliced := r.Vocab.Decode(before.PromptIDs), r.Vocab.Decode(next.PromptIDs)
	for _, m := range request.Messages {
		if text := m.ContentText(); m.Role == "user" && strings.Contains(r.Vocab.Decode(plain.PromptIDs), text) &&
			!strings.Contains(spliced, text) {
			return SpliceWrong.Newf("in a session the prompt no longer holds the user's %s", safetext.Quoted(text))
		}
	}
	at := strings.LastIndex(spliced, r.Vocab.Decode(resident(r.Pass, nil, before.IDs)))
	switch {
	case at > len(earlier) && strings.HasPrefix(spliced, earlier):
		return SpliceWrong.Newf("the stored turn is spliced in after %s, which the model never saw",
			safetext.Quoted(spliced[len(earlier):at]))
	case at >= 0 && at < len(earlier) && strings.HasPrefix(earlier, spliced[:at]):
		return SpliceWrong.Newf("the stored turn is spliced in without the %s that it followed",
			safetext.Quoted(earlier[at:]))
	}
	return f
}
