package promptstate_test

import (
	"slices"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
)

// wholeOutput is a front end whose whole parse alone is given a changed output.
func wholeOutput(t *testing.T, change func(*frontend.Output)) rig.FrontEnd {
	f := rig.FrontEnd{Model: rig.Tiny(t)}
	f.Reply = func(output frontend.Output, reply *frontend.Reply) (err error) {
		change(&output)
		*reply, err = f.Sound().Derender(t.Context(), output)
		return err
	}
	return f
}

func TestPromptStateCatchesEachWayToMisreadThePrompt(t *testing.T) {
	for cause, change := range map[string]func(*frontend.Output){
		"prompt-ignored (callers-prompt)": func(o *frontend.Output) { o.PromptIDs = nil },
		"prompt-ignored":                  func(o *frontend.Output) { o.PromptIDs, o.EnginePromptIDs = nil, nil },
		"prompt-ignored (engines-prompt)": func(o *frontend.Output) { o.EnginePromptIDs = nil },
		"prompt-ignored (partial-prompt)": func(o *frontend.Output) { // with no anchor in sight, the prompt's text is emitted
			if len(o.PromptIDs) == 2 {
				o.IDs = slices.Concat(o.PromptIDs, o.IDs)
			}
		},
		"prompt-ignored (marker-in-partial-prompt)": func(o *frontend.Output) {
			if len(o.PromptIDs) <= 16 {
				o.PromptIDs = nil
			}
		},
	} {
		t.Run(cause, func(t *testing.T) { t.Log(wholeOutput(t, change).Catches(t, cause, "prompt-state").Message) })
	}
}

func TestPromptStateCatchesABlindStream(t *testing.T) {
	f := rig.FrontEnd{Model: rig.Tiny(t)}
	f.Stream = func(output frontend.Output, lengths []int, stream *frontend.Stream) (err error) {
		output.PromptIDs = nil
		*stream, err = f.Sound().DerenderStream(t.Context(), output, lengths)
		return err
	}
	f.Catches(t, "prompt-ignored", "prompt-state")
}

func TestPromptStateOnlyWarnsOfAPromptThatNoRequestGives(t *testing.T) {
	m := rig.Tiny(t)
	results := wholeOutput(t, func(o *frontend.Output) { // it goes by the request alone
		prompt, _ := m.Prompt(o.Request)
		o.PromptIDs, o.EnginePromptIDs = prompt.IDs, nil
	}).Run(t, "prompt-state")
	rig.WantSound(t, results)
	rig.WantFinding(t, results, finding.Warning, "prompt-ignored (made-up-prompt, format)")
}

func TestPromptStateAsksFifteenTailsOfFourPrompts(t *testing.T) {
	asked := make(chan chat.Request, 1000)
	rig.WantSound(t, wholeOutput(t, func(o *frontend.Output) { asked <- o.Request }).Run(t, "prompt-state"))
	// Beside the tails: the whole prompt, the engine's, and none. One more shows at the start that there is a parser.
	if want := 4*(15+3) + 1; len(asked) != want {
		t.Errorf("got %d parses, want %d", len(asked), want)
	}
}
