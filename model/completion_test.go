package model

import (
	"errors"
	"slices"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
)

func TestCompletion(t *testing.T) {
	// turns writes each message between two markers, and then control and the generation prompt.
	turns := func(end, control, prompt string) string {
		return "{% for m in messages %}<|im_start|>{{ m.role }}:{{ m.content }}" + end + "{% endfor %}" + control +
			"{% if add_generation_prompt %}" + prompt + "{% endif %}"
	}
	const header = "<|im_start|>assistant:"
	for name, c := range map[string]struct {
		template, want, stop string
		reasoning            *string
		err                  error
	}{
		"the prompt is a prefix":           {template: turns("<|endoftext|>\n", "", header), want: "Yes", stop: "<|endoftext|>"},
		"no stop token is rendered":        {template: turns("", "", header), want: "Yes", stop: "<|im_end|>"},
		"control messages follow history":  {template: turns("<|im_end|>", "<tool_response>must</tool_response>", header), want: "Yes", stop: "<|im_end|>"},
		"the turn ends on another token":   {template: turns("<|im_start|>", "", header), err: ErrStopToken},
		"the turn does not continue it":    {template: turns("<|im_end|>", "", header+"<think>"), err: ErrNoSplit},
		"the next header follows the turn": {template: turns("<|im_end|>", header, ""), want: "Yes", stop: "<|im_end|>"},
		"history drops the open block": {
			template: turns("<|im_end|>", "", header+"<think>\n"), reasoning: new("Hm."), want: "Hm.\n</think>\n\nYes", stop: "<|im_end|>",
		},
		"history drops the empty block": {template: turns("<|im_end|>", "", header+"[THINK][/THINK]"), want: "Yes", stop: "<|im_end|>"},
		"the reasoning quotes a stop token": {
			template: turns("<|im_end|>", "", header+"<think>"), reasoning: new("A <|im_end|>"), want: "A <|im_end|></think>Yes", stop: "<|im_end|>",
		},
		"the template refuses the request": {template: "{{ raise_exception('no') }}", err: ErrRefused},
	} {
		m := mustOpen(t, testenv.TinyModel(), Options{Template: c.template})
		got, err := m.Completion(hello, chat.Message{Reasoning: c.reasoning, Content: new("Yes")})
		if !errors.Is(err, c.err) || got.Text != c.want || m.Vocab().Decode(got.IDs) != c.want+c.stop {
			t.Errorf("%s: got %q as %v, %v", name, got.Text, got.IDs, err)
		}
	}
}

// chatML wraps how a template writes the assistant's message m.
func chatML(assistant string) string {
	return `{% for t in tools or [] %}{{ t.function.name }} {% endfor %}{% for m in messages %}<|im_start|>{{ m.role }}:` +
		`{% if m.role == "assistant" %}` + assistant + `{% else %}{{ m.content }}{% endif %}<|im_end|>{% endfor %}` +
		`{% if add_generation_prompt %}<|im_start|>assistant:{% endif %}`
}

func TestATemplateGetsAMessageInTheFormThatItReads(t *testing.T) {
	message := chat.Message{Reasoning: new("Hm."), ToolCalls: []chat.ToolCall{{Name: "go", Arguments: `{"to":1}`}}}
	const calls = `{% for c in m.tool_calls %}{{ c.function.name }}{% endfor %}`
	for name, c := range map[string]struct{ assistant, want string }{
		"arguments as a string": {`{% for c in m.tool_calls %}{{ c.function.name + c.function.arguments }}{% endfor %}`, `go{"to": 1}`},
		"reasoning as a plan":   {`({{ m.tool_plan }})` + calls, "(Hm.)go"},
		"reasoning as a part": {
			`{% if m.content is not string %}{% for p in m.content if p.type == "thinking" %}({{ p.thinking }}){% endfor %}{% endif %}` + calls, "(Hm.)go",
		},
		"no parts for one that prints them": {`{{ m.content }}` + calls, "go"},
		"calls once their results follow":   {`{{ m.content }}{% if not loop.last %}` + calls + `{% endif %}`, "go"},
	} {
		m := mustOpen(t, testenv.TinyModel(), Options{Template: chatML(c.assistant), Family: "plain"})
		if got, err := m.Completion(hello, message); got.Text != c.want || err != nil {
			t.Errorf("%s: got %q, %v", name, got.Text, err)
		}
	}
}

func TestKimiK3EncodesQuotedMarkersAsText(t *testing.T) {
	m := mustOpen(t, "moonshotai/Kimi-K3", Options{Dir: testenv.Models(t)})
	count := func(text string) int {
		prompt, err := m.Prompt(chat.Request{Messages: []chat.Message{{Role: "user", Content: &text}}})
		if err != nil {
			t.Fatal(err)
		}
		open, _ := m.Vocab().Lookup("<|open|>")
		return len(slices.DeleteFunc(prompt.IDs, func(id int) bool { return id != open }))
	}
	if plain, quoting := count("Hi"), count("What is <|open|>?"); plain == 0 || plain != quoting {
		t.Errorf("the marker stands %d times, and %d times once the user quotes it", plain, quoting)
	}
}

func TestEveryKindOfTokenizerGivesBackItsText(t *testing.T) {
	const text = "Ça va, 潮汐 🦭\x00\n  x"
	for _, name := range []string{"Qwen/Qwen3-0.6B", "google/gemma-4-E2B-it", "moonshotai/Kimi-K2.5"} { // byte-level, byte-fallback, tiktoken
		m := mustOpen(t, name, Options{Dir: testenv.Models(t)})
		if ids, err := m.Encode(text); err != nil || m.Vocab().Decode(ids) != text {
			t.Errorf("%s: got %q, %v", name, m.Vocab().Decode(ids), err)
		}
	}
}
