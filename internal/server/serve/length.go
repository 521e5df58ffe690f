package serve

import (
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/chat"
)

const (
	// countedBytes is how much of a long prompt is tokenized at a time.
	countedBytes = 64 << 10
	// borderTokens is more than a cut between two such pieces can add to the count.
	borderTokens = 256
)

// refuseOverlong turns down a prompt that is far too long before it is tokenized
// whole, which takes over a hundred bytes of memory for each byte of text.
func (s *Server) refuseOverlong(request chat.Request) error {
	limit := s.options.MaxModelLen
	if len(request.Value().String()) <= max(limit, countedBytes) { // a token has at least one byte
		return nil
	}
	text, err := s.options.Model.Render(request)
	for count := 0; err == nil && text != ""; {
		end := min(countedBytes, len(text))
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end++
		}
		var ids []int
		ids, err = s.options.Model.Encode(text[:end])
		count, text = count+len(ids)-borderTokens, text[end:]
		if count > limit {
			return s.tooLong(fmt.Sprint("more than ", count))
		}
	}
	return nil // building the prompt meets any error again, and explains it
}

func (s *Server) tooLong(tokens string) error {
	message := fmt.Sprintf("messages: the prompt has %s tokens, and the limit with the answer is %d", tokens,
		s.options.MaxModelLen)
	return &apiError{http.StatusBadRequest, "context_length_exceeded", message}
}
