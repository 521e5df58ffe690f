package writer

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/vocab"
)

// writeExample has the template write an example, and then makes the changes that no template can.
func (w *Writer) writeExample(e *corpus.Example) (*generation.Generation, error) {
	if e.Ending == corpus.JoinedCalls {
		return w.joinCalls(e)
	}
	g, err := w.write(e.Request, e.Message, e.Lenient)
	switch {
	case err != nil:
	case e.Ending == corpus.FramedCall:
		g, err = w.replace(g, 0, 0, corpus.CallFrame)
	case e.Number != "":
		g, err = w.keepNumber(e, g)
	case e.Ending != corpus.AsTemplate:
		g, err = w.layOut(e, g)
	}
	if err != nil {
		return nil, err
	}
	if e.Text == "" && g.Reasons && g.Message.ReasoningText() == "" &&
		!strings.Contains(g.Text(), w.Corpus.Markup.Closer) {
		return nil, outcome.Skipf("the template writes no empty reasoning")
	}
	from, to := 0, 0
	if e.Text != "" && e.Place != corpus.InPrompt {
		from, to = find(g.Text(), e.Text)
		if from < 0 {
			return nil, outcome.Skipf("the template or the tokenizer does not write this text as it is")
		}
	}
	if !e.InBytes && !e.Spelled {
		return g, nil
	}
	offset := 0
	return w.Respell(g, func(t vocab.Token) ([]int, error) {
		quoted := from <= offset && offset < to
		offset += len(t.Text)
		switch {
		case e.Spelled && t.Added && quoted:
			return w.SpellOrdinary(t.Text, func(rest string) int { return len(rest) })
		case e.InBytes && !t.Added && len(t.Text) != utf8.RuneCountInString(t.Text):
			return g.Vocab.SpellBytes(t.Text)
		}
		return []int{t.ID}, nil
	})
}

// find returns where a completion holds a text, raw or with JSON's escapes, or -1.
func find(completion, text string) (from, to int) {
	quoted := chat.String(text).String()
	for _, spelling := range []string{text, quoted[1 : len(quoted)-1]} {
		if at := strings.Index(completion, spelling); at >= 0 {
			return at, at + len(spelling)
		}
	}
	return -1, -1
}

// SpellOrdinary spells text without added tokens. Each token is the longest that fits in as many bytes as longest says.
func (w *Writer) SpellOrdinary(text string, longest func(rest string) int) ([]int, error) {
	v := w.Model.Vocab()
	var ids []int
	for text != "" {
		n := longest(text)
		for ; n > 1; n-- {
			if id, ok := v.Lookup(text[:n]); ok {
				if token, _ := v.Token(id); !token.Added {
					ids = append(ids, id)
					break
				}
			}
		}
		if n == 1 {
			single, err := v.SpellBytes(text[:1])
			if err != nil {
				return nil, err
			}
			ids = append(ids, single...)
		}
		text = text[n:]
	}
	return ids, nil
}

// replace returns g, with the same message, after text has taken the place of some of its bytes. Other tokens stay as
// they are.
func (w *Writer) replace(g *generation.Generation, from, to int, text string) (*generation.Generation, error) {
	spelled := g.Spelled()
	first, end := spelled.Index(from), spelled.Covering(to)
	text = spelled.Text[spelled.Offset(first):from] + text + spelled.Text[to:spelled.Offset(end)]
	ids, err := w.Model.Encode(text)
	if err == nil && g.Vocab.Decode(ids) != text { // some tokenizers put a space before what they encode
		ids, err = w.SpellOrdinary(text, func(rest string) int { return len(rest) })
	}
	if err != nil {
		return nil, outcome.Skipf("%v", err)
	}
	return g.Respelled(slices.Concat(g.IDs[:first], ids, g.IDs[end:])), nil
}

// keepNumber returns g with a number spelled as the example has it, where the template would write 1E5 as 100000.0.
func (w *Writer) keepNumber(e *corpus.Example, g *generation.Generation) (*generation.Generation, error) {
	call := e.Message.ToolCalls[0]
	call.Arguments = strings.Replace(call.Arguments, e.Number, corpus.NumberStandIn, 1)
	standIn, err := w.write(e.Request, corpus.Calling(call), false)
	if err != nil {
		return nil, err
	}
	from, to := find(standIn.Text(), corpus.NumberStandIn)
	if from < 0 {
		return nil, outcome.Skipf("the template does not write numbers as they are")
	}
	standIn.Message = g.Message
	return w.replace(standIn, from, to, e.Number)
}

// joinCalls returns an example's calls in a row, each as the template writes it alone.
func (w *Writer) joinCalls(e *corpus.Example) (*generation.Generation, error) {
	var texts []string
	var g *generation.Generation
	for _, call := range e.Message.ToolCalls {
		var err error
		if g, err = w.write(e.Request, corpus.Calling(call), false); err != nil {
			return nil, err
		}
		texts = append(texts, g.Text())
	}
	g.Message = &e.Message
	return w.replace(g, 0, len(g.Text()), strings.Join(texts, w.Model.Family().Spec().Calls.Joiner+" "))
}
