package check_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/report"
)

func exampleLog() check.Traffic {
	return check.Traffic{Logs: []string{filepath.Join(testenv.Root(), "examples", "traffic", "log.jsonl")}}
}

// playLog returns the counts as "3 of 5; cause (blame) [lines]".
func playLog(t *testing.T, f rig.FrontEnd, log check.Traffic, tier string) (string, *report.Traffic) {
	t.Helper()
	f.Model = rig.Tiny(t)
	_, counts, err := check.RunTraffic(t.Context(), check.Options{Model: f.Model, FrontEnd: f, Tier: tier}, log)
	if err != nil {
		t.Fatal(err)
	}
	var causes []string
	for _, c := range counts.Causes {
		causes = append(causes, fmt.Sprintf("; %s (%s) %v", c.Cause, c.Blame, c.Lines))
	}
	slices.Sort(causes)
	return fmt.Sprint(counts.Whole, " of ", counts.Judged, strings.Join(causes, "")), counts
}

func TestTrafficBlamesEachLoss(t *testing.T) {
	const always = "; key-order-fixed (engine) [4]; schema-violated (model) [5]"
	onBrest := func(err error) rig.FrontEnd {
		return rig.FrontEnd{Reply: func(output frontend.Output, reply *frontend.Reply) error {
			if !strings.Contains(rig.Tiny(t).Vocab().Decode(output.IDs), "Brest") {
				return nil
			}
			reply.Message.ToolCalls, reply.FinishReason = nil, "stop"
			return err
		}}
	}
	for want, f := range map[string]rig.FrontEnd{
		"3 of 5" + always:                              {},
		"2 of 5; call-lost (server) [2]" + always:      onBrest(nil),
		"2 of 5; derender-fails (server) [2]" + always: onBrest(errors.New("answered 500")),
	} {
		for _, tier := range []string{"default", "full"} {
			if got, counts := playLog(t, f, exampleLog(), tier); got != want || counts.Sample != nil {
				t.Errorf("%s: got %s, want %s", tier, got, want)
			}
		}
	}
}

func TestTrafficTakesRawTextAndTokenIDs(t *testing.T) {
	m := rig.Tiny(t)
	const request = `{"messages":[{"role":"user","content":"Go."}],"tools":[{"name":"ping"}]}`
	const call = "<tool_call>\n{\"name\": \"ping\", \"arguments\": {}}\n</tool_call>"
	ids, _ := m.Encode(call)
	log := check.Traffic{Logs: []string{filepath.Join(t.TempDir(), "log")}}
	lines := fmt.Sprintf("{\"request\":%s,\"output\":%q}\n{\"request\":%[1]s,\"token_ids\":%[3]s}\n{\"request\":%[1]s,\"output\":%[4]q}",
		request, call, chat.ArrayOf(ids, chat.Int), strings.Replace(call, "{}", `"{}"`, 1))
	if err := os.WriteFile(log.Logs[0], []byte(lines), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, counts := playLog(t, rig.FrontEnd{}, log, ""); got != "2 of 3; call-malformed (model) [3]" || counts.ByTool["ping"].Whole != 2 {
		t.Errorf("got %s", got)
	}
}

func TestASampleOfTrafficHasAnInterval(t *testing.T) {
	log := exampleLog()
	log.Sample = 3
	_, counts := playLog(t, rig.FrontEnd{}, log, "")
	if s := counts.Sample; counts.Judged != 3 || s == nil || s.Of != 5 || s.High-s.Low < 0.5 || s.ToolsPlayed != 1 {
		t.Errorf("got %+v, %+v", counts, s)
	}
}

func TestAReportHoldsAUsersPromptOnlyIfAskedTo(t *testing.T) {
	m := rig.Tiny(t)
	const prompt = "where my boat is"
	echoes := rig.FrontEnd{Model: m, Reply: func(output frontend.Output, _ *frontend.Reply) error {
		if strings.Contains(output.Request.Messages[0].ContentText(), prompt) {
			return fmt.Errorf("cannot answer %s", output.Request.Messages[0].ContentText())
		}
		return nil
	}}
	options := check.Options{Model: m, FrontEnd: echoes}
	onLog := report.Report{Command: "check"}
	var err error
	if onLog.Results, onLog.Traffic, err = check.RunTraffic(t.Context(), options, exampleLog()); err != nil {
		t.Fatal(err)
	}
	request := chat.Request{Messages: []chat.Message{{Role: "user", Content: new("Say hello in Brest, " + prompt)}}}
	message := chat.Message{Role: "assistant", Content: new("Hello.")}
	completion, _ := m.Completion(request, message)
	options.Cases = []cases.Case{{Variant: "mine", Request: &request, Message: &message, IDs: completion.IDs}}
	options.Keep = rig.Matching("recorded/")
	onCases := report.Report{Command: "check", Results: rig.Run(t, options), Verbose: true}
	for _, r := range []report.Report{onLog, onCases} {
		for _, format := range []report.Format{report.Text, report.JSON, report.HTML, report.JUnit} {
			for _, r.ShowPrompts = range []bool{false, true} {
				var out strings.Builder
				if err := r.Write(&out, format); err != nil || !strings.Contains(out.String(), "derender-fails") {
					t.Fatalf("%s: got %s, %v", format, out.String(), err)
				}
				hasCaseFile := strings.Contains(out.String(), "base64,")
				if shown := strings.Contains(out.String(), prompt) || hasCaseFile; shown != r.ShowPrompts {
					t.Errorf("%s with ShowPrompts %v: got %s", format, r.ShowPrompts, out.String())
				}
			}
		}
	}
}
