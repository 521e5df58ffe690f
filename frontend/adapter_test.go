package frontend_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
)

// script is an adapter that offers everything, and runs body for each later line, which is in $line.
func script(body string) string {
	return `read -r line; echo '{"ops": ["render", "derender", "stream"]}'; while read -r line; do ` + body + `; done`
}

func startAdapter(ctx context.Context, t *testing.T, options frontend.AdapterOptions) *frontend.Adapter {
	t.Helper()
	a, err := frontend.NewAdapter(ctx, openTiny(t), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(a.Close)
	return a
}

func TestAdapterThatCannotStartIsUnavailable(t *testing.T) {
	for command, text := range map[string]string{
		"./no-such-program":                    "exit status 127",
		"echo 'No module named x' >&2; exit 1": "No module named x",
		"echo Loading; cat":                    "logs on stderr",
		"cat":                                  `want "ops"`,
		`echo '{"unsupported": "another model"}'; cat`: "another model",
	} {
		_, err := frontend.NewAdapter(t.Context(), openTiny(t), frontend.AdapterOptions{Command: command})
		wantError(t, err, "unavailable", text)
	}
}

func TestAdapterGoesOnAfterAFault(t *testing.T) {
	for _, test := range []struct{ name, fault, kind, text string }{
		{"dies", `echo Traceback >&2; exit 3`, "finding", "exit status 3: Traceback"},
		{"is killed", `kill -9 $$`, "finding", "killed"},
		{"dies and leaves stdout open", `sleep 60 & exit 3`, "finding", "exit status 3"},
		{"hangs", `sleep 60`, "hang", "no answer within 2s"},
		{"fails", `echo '{"error": "boom"}'`, "finding", "boom"},
		{"refuses", `echo '{"refused": "too long"}'`, "refused", "too long"},
		{"does not support", `echo '{"unsupported": "no tools"}'`, "unsupported", "no tools"},
		{"logs to stdout", `echo debug`, "unavailable", "debug"},
		{"answers something else", `echo '{}'`, "unavailable", "want structured_outputs"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			a := startAdapter(t.Context(), t, frontend.AdapterOptions{Timeout: 2 * time.Second, Concurrency: 1, Command: script(
				`case $line in *poison*) ` + test.fault + `;; *) echo '{"structured_outputs": {"regex": "a"}}';; esac`)})
			_, err := a.Render(t.Context(), chat.Request{Model: "poison"})
			wantError(t, err, test.kind, test.text)
			if rendered, err := a.Render(t.Context(), hello); err != nil || rendered.Grammar == nil {
				t.Errorf("the next call gave %+v, %v", rendered, err)
			}
		})
	}
}

func TestAdapterMayOfferOneHalf(t *testing.T) {
	a := startAdapter(t.Context(), t, frontend.AdapterOptions{Command: `echo '{"ops": ["derender"]}'; cat >/dev/null`})
	_, err := a.Render(t.Context(), hello)
	wantError(t, err, "unsupported", "render")
	_, err = a.DerenderStream(t.Context(), frontend.Output{IDs: []int{1}}, []int{1})
	wantError(t, err, "unsupported", "stream")
}

func TestAdapterGetsTextInWholeCharacters(t *testing.T) {
	m, log := openTiny(t), filepath.Join(t.TempDir(), "line")
	a := startAdapter(t.Context(), t, frontend.AdapterOptions{Command: script(`printf %s "$line" >'` + log + `'; ` +
		`echo '{"message": {"tool_calls": [{"function": {"name": "f", "arguments": {"a": 1.0}}}]}, "deltas": [{"content": "x"}]}'`)})
	sent := func() chat.Value {
		data, _ := os.ReadFile(log)
		return chat.MustParse(string(data))
	}
	ids, err := m.Vocab().SpellBytes("aé")
	if err != nil {
		t.Fatal(err)
	}
	output := frontend.Output{Request: hello, PromptIDs: ids[:1], IDs: append(ids, m.StopIDs()[0]), FinishReason: "stop"}

	reply, err := a.Derender(t.Context(), output)
	if err != nil || reply.FinishReason != "tool_calls" || reply.Message.ToolCalls[0].Arguments != `{"a":1.0}` {
		t.Errorf("got %+v, %v", reply, err)
	}
	if line := sent(); line.Get("text").Text() != "aé" || line.Get("prompt").Text() != "a" || len(line.Get("token_ids").Items()) != 4 {
		t.Errorf("sent %s", line)
	}

	stream, err := a.DerenderStream(t.Context(), output, []int{2, 1, 1})
	if err != nil || stream.FinishReason != "stop" || stream.Deltas[0].Role != "assistant" {
		t.Errorf("got %+v, %v", stream, err)
	}
	var texts []string
	for _, chunk := range sent().Get("chunks").Items() {
		texts = append(texts, chunk.Get("text").Text())
	}
	if !slices.Equal(texts, []string{"a", "é", ""}) {
		t.Errorf("sent the chunks %q", texts)
	}
}

func TestAdapterLeavesNoProcess(t *testing.T) {
	for name, end := range map[string]func(*frontend.Adapter, context.CancelFunc){
		"closed":      func(a *frontend.Adapter, _ context.CancelFunc) { a.Close() },
		"interrupted": func(_ *frontend.Adapter, cancel context.CancelFunc) { cancel() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			file := filepath.Join(t.TempDir(), "pids")
			a := startAdapter(ctx, t, frontend.AdapterOptions{Command: script(`trap '' INT TERM; sleep 60 & echo $$,$! >'` + file + `'; wait`)})
			failed := make(chan error)
			go func() {
				_, err := a.Render(t.Context(), hello)
				failed <- err
			}()
			var pids []byte
			eventually(t, "the child starts its own", func() bool {
				pids, _ = os.ReadFile(file)
				return len(pids) > 0
			})
			running := func() bool {
				states, _ := exec.Command("ps", "-o", "state=", "-p", strings.TrimSpace(string(pids))).Output() // it fails if there is none
				return strings.Trim(string(states), "Z \n") != ""
			}
			if !running() {
				t.Fatal("ps does not show the processes")
			}
			end(a, cancel)
			wantError(t, <-failed, "unavailable", "closed")
			eventually(t, "both end", func() bool { return !running() })
		})
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}
