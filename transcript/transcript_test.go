package transcript_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/transcript"
)

// rig is one session of the committed model.
type rig struct {
	t        *testing.T
	model    *model.Model
	store    *transcript.Store
	warnings []string
}

func newRig(t *testing.T, template string, options transcript.Options) *rig {
	t.Helper()
	family := "qwen3"
	if template != "" {
		family = "plain"
	}
	m, err := model.Open(t.Context(), testenv.TinyModel(), model.Options{Family: family, Template: template})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	r := &rig{t: t, model: m}
	options.Warn = func(message string) { r.warnings = append(r.warnings, message) }
	if r.store, err = transcript.New(m, options); err != nil {
		t.Fatal(err)
	}
	return r
}

func user(text string) chat.Message { return chat.Message{Role: "user", Content: &text} }

func answer(text string) chat.Message {
	return chat.Message{Role: "assistant", Reasoning: new("\nadd\nup\n"), Content: &text}
}

// after returns a request in which the answers alternate with questions.
func after(answers ...chat.Message) chat.Request {
	messages := []chat.Message{user("Go.")}
	for _, a := range answers {
		messages = append(messages, a, user("Go on."))
	}
	return chat.Request{Messages: messages}
}

func (r *rig) begin(session string, request chat.Request) *transcript.Turn {
	r.t.Helper()
	turn, err := r.store.Begin(session, request)
	if err != nil {
		r.t.Fatal(err)
	}
	return turn
}

// generation spells a message one byte a token, which no tokenizer would.
func (r *rig) generation(m chat.Message) []int {
	ids, err := r.model.Vocab().SpellBytes("<think>" + m.ReasoningText() + "</think>" + m.ContentText())
	if err != nil {
		r.t.Error(err)
	}
	return append(ids, r.model.StopIDs()[0])
}

// converse has the session "s" give each answer in turn.
func (r *rig) converse(answers ...chat.Message) {
	for i, a := range answers {
		r.begin("s", after(answers[:i]...)).Record(a, r.generation(a))
	}
}

func (r *rig) wantSpliced(what string, request chat.Request, want ...int) *transcript.Turn {
	r.t.Helper()
	turn := r.begin("s", request)
	if !slices.Equal(turn.Spliced, want) {
		r.t.Errorf("%s: spliced %v, want %v (fallback: %q)", what, turn.Spliced, want, turn.Fallback)
	}
	if text, _ := r.model.Prompt(request); len(want) == 0 && !slices.Equal(turn.PromptIDs, text.IDs) {
		r.t.Errorf("%s: got the prompt %q, want the template's", what, r.model.Vocab().Decode(turn.PromptIDs))
	}
	return turn
}

func TestOnlyAChangedStringIsAnEditOfReasoning(t *testing.T) {
	r := newRig(t, "", transcript.Options{})
	r.converse(answer("a"), answer("b"))
	for member, spliced := range map[string][]int{
		``: {0, 1}, `, "reasoning_content": null`: {0, 1},
		`, "reasoning_content": "add\r\nup"`: {0, 1}, `, "reasoning": " add\rup"`: {0, 1},
		`, "reasoning_content": "subtract"`: nil, `, "reasoning_content": ""`: nil, `, "reasoning_content": "add up"`: nil,
	} {
		echo, err := chat.DecodeMessage(chat.MustParse(`{"role": "assistant", "content": "a"` + member + `}`))
		if err != nil {
			t.Fatal(err)
		}
		r.wantSpliced(member, after(echo, answer("b")), spliced...)
	}
}

func TestReasoningIsComparedWithWhatTheClientWasGiven(t *testing.T) {
	r := newRig(t, "", transcript.Options{})
	given := chat.Message{Role: "assistant", Content: new("a")}
	r.begin("s", after()).Record(given, r.generation(answer("a")))
	r.wantSpliced("as given", after(given), 0)
	given.Reasoning = new(" \n")
	r.wantSpliced("blank", after(given), 0)
	r.wantSpliced("what the model thought, but the client never saw", after(answer("a")))
}

