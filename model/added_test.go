package model

import (
	"fmt"
	"slices"
	"testing"
)

// The tiny model's tokenizer ends at ID 619. Each result is what transformers gives.
func TestTokensThatOnlyTheConfigsNameAreAdded(t *testing.T) {
	const eos = `"eos_token": "<|im_end|>"`
	for name, c := range map[string]struct {
		config, tokenMap, text string
		want                   []int
		variables              string
	}{
		"in the order of their IDs": {
			config: eos + `, "added_tokens_decoder": {"1000": {"content": "<b>"}, "620": {"content": "<a>", "special": true}}`,
			text:   "<a><b>", want: []int{620, 621},
		},
		"with other flags": {
			config: eos + `, "added_tokens_decoder": {"614": {"content": "<tool_call>", "lstrip": true, "rstrip": true}}`,
			text:   " <tool_call> ", want: []int{614},
		},
		"named and extra": {
			config: eos + `, "additional_special_tokens": ["<c>"], "extra_special_tokens": {"image_token": "<i>"}, "bos_token": "<s>"`,
			text:   "<s><i>", want: []int{620, 621}, variables: "<s><i>",
		},
		"an old map overrides the config": {
			config: eos + `, "bos_token": "<s>"`, tokenMap: `"bos_token": {"content": "<|im_start|>"}, "additional_special_tokens": ["<c>"]`,
			text: "<c>", want: []int{620}, variables: "<|im_start|>",
		},
		"added_tokens_decoder retires the map": {
			config: eos + `, "added_tokens_decoder": {}`, tokenMap: `"bos_token": "<|im_start|>"`,
			text: "<tool_call>", want: []int{614},
		},
	} {
		m := mustOpen(t, tinyWith(t, map[string]string{
			tokenizerConfig: "{" + c.config + "}", specialTokensMap: "{" + c.tokenMap + "}", templateFile: "[{{ bos_token }}{{ image_token }}]",
		}), Options{})
		if got, err := m.Encode(c.text); !slices.Equal(got, c.want) {
			t.Errorf("%s: %q is %v, %v; want %v", name, c.text, got, err, c.want)
		}
		if got, err := m.Render(hello); got != fmt.Sprintf("[%s]", c.variables) {
			t.Errorf("%s: the template wrote %q, %v", name, got, err)
		}
	}
}
