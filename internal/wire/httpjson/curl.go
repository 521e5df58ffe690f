package httpjson

import (
	"regexp"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/base/shell"
)

// Curl returns the shell line that posts body to a route. It names the key's variable, never the key.
func (s Server) Curl(route string, body chat.Value) string {
	return s.CurlWord(route, ShellWord(body.String()))
}

// CurlWord is Curl for a body that is a shell word already. The shell's own printf
// passes it, because Linux refuses a program an argument above 128 KB.
func (s Server) CurlWord(route, body string) string {
	line := "curl -sS " + ShellWord(s.address(route)) + " -H 'Content-Type: application/json'"
	if s.APIKey != "" {
		line += ` -H "Authorization: Bearer $` + APIKeyVariable + `"`
	}
	return "printf %s " + body + " | " + line + " --data-binary @-"
}

// ShellWord quotes JSON text, so that neither a shell nor a terminal acts on any of it.
func ShellWord(text string) string {
	return shell.Quoted(safetext.JSON(text))
}

var curlLine = regexp.MustCompile(`(?s)^printf %s '(.*)' \| curl -sS '([^']*)' -H [^|]* --data-binary @-$`)

// ParseCurl returns the address and the body of a line from [Server.Curl].
func ParseCurl(line string) (address, body string, ok bool) {
	parts := curlLine.FindStringSubmatch(line)
	if parts == nil {
		return "", "", false
	}
	return parts[2], strings.ReplaceAll(parts[1], `'\''`, "'"), true
}