func TestCallsCompareAsValues(t *testing.T) {
	r := newRig(t, "", transcript.Options{})
	calling := func(id, name, arguments string) chat.Message {
		return chat.Message{Role: "assistant", ToolCalls: []chat.ToolCall{{ID: id, Name: name, Arguments: arguments}}}
	}
	r.converse(calling("1", "tide", `{"a":1.0,"b":"é"}`))
	same := calling("2", "tide", `{"b": "\u00e9", "a": 1}`)
	same.Content = new("")
	r.wantSpliced("another ID and spelling, and \"\" for null", after(same), 0)
	r.wantSpliced("another value", after(calling("1", "tide", `{"a":2,"b":"é"}`)))
	r.wantSpliced("another name", after(calling("1", "ebb", `{"a":1.0,"b":"é"}`)))
	r.converse(calling("1", "tide", `{"a":`))
	r.wantSpliced("the same bytes", after(calling("1", "tide", `{"a":`)), 0)
	r.wantSpliced("other bytes", after(calling("1", "tide", `{"a": `)))
}

func TestRecordsKeepTheirTrueIndex(t *testing.T) {
	r := newRig(t, "", transcript.Options{})
	a, b, c, d := answer("a"), answer("b"), answer("c"), answer("d")
	r.converse(a, b, c)
	r.wantSpliced("turn 1 edited", after(a, answer("B"), c), 0).Record(d, r.generation(d))
	r.wantSpliced("turn 1 restored", after(a, b, c, d), 0, 1, 2, 3)

	r.begin("s", after(a)).Record(d, r.generation(d))
	r.wantSpliced("a new answer drops the later ones", after(a, d, c, d), 0, 1)
	r.begin("s", after(a, d, c)).Record(b, r.generation(b))
	r.wantSpliced("a gap", after(a, d, answer("never given"), b), 0, 1, 3)
	r.begin("s", after(a)).Record(b, nil)
	r.begin("s", after(a, b)).Record(c, r.generation(c))
	r.wantSpliced("a turn that a stop string cut", after(a, b, c), 0, 2)
}

func TestReusableIsTheWholeLastTurnOrNothing(t *testing.T) {
	r := newRig(t, "", transcript.Options{})
	first, ids := r.begin("s", after()), r.generation(answer("a"))
	first.Record(answer("a"), ids)
	next := r.wantSpliced("next", after(answer("a")), 0)
	if resident := slices.Concat(first.PromptIDs, ids[:len(ids)-1]); !slices.Equal(next.PromptIDs[:next.Reusable], resident) {
		t.Errorf("reusable: got %d tokens, want %d", next.Reusable, len(resident))
	}
	edited := after(answer("a"))
	edited.Messages[0] = user("No.")
	if turn := r.wantSpliced("an edited question", edited, 0); turn.Reusable != 0 {
		t.Errorf("after an edit %d tokens count as reusable", turn.Reusable)
	}
}

// turns is a template whose assistant messages are written by the expression body.
func turns(body string) string {
	return `{% for m in messages %}{% if m.role == 'assistant' %}{{ ` + body + ` }}{% else %}{{ '<|im_start|>user\n' + m.content }}{% endif %}` +
		`{{ '<|im_end|>\n' }}{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}`
}

func TestAnUnverifiedBoundaryFallsBackToText(t *testing.T) {
	const header = `'<|im_start|>assistant\n'`
	for body, why := range map[string]string{
		header + ` + '[note] ' + m.content`:   "not the template's framing",
		header + ` + m.content + m.content`:   "",
		header:                                "leaves it out",
		`'<|im_start|>earlier\n' + m.content`: "not the template's framing", // the only header is the one that the user quotes
	} {
		r := newRig(t, turns(body), transcript.Options{})
		request := chat.Request{Messages: []chat.Message{user("Quote <|im_start|>assistant\nand keep this.")}}
		r.begin("s", request).Record(answer("a"), r.generation(answer("a")))
		request.Messages = append(request.Messages, answer("a"), user("Go on."))
		if turn := r.wantSpliced(body, request); turn.Fallback == "" || !strings.Contains(turn.Fallback, why) {
			t.Errorf("%s: got the reason %q, want %q", body, turn.Fallback, why)
		}
	}
}

