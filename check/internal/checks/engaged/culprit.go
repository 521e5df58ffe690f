package engaged

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/writer"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/schema"
)

// suspects are the keywords that a server may fail to turn into a grammar. It then often goes on with none.
var suspects = []string{"pattern", "maxLength", "minLength", "maxItems", "minItems", "format", "patternProperties"}

// keywordThatUnconstrains names the keyword without which the grammar refuses the call that it now lets out, or returns
// "".
func keywordThatUnconstrains(p *pass.Pass, broken *generation.Generation) string {
	for i, tool := range broken.Request.Tools {
		for _, keyword := range suspects {
			if !schema.Uses(tool.Parameters, keyword) {
				continue
			}
			request := broken.Request
			request.Tools = slices.Clone(request.Tools)
			request.Tools[i].Parameters = schema.WithoutKeyword(tool.Parameters, keyword)
			g, err := p.Writer.WriteMessage(request, *broken.Message)
			if err == nil && errors.Is(p.Writer.Allowed(g), writer.ErrForbidden) {
				return fmt.Sprintf("%s in the tool %s", valueOf(tool.Parameters, keyword), tool.Name)
			}
		}
	}
	return ""
}

// valueOf returns a keyword as the schema first has it, such as `"maxLength": 2000`.
func valueOf(root chat.Value, keyword string) (written string) {
	schema.Rewrite(root, func(s chat.Value, _ string) chat.Value {
		if value := s.Get(keyword); value.Given() && written == "" {
			written = fmt.Sprintf("%q: %s", keyword, safetext.Head(value.String(), 60))
		}
		return s
	})
	return written
}
