package requests

import (
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// A run of quoteBytes that a message also has is a quotation of it. A shorter message is one only as a whole.
const quoteBytes, leastQuoteBytes = 24, 8

// WithoutPrompt returns text with "[prompt]" for each part that quotes the request's messages, as a server's error may.
func WithoutPrompt(text string, r chat.Request) string {
	const mark = "[prompt]"
	quotes := map[string]bool{} // the runs of text, and whether a message has them
	for i := 0; i+quoteBytes <= len(text); i++ {
		quotes[text[i:i+quoteBytes]] = false
	}
	var short []string
	for _, m := range r.Messages {
		content := m.ContentText()
		if leastQuoteBytes <= len(content) && len(content) < quoteBytes {
			short = append(short, content, mark)
		}
		for i := 0; i+quoteBytes <= len(content); i++ {
			if _, inText := quotes[content[i:i+quoteBytes]]; inText {
				quotes[content[i:i+quoteBytes]] = true
			}
		}
	}
	var out strings.Builder
	for i, end := 0, -1; i < len(text); i++ {
		if quotes[text[i:min(len(text), i+quoteBytes)]] {
			if i > end {
				out.WriteString(mark)
			}
			end = i + quoteBytes
		}
		if i >= end {
			out.WriteByte(text[i])
		}
	}
	return strings.NewReplacer(short...).Replace(strings.ToValidUTF8(out.String(), ""))
}
