package puppeteer_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/target/puppeteer"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

func TestAPuppetsSizeIsFoundOut(t *testing.T) {
	m := testmodel.Tiny(t)
	request := chat.Request{Messages: []chat.Message{{Role: "user", Content: new("Tell me all.")}}}
	answer := strings.Repeat("q z ", 140) + "end"
	long := script.Script{Request: request, Route: openai.ChatRoute}
	long.IDs = must(m.Completion(request, chat.Message{Content: &answer})).IDs
	for rowLength, wantError := range map[int]string{512: "tokenzero puppet --tokens 4096", 1024: ""} {
		player := must(puppeteer.Find(t.Context(), (&server{rowLength: rowLength}).start(t, m), m))
		played, err := player.Play(t.Context(), long)
		if wantError == "" && (err != nil || played.Message.ContentText() != answer) {
			t.Errorf("rows of %d: got %q, %v", rowLength, played.Message.ContentText(), err)
		} else if wantError != "" && (!errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), wantError)) {
			t.Errorf("rows of %d: got %v", rowLength, err)
		}
	}
}