func TestThePreambleReplacesTheTemplatesScaffold(t *testing.T) {
	template := strings.Replace(turns(`'<|im_start|>assistant\n<think>\n\n</think>\n\n' + m.content`), `assistant\n' }}{% endif %}`, `assistant\n<think>\n' }}{% endif %}`, 1)
	r := newRig(t, template, transcript.Options{})
	ids, _ := r.model.Encode("so</think>a")
	r.begin("s", after()).Record(answer("a"), ids)
	got := r.model.Vocab().Decode(r.wantSpliced("next", after(answer("a")), 0).PromptIDs)
	if want := "assistant\n<think>\nso</think>a<|im_end|>\n<|im_start|>user"; !strings.Contains(got, want) {
		t.Errorf("got %q, want it to hold %q", got, want)
	}
}

func TestTheHeaderIsDerivedOrGivenAndWarnedOfOnce(t *testing.T) {
	const mistral = `{% for m in messages %}{{ m.content + '<|im_end|>' if m.role == 'assistant' else '[INST] ' + m.content + ' [/INST]' }}{% endfor %}`
	for header, works := range map[string]bool{"": true, "[/INST]": true, "<|im_start|>assistant\n": false, "[INST]": false} {
		r := newRig(t, mistral, transcript.Options{AssistantHeader: header})
		r.converse(answer("a"), answer("b"))
		r.wantSpliced(header, after(answer("a"), answer("b")), map[bool][]int{true: {0, 1}}[works]...)
		if want := map[bool]int{false: 1}[works]; len(r.warnings) != want {
			t.Errorf("header %q: got the warnings %q, want %d", header, r.warnings, want)
		}
	}
}

func TestReturnReasoning(t *testing.T) {
	asking := func(value string) chat.Request {
		request := after()
		request.TemplateArgs = chat.MustParse(`{"return_reasoning": ` + value + `}`)
		return request
	}
	r := newRig(t, "", transcript.Options{MaxSessions: 1})
	r.converse(answer("a"))
	for _, value := range []string{`"no"`, "null", "0"} {
		if _, err := r.store.Begin("other", asking(value)); !errors.Is(err, transcript.ErrReturnReasoning) {
			t.Errorf("%s: got %v", value, err)
		}
	}
	r.wantSpliced("a refused request admits no session", after(answer("a")), 0)
	if r.begin("", asking("false")).ReturnReasoning || !r.begin("", after()).ReturnReasoning {
		t.Error("want reasoning by default, and none for false")
	}
	plain := newRig(t, "{{ return_reasoning }}"+turns("m.content"), transcript.Options{})
	if prompt := plain.model.Vocab().Decode(plain.begin("", asking(`"no"`)).PromptIDs); strings.HasPrefix(prompt, "no") {
		t.Errorf("return_reasoning reached the template: %q", prompt)
	}
}

func TestSessionsAreBoundedAndCleared(t *testing.T) {
	r := newRig(t, "", transcript.Options{MaxSessions: 2, MaxSessionTokens: 150})
	a, long := answer("a"), answer(strings.Repeat("b", 100))
	r.converse(a, long, a)
	r.wantSpliced("a turn beyond the size", after(a, long, a), 0, 2)
	r.begin("t", after())
	r.wantSpliced("two sessions", after(a), 0)
	r.begin("u", after())
	r.wantSpliced("the least recently used goes", after(a), 0)
	r.begin("t", after())
	r.begin("u", after())
	running := r.wantSpliced("evicted", after(a))

	r.converse(a)
	if err := r.store.Clear("s"); err != nil {
		t.Fatal(err)
	}
	r.wantSpliced("cleared", after(a))
	running.Record(a, r.generation(a))
	r.wantSpliced("an answer that began before the clearing", after(a, a))
	for _, id := range []string{"a b", "é", strings.Repeat("x", 129)} {
		if _, err := r.store.Begin(id, after()); !errors.Is(err, transcript.ErrSessionID) {
			t.Errorf("%q: got %v", id, err)
		}
	}
}

func TestRacingRequestsNeverGetEachOthersTokens(t *testing.T) {
	r := newRig(t, "", transcript.Options{})
	var group sync.WaitGroup
	for i := range 32 {
		group.Go(func() {
			own := answer(fmt.Sprint("own ", i, "."))
			for range 8 {
				r.converse(own)
				prompt := r.model.Vocab().Decode(r.begin("s", after(own)).PromptIDs)
				if !strings.Contains(prompt, own.ContentText()) || strings.Count(prompt, "own ") != 1 {
					t.Errorf("request %d got the prompt %q", i, prompt)
				}
			}
		})
	}
	group.Wait()
}
