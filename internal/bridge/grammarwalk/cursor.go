package grammarwalk

import (
	"slices"

	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/replay"
	"github.com/tokenzero/tokenzero/vocab"
)

// FreeText is characters that only free text admits all of.
const FreeText = "qZ7 ~"

// State is how much a grammar leaves open at some point.
type State int

// The states. The zero value is also that of a generation that the grammar refuses.
const (
	Markup  State = iota // the grammar restricts the next character
	Text                 // any text may follow but no stop token, as in reasoning and string values
	Content              // any text may follow, or a stop token
)

// Cursor is a matcher that moves from one generation to another, behind the
// grammar's reasoning gate. It computes no masks, which makes thousands of
// questions cheap. It is not safe for concurrent use.
type Cursor struct {
	*replay.Matcher
	grammar *replay.Grammar
	stops   []int
	fed     []int
	free    []int // the tokens of FreeText
}

// NewCursor returns a cursor at token zero. The stop set is the grammar's, and so is not empty. Close the cursor after
// use.
func NewCursor(g *replay.Grammar, v *vocab.Vocab, stops []int) (*Cursor, error) {
	free, err := v.SpellBytes(FreeText)
	if err != nil {
		return nil, err
	}
	return &Cursor{Matcher: g.NewMatcher(), grammar: g, stops: stops, free: free}, nil
}

// Start returns the index of the first of ids that the grammar applies to, and false if its gate stays shut.
func (c *Cursor) Start(ids []int) (int, bool) { return c.grammar.Start(ids) }

// Seek moves to the end of ids, or as far as the grammar lets it, and returns
// how many of them it passed. Tokens before the gate all pass.
func (c *Cursor) Seek(ids []int) (int, error) {
	start, opened := c.Start(ids)
	if !opened {
		start = len(ids)
	}
	ids = ids[start:]
	shared := tokens.CommonPrefix(ids, c.fed)
	if shared < len(c.fed) {
		if err := c.Rollback(len(c.fed) - shared); err != nil {
			return 0, err
		}
		c.fed = c.fed[:shared]
	}
	if shared == len(ids) {
		return start + shared, nil
	}
	n, err := c.Feed(ids[shared:])
	c.fed = append(c.fed, ids[shared:shared+n]...)
	return start + len(c.fed), err
}

// Takes reports whether a generation may begin with ids.
func (c *Cursor) Takes(ids []int) (bool, error) {
	n, err := c.Seek(ids)
	return err == nil && n == len(ids), err
}

// Admits reports whether ids are a whole generation, which the grammar takes and ends.
func (c *Cursor) Admits(ids []int) (bool, error) {
	ok, err := c.Takes(ids)
	return ok && c.Terminated(), err
}

// State moves to the end of ids, and returns the state there. Before the gate it is Text.
func (c *Cursor) State(ids []int) (State, error) {
	if ok, err := c.Takes(ids); !ok {
		return Markup, err
	}
	if _, opened := c.Start(ids); !opened {
		return Text, nil
	}
	taken, err := c.Try(append(slices.Clip(c.free), c.stops[0]))
	switch {
	case err != nil || slices.Contains(taken[:len(c.free)], false):
		return Markup, err
	case taken[len(c.free)]:
		return Content, nil
	}
	return Text, nil
}

// maskAfter returns the mask after ids, and false if the grammar refuses them.
func (c *Cursor) maskAfter(ids []int) (replay.Mask, bool, error) {
	if ok, err := c.Takes(ids); !ok {
		return replay.Mask{}, false, err
	}
	mask, err := c.Mask()
	return mask, err == nil, err
}
