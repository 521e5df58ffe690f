package roundtrip

import (
	"cmp"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/grammarwalk"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

const undeclaredKey = "zone"

// planOverruns returns the cases of the engaged check that follow a bounded string with an undeclared key.
// A grammar that counts characters, and forgets the closing marker, takes both for the string.
func planOverruns() (jobs []session.Job) {
	for _, bound := range []struct{ name, keyword string }{{"maxLength", `,"maxLength":120`}, {"minLength", `,"minLength":1`}} {
		jobs = append(jobs, session.Job{Name: "required/key-after-" + bound.name, Run: func(t *session.Trial) error {
			return judgeOverrun(t, bound.name, bound.keyword)
		}})
	}
	return jobs
}

func judgeOverrun(t *session.Trial, name, keyword string) error {
	if _, admitted, err := withUndeclaredKey(t.Session, ""); err != nil {
		return err
	} else if admitted {
		return outcome.Skipf("the grammar admits an undeclared key without the bound too")
	}
	broken, admitted, err := withUndeclaredKey(t.Session, keyword)
	if err != nil || !admitted {
		return err
	}
	if reply, _, err := t.Target.Parse(broken); err == nil && len(reply.Message.ToolCalls) == 1 {
		if arguments, _ := chat.Parse([]byte(reply.Message.ToolCalls[0].Arguments)); arguments.Get(undeclaredKey).IsZero() {
			return nil // the parser takes it for part of the string too
		}
	}
	f := cause.SchemaViolated.With("bounded-string").Newf("after a string with %s, the grammar accepts the undeclared key %q: %q", name, undeclaredKey, broken.Text())
	f.Expected, f.Actual = "rejected", "accepted"
	t.Report(broken, f)
	return nil
}

// withUndeclaredKey writes a call whose string, with a keyword, is followed by a key that the schema forbids.
// It asks the matcher alone, since a mask inside a bounded string can take seconds.
func withUndeclaredKey(s *session.Session, keyword string) (broken *generation.Generation, admitted bool, err error) {
	tool := s.Corpus.Tool("tide", `{"type":"object","properties":{"port":{"type":"string"`+keyword+`}},"required":["port"],"additionalProperties":false}`)
	request, call := corpus.Forcing(s.Corpus.Ask(tool), chat.Required, ""), corpus.TideCall(corpus.Value)
	valid, err := s.Witness.GenerateFrom(request, corpus.Calling(call))
	if err != nil {
		return nil, false, err
	}
	call.Arguments = chat.MustParse(call.Arguments).With(undeclaredKey, chat.String("W")).Spaced()
	if broken, err = s.Witness.GenerateFrom(request, corpus.Calling(call)); err != nil {
		return nil, false, err
	}
	err = s.Grammars.WithCursor(valid, func(c *grammarwalk.Cursor) error {
		if ok, err := c.Admits(valid.IDs); err != nil || !ok {
			return cmp.Or(err, errProvesNothing)
		}
		admitted, err = c.Admits(broken.IDs)
		return err
	})
	return broken, admitted, err
}
