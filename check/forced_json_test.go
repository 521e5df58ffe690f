package check

import (
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
)

func TestGrammarForcesJSONThatTheParserDoesNotRead(t *testing.T) {
	f := faulty{model: tiny(t), cases: "named/(one-call|one-of|two-keys)", rendered: func(request chat.Request, r *frontend.Rendered) error {
		if tool, named := request.Tool(request.ToolChoice.Name); named {
			r.Grammar = &grammar.Grammar{Format: grammar.Schema(tool.Parameters, "json"), Coverage: grammar.FromTokenZero}
		}
		return nil
	}}
	wantFinding(t, f.run(t, "values"), finding.Error, "call-lost (named-choice)")

	f.reply = func(output frontend.Output, reply *frontend.Reply) error {
		if name := output.Request.ToolChoice.Name; name != "" {
			reply.Message = corpus.Calling(chat.ToolCall{Name: name, Arguments: reply.Message.ContentText()})
		}
		return nil
	}
	wantSound(t, f.run(t, "engaged", "values"))
	wantText(t, wantFinding(t, f.run(t, "template"), finding.Error, "forced-calls-in-plain-json").Message, "Cork")
}
