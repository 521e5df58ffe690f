package model

import (
	"errors"
	"slices"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/testenv"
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
		err                  error
	}{
		"the prompt is a prefix":           {template: turns("<|endoftext|>\n", "", header), want: "Yes", stop: "<|endoftext|>"},
		"no stop token is rendered":        {template: turns("", "", header), want: "Yes", stop: "<|im_end|>"},
		"control messages follow history":  {template: turns("<|im_end|>", "<tool_response>must</tool_response>", header), want: "Yes", stop: "<|im_end|>"},
		"the turn ends on another token":   {template: turns("<|im_start|>", "", header), err: ErrStopToken},
		"the turn does not continue it":    {template: turns("<|im_end|>", "", header+"<think>"), err: ErrNoSplit},
		"the template refuses the request": {template: "{{ raise_exception('no') }}", err: ErrRefused},
	} {
		m := mustOpen(t, testenv.TinyModel(), Options{Template: c.template})
		got, err := m.Completion(hello, chat.Message{Content: new("Yes")})
		if !errors.Is(err, c.err) || got.Text != c.want || m.Vocab().Decode(got.IDs) != c.want+c.stop {
			t.Errorf("%s: got %q as %v, %v", name, got.Text, got.IDs, err)
		}
	}
}

func TestAnAmbiguousSplitIsCounted(t *testing.T) {
	// History 1, control 7 8, header 2, completion 5.
	if from, to, fits := aroundControl([]int{1, 7, 8, 2}, []int{1, 2, 5, 7, 8}); fits != 1 || from != 2 || to != 3 {
		t.Errorf("got %d to %d, in %d ways", from, to, fits)
	}
	// The history ends as the control message does, so the control message may be either of two lengths.
	if _, _, fits := aroundControl([]int{1, 7, 7}, []int{1, 7, 5, 7, 7}); fits < 2 {
		t.Errorf("got %d ways", fits)
	}
	m := mustOpen(t, testenv.TinyModel(), Options{Template: "<|im_start|><think>{% for m in messages[1:] %}{{ m.content }}<think>{% endfor %}<think>"})
	if _, err := m.Completion(hello, chat.Message{Content: new("Yes")}); !errors.Is(err, ErrNoSplit) {
		t.Errorf("got %v", err)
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
