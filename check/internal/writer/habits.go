package writer

import (
	"strings"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/internal/corpus"
)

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
