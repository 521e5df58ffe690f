package engaged

import (
	"cmp"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

const undeclaredKey = "zone"

// planOverruns returns the cases of the engaged check that follow a bounded string with an undeclared key.
// A grammar that counts characters, and forgets the closing marker, takes both for the string.
func planOverruns() (jobs []pass.Job) {
	bounds := []struct{ name, keyword string }{{"maxLength", `,"maxLength":120`}, {"minLength", `,"minLength":1`}}
	for _, bound := range bounds {
		run := func(t *pass.Trial) error { return judgeOverrun(t, bound.name, bound.keyword) }
		jobs = append(jobs, pass.Job{Name: "required/key-after-" + bound.name, Tier: corpus.Default, Run: run})
	}
	return jobs
}

func judgeOverrun(t *pass.Trial, name, keyword string) error {
	if _, admitted, err := withUndeclaredKey(t.Pass, ""); err != nil {
		return err
	} else if admitted {
		return outcome.Skipf("the grammar admits an undeclared key without the bound too")
	}
	broken, admitted, err := withUndeclaredKey(t.Pass, keyword)
	if err != nil || !admitted {
		return err
	}
	if reply, _, err := t.Target.Parse(broken); err == nil && len(reply.Message.ToolCalls) == 1 {
		arguments, _ := chat.Parse([]byte(reply.Message.ToolCalls[0].Arguments))
		if arguments.Get(undeclaredKey).IsZero() {
			return nil // the parser takes it for part of the string too
		}
	}
	f := cause.SchemaViolated.With("bounded-string").
		Newf("after a string with %s, the grammar accepts the undeclared key %q: %q", name, undeclaredKey,
			broken.Text())
	f.Expected, f.Actual = "rejected", "accepted"
	t.Report(broken, f)
	return nil
}

// withUndeclaredKey writes a call whose string, with a keyword, is followed by a key that the schema forbids.
func withUndeclaredKey(p *pass.Pass, keyword string) (broken *generation.Generation, admitted bool, err error) {
	tool := corpus.Tool("tide", `{"type":"object","properties":{"port":{"type":"string"`+keyword+`}},`+
		`"required":["port"],"additionalProperties":false}`)
	request, call := p.Requiring(tool), corpus.TideCall(corpus.Value)
	valid, err := p.Writer.WriteMessage(request, corpus.Calling(call))
	if err != nil {
		return nil, false, err
	}
	call.Arguments = chat.MustParse(call.Arguments).With(undeclaredKey, chat.String("W")).Spaced()
	if broken, err = p.Writer.WriteMessage(request, corpus.Calling(call)); err != nil {
		return nil, false, err
	}
	if ok, err := p.Judge.Admits(valid, nil); err != nil || !ok {
		return nil, false, cmp.Or(err, errProvesNothing)
	}
	admitted, err = p.Judge.Admits(broken, valid)
	return broken, admitted, err
}
