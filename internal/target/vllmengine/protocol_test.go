package vllmengine

import (
	"testing"

	"github.com/vmihailenco/msgpack/v5"
)

func TestAnOlderFrontEndsPromptIsAPlainList(t *testing.T) {
	for want, prompt := range map[string][]int{"[7,300,151645]": {7, 300, 151645}, "[1]": {1}} {
		frame, err := msgpack.Marshal([]any{"id", prompt, nil, map[string]any{"max_tokens": 4}})
		if err != nil {
			t.Fatal(err)
		}
		r, err := decodeRequest([][]byte{frame})
		if got := r.rendered.Get("token_ids").String(); err != nil || got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}
