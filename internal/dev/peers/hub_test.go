//go:build peers

package peers

import (
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/model"
)

func TestAModelComesFromTheHubAndThenFromItsCache(t *testing.T) {
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	for _, offline := range []string{"0", "1"} {
		t.Setenv("HF_HUB_OFFLINE", offline)
		m, err := model.Open(t.Context(), "HuggingFaceTB/SmolLM2-135M-Instruct", model.Options{Dir: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		prompt, err := m.Prompt(chat.Request{Messages: []chat.Message{{Role: "user", Content: new("Hi")}}})
		if err != nil || !strings.HasSuffix(m.Vocab().Decode(prompt.IDs), "Hi<|im_end|>\n<|im_start|>assistant\n") {
			t.Errorf("offline %s: got %q, %v", offline, prompt.Text, err)
		}
		m.Close()
	}
}
