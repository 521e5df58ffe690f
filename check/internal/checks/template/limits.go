package template

import (
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// sharedLimit returns a rejection as a limit of every server that uses XGrammar, if XGrammar refuses the arguments of
// the call in which it lies even when it is given their schema alone. Real models write such arguments.
func sharedLimit(p *pass.Pass, g *generation.Generation, before string, f finding.Finding) (finding.Finding, bool) {
	call, inCall := callAtEnd(g, before, p.Markup.Closer)
	tool, _ := g.Request.Tool(call.Name)
	arguments, err := chat.Parse([]byte(call.Arguments))
	if !inCall || err != nil {
		return f, false
	}
	if admitted, err := p.XGrammar.BareAdmits(g, tool, call.Arguments); admitted || err != nil {
		return f, false
	}
	if ordered := schema.InOrder(tool.Parameters, tool.Parameters, arguments); ordered.String() != arguments.String() {
		if admitted, _ := p.XGrammar.BareAdmits(g, tool, ordered.Spaced()); admitted {
			const why = "the model writes the keys in another order than the schema, and "
			return cause.KeyOrderFixed.Prefixed(why, f), true
		}
	}
	limit := cause.ValidRefused.Blaming(finding.Engine)
	return limit.Prefixed("XGrammar refuses these valid arguments on any server: ", f), true
}

// callAtEnd returns the last call whose name stands in a beginning of g's text.
func callAtEnd(g *generation.Generation, before, closer string) (last chat.ToolCall, found bool) {
	if g.Message == nil {
		return last, false
	}
	if closer != "" && strings.Contains(g.Text(), closer) {
		_, before, _ = strings.Cut(before, closer)
	}
	for _, call := range g.Message.ToolCalls {
		_, rest, named := strings.Cut(before, call.Name)
		if !named {
			break
		}
		last, found, before = call, true, rest
	}
	return last, found
}
