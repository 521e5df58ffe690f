package httpjson

import (
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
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
	return "'" + strings.ReplaceAll(safetext.JSON(text), "'", `'\''`) + "'"
}
