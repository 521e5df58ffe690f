package prompts

import (
	"slices"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
)

func TestASchemaInAnotherNotationLosesAndAddsNothing(t *testing.T) {
	request := chat.Request{Tools: []chat.Tool{{Name: "tide", Parameters: chat.MustParse(`{"type":"object","properties":{"days":{"type":["integer","null"]}}}`)}}}
	if texts := textsOf(request); slices.Contains(texts, "integer") || !slices.Contains(texts, "days") {
		t.Errorf("the prompt must show %q", texts)
	}
	if added := addedPlaceholders(request, "days: any", "days: null | number"); added != nil {
		t.Errorf("a type was taken for %q", added)
	}
	if added := addedPlaceholders(request, "days: any", `"description": null, days: any`); !slices.Equal(added, []string{`"description": null`}) {
		t.Errorf("got %q", added)
	}
}
