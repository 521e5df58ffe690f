package probe

import (
	"errors"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
)

func brackets(r chat.Request) (text string, _ error) {
	for _, m := range r.Messages {
		text += "[" + m.Role + "]" + m.ReasoningText() + "|" + m.ContentText() + "[/" + m.Role + "]"
	}
	if r.AddGenerationPrompt == nil || *r.AddGenerationPrompt {
		text += "[assistant]"
	}
	return text, nil
}

func TestAProbeShowsWhatSurroundsAMessage(t *testing.T) {
	template := Template(brackets)
	quoting := chat.Request{Messages: []chat.Message{{Role: "user", Content: new(Mark)}}}
	if before, after, err := template.Answer(quoting, "hm"); before != "[user]|"+Mark+"[/user][assistant]hm|" || after != "[/assistant]" || err != nil {
		t.Errorf("an answer stands between %q and %q, %v", before, after, err)
	}
	if after, err := template.AfterQuestion(false); after != "[/user]" || err != nil {
		t.Errorf("after a question: %q, %v", after, err)
	}
	if after, err := template.AfterResult(); after != "[/tool][assistant]" || err != nil {
		t.Errorf("after a result: %q, %v", after, err)
	}
	silent := Template(func(chat.Request) (string, error) { return "[assistant]", nil })
	if _, err := silent.AfterResult(); !errors.Is(err, ErrDropped) {
		t.Errorf("a dropped result gives %v", err)
	}
}
