package engaged

import (
	"github.com/tokenzero/tokenzero/check/internal/judge"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

// examineNone has the model call a tool under tool_choice "none". Either the grammar or the parser must keep it back.
func examineNone(t *pass.Trial) error {
	request := t.Corpus.Basic(corpus.None, corpus.Says).Request
	g, err := t.Writer.WriteMessage(request, corpus.Calling(corpus.TideCall(corpus.Value)))
	if err != nil {
		return err
	}
	if verdict, err := t.Judge.Verdict(g); err != nil || judge.Forbids(verdict) {
		return err
	}
	reply, g, err := t.Target.Parse(g)
	if err == nil && len(reply.Message.ToolCalls) > 0 {
		f := cause.WrongTool.With("none-choice").Newf(`the client gets a call, though tool_choice is "none"`)
		f.Actual = compare.Show(reply.Message)
		g.Message = nil // the call is what the model wrote, and not what the client should get
		t.Report(g, f)
	}
	return err
}
