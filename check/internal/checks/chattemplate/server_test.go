package chattemplate_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
	"github.com/tokenzero/tokenzero/model"
)

// showing is a server that shows its prompts as llama.cpp or as Ollama does, and runs no puppet.
type showing struct {
	model    *model.Model
	llamaCpp bool
	change   func(body string) string // the request, before the template gets it
}

func (s showing) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if s.change != nil {
		body = []byte(s.change(string(body)))
	}
	var request chat.Request
	_ = request.UnmarshalJSON(body) // a GET has none
	prompt, _ := s.model.Render(request)
	source, _ := s.model.Templates()
	var answer chat.Value
	switch path := r.URL.Path; {
	case path == "/v1/models":
		answer = chat.MustParse(`{"data": [{"id": "tiny"}]}`)
	case path == "/props" && s.llamaCpp:
		answer = chat.Object().With("chat_template", chat.String(source))
	case path == "/apply-template" && s.llamaCpp:
		answer = chat.Object().With("prompt", chat.String(prompt))
	case path == "/v1/chat/completions" && request.Extra.Get("_debug_render_only").True():
		answer = chat.Object().With("_debug_info", chat.Object().With("rendered_template", chat.String(prompt)))
	case path == "/v1/chat/completions":
		answer = chat.MustParse(`{"choices": [{"message": {"role": "assistant", "content": "Hi"}, "finish_reason": "length"}]}`)
	default:
		http.NotFound(w, r)
		return
	}
	_, _ = io.WriteString(w, answer.String())
}

func (s showing) run(t *testing.T, m *model.Model) []finding.Result {
	server := httptest.NewServer(s)
	defer server.Close()
	front, err := frontend.NewHTTP(t.Context(), m, frontend.HTTPOptions{URL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return rig.Run(t, check.Options{Model: m, FrontEnd: front, Only: []string{name}})
}

func TestTheServersOwnTemplateIsChecked(t *testing.T) {
	wantNothing(t, showing{model: rig.Tiny(t), llamaCpp: true}.run(t, rig.Tiny(t)))
	deployed := open(t, model.Options{Template: edited(t, result, `'<tool_response>\n</tool_response>'`)})
	found := rig.AllFindings(showing{model: deployed, llamaCpp: true}.run(t, rig.Tiny(t)))
	if len(found) != 1 || !rig.HasKind(found[0], "template-loses-text (one-call, template)") {
		t.Errorf("want the template blamed once:%s", rig.ListFindings(found))
	}
}

func TestAServersPromptIsHeldToTheSameRules(t *testing.T) {
	m := open(t, model.Options{Template: edited(t, start, `{{- turn('system', 'Effort: ' + reasoning_effort) if reasoning_effort -}}`+start)})
	wantNothing(t, showing{model: m}.run(t, m))
	for want, change := range map[string]func(string) string{
		"prompt-loses-text (one-call)":           rig.Replacing(`ZqResultAZ`, ""),
		"prompt-garbles-text (awkward-argument)": rig.Replacing(`&&`, "&amp;&amp;"),
		"setting-ignored (thinking-off)":         rig.Replacing(`chat_template_kwargs`, "unread"),
		"setting-ignored (reasoning-effort-low)": rig.Replacing(`reasoning_effort`, "unread"),
	} {
		t.Run(want, func(t *testing.T) {
			f := rig.WantFinding(t, showing{model: m, change: change}.run(t, m), finding.Error, want)
			if f.Blame != finding.Server || !strings.Contains(f.Repro.Command, "_debug_render_only") {
				t.Errorf("the blame is %s, and the command %s", f.Blame, f.Repro.Command)
			}
		})
	}
}

func TestAServerMayChooseWhetherToThink(t *testing.T) {
	off := rig.Replacing(`^\{"messages"`, `{"chat_template_kwargs":{"enable_thinking":false},"messages"`)
	byDefault := func(body string) string {
		if strings.Contains(body, "chat_template_kwargs") {
			return body
		}
		return off(body)
	}
	wantNothing(t, showing{model: rig.Tiny(t), change: byDefault}.run(t, rig.Tiny(t)))
}

func TestWhatPromptReportsIsNotRepeated(t *testing.T) {
	m := rig.Tiny(t)
	front := rig.FrontEnd{Model: m, Cases: "/system-message$", Rendered: func(request chat.Request, r *frontend.Rendered) error {
		if request.Messages[0].Role == "system" {
			request.Messages = request.Messages[1:]
		}
		prompt, err := m.Prompt(request)
		r.PromptIDs = prompt.IDs
		return err
	}}
	rig.WantFinding(t, front.Run(t, name), finding.Error, "prompt-loses-text (system-message)")
	results := front.Run(t, name, "prompt")
	rig.WantFinding(t, results, finding.Error, "prompt-loses-text")
	if r := rig.ResultOf(t, results, name, "conversation/system-message"); len(r.Findings) > 0 || r.SkipKind != finding.Covered {
		t.Errorf("got %+v", r)
	}
}

// The scoreboard tells by this detail whether a server was looked at, or only its template.
func TestAResultSaysWhetherTheServersPromptWasRead(t *testing.T) {
	m := rig.Tiny(t)
	says := func(results []finding.Result) bool {
		return slices.Contains(rig.ResultOf(t, results, name, "conversation/one-call").Details, layer.ServersPrompt)
	}
	if !says(showing{model: m}.run(t, m)) {
		t.Error("the server showed its prompt, and the result does not say so")
	}
	onlyParses := struct{ frontend.Derenderer }{frontend.Builtin{Model: m}}
	if says(rig.Run(t, check.Options{Model: m, FrontEnd: onlyParses, Only: []string{name}})) {
		t.Error("the server showed no prompt, and the result says that it did")
	}
}
