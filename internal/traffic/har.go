package traffic

import (
	"encoding/base64"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/charmap"
)

// harEntry maps an entry of a HAR file, if it is a chat request.
func (d *Decoder) harEntry(e Exchange, entry members, byMitmproxy bool) []*Exchange {
	request, response := membersOf(entry.get("request")), membersOf(entry.get("response"))
	route, _, _ := strings.Cut(request.get("url").Str, "?")
	isPreflight := word(request.get("method")) == "options"
	if isPreflight || !strings.HasSuffix(strings.TrimRight(route, "/"), "/chat/completions") {
		return nil
	}
	d.readRequest(&e, embedded(request.get("postData").Get("text")))
	if response.get("status").Int() != http.StatusOK {
		return e.skipped(requestFailed)
	}
	content := membersOf(response.get("content"))
	body, kind := content.get("text").Str, content.get("mimeType").Str
	if content.get("encoding").Str == "base64" {
		decoded, err := base64.StdEncoding.DecodeString(body)
		if err != nil {
			return e.unreadable("the response is not valid base64")
		}
		body = string(decoded)
	} else if byMitmproxy && strings.HasPrefix(kind, "text/event-stream") && !strings.Contains(kind, "charset") {
		// It has read the bytes as Latin-1.
		if raw, err := charmap.ISO8859_1.NewEncoder().String(body); err == nil && utf8.ValidString(raw) {
			body = raw
		}
	}
	return e.answered(gjson.Result{Type: gjson.String, Str: body})
}
