package judge

import (
	"errors"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/bridge/grammarwalk"
	"github.com/tokenzero/tokenzero/replay"
)

// BareAdmits reports whether XGrammar admits arguments as JSON when it is given the tool's schema and nothing else.
func (c *XGrammar) BareAdmits(g *generation.Generation, tool chat.Tool, arguments string) (bool, error) {
	rendered, parameters := g.Rendered, tool.Parameters
	if parameters.IsZero() {
		parameters = chat.Bool(true)
	}
	rendered.Grammar = &grammar.Grammar{Format: grammar.Schema(parameters, "json")}
	compiled, err := c.Compile(rendered)
	if failure, ok := errors.AsType[*replay.Failure](err); ok {
		return false, outcome.Skipf("%v", failure)
	} else if err != nil {
		return false, err
	}
	ids, err := c.Model.Encode(arguments)
	if err != nil {
		return false, err
	}
	verdicts, err := WithoutMasks(compiled, append(ids, rendered.StopIDs[0]))
	return err == nil && verdicts[0].Outcome == replay.Accepted, err
}

// CompileEagerly is [XGrammar.Of] on the path that a server takes, with every mask up front. The caller closes the
// grammar.
func (c *XGrammar) CompileEagerly(g *generation.Generation) (*replay.Grammar, time.Duration, error) {
	if _, err := c.Of(g); err != nil {
		return nil, 0, err
	}
	compiler, err := c.compiler(g.Rendered.StopIDs)
	if err != nil {
		return nil, 0, err
	}
	compiled, took, err := compiler.CompileEagerly(g.Rendered.Grammar.Format)
	if err == nil && g.Waits() {
		compiled = compiled.After(c.Closer)
	}
	return compiled, took, Blame(g, err)
}

// WithCursor lends use a matcher for g's grammar, as the engine applies it.
func (c *XGrammar) WithCursor(g *generation.Generation, use func(*grammarwalk.Cursor) error) error {
	compiled, err := c.Of(g)
	if err != nil {
		return err
	}
	cursor, err := grammarwalk.NewCursor(compiled, c.Vocab, g.Rendered.StopIDs)
	if err != nil {
		return outcome.Skipf("%v", err)
	}
	defer cursor.Close()
	return Blame(g, use(cursor))
}
