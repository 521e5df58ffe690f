package repro

import (
	"context"
	_ "embed"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/shell"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

//go:embed ask.sh
var askScript string

// askWithCurl adds a script that needs only curl, and the answer that the server gives it now. It
// reports false if no single request shows the fault, or the server does not answer it alike twice.
func (r *Run) askWithCurl(dir string, f finding.Finding, files folder) bool {
	address, text, ok := httpjson.ParseCurl(f.Repro.Command)
	body, err := chat.Parse([]byte(text))
	base := strings.TrimSuffix(strings.TrimRight(r.URL, "/"), "/v1")
	route, ours := strings.CutPrefix(address, base)
	if !ok || err != nil || r.URL == "" || !ours || route == openai.MessagesRoute || f.Timing {
		return false
	}
	withoutPath := strings.NewReplacer()
	if name := body.Get("model"); strings.IndexAny(name.Text(), "/.~") == 0 {
		withoutPath = strings.NewReplacer(`"model":`+name.String(), `"model":"MODEL"`) // the script asks the server
	}
	also := alsoCompared(f)
	files["request.json"], files["proof.json"] = withoutPath.Replace(text), ""
	if route == openai.ChatRoute && len(f.Repro.Tokens) > 0 && also != "failure" {
		proof := body.Without("stream", "stream_options").
			With("logprobs", chat.Bool(true)).
			With("top_logprobs", chat.Int(1))
		files["proof.json"] = withoutPath.Replace(proof.String())
	}
	settings := fmt.Sprintf("url=${TOKENZERO_URL:-%s}\nroute=%s\nalso=%s\ntool=%s",
		shell.Word(r.publicURL(base)), shell.Word(route), also, shell.Word(expectedTool(f, route)))
	files["run.sh"] = strings.Replace(askScript, "url='' route='' also='' tool=''", settings, 1)
	files["actual.txt"] = f.Message
	if also == "failure" { // asking again might kill the server
		return true
	}
	if files.write(dir) != nil {
		return false
	}
	files["actual.txt"] = record(r.Context, dir, base)
	return strings.HasPrefix(files["actual.txt"], "HTTP 200") && files["actual.txt"] == record(r.Context, dir, base)
}

// record returns "" if the script cannot run, as without curl.
func record(ctx context.Context, dir, url string) string {
	cmd := exec.CommandContext(ctx, "/bin/sh", "--", filepath.Join(dir, "run.sh"), "record")
	cmd.Env = append(os.Environ(), "TOKENZERO_URL="+url)
	summary, _ := cmd.Output()
	return string(summary)
}

var (
	failure    = regexp.MustCompile(`^(.*-fails|request-refused|response-failed)$`)
	aboutShape = regexp.MustCompile(`(^|-)(event|id|stream|delta)(-|$)`)
)

// alsoCompared names the part of an answer, beside its texts, that the script must watch for this fault.
func alsoCompared(f finding.Finding) string {
	switch {
	case failure.MatchString(f.Cause):
		return "failure"
	case strings.HasPrefix(f.Cause, "prompt-"):
		return "prompt"
	case aboutShape.MatchString(f.Cause) || f.Delivery == finding.Responses:
		return "shape"
	case slices.Contains([]string{cause.Rejected.Name, "valid-refused"}, f.Cause):
		return "tokens"
	}
	return "nothing"
}

// expectedTool returns the name of the first call that the client should get, if there is one.
func expectedTool(f finding.Finding, route string) string {
	expected, _ := chat.Parse([]byte(f.Expected))
	if calls := expected.Get("calls").Items(); len(calls) > 0 && !strings.HasSuffix(route, "/render") {
		return calls[0].Get("name").Text()
	}
	return ""
}

// publicURL returns where the maintainer's server will be. A host of the user's is theirs to know.
func (r *Run) publicURL(base string) string {
	switch {
	case r.Server != nil:
		return r.Server.Steps().URL
	case isLoopback(base):
		return base
	}
	return "http://127.0.0.1:8000"
}

func isLoopback(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}
