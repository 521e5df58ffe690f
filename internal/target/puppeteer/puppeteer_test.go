package puppeteer_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
)

// run returns the results of the cases whose "CHECK CASE" matches, and their errors by "CHECK CAUSE".
func run(t *testing.T, s *server, cases string, tools ...chat.Tool) ([]finding.Result, map[string]finding.Finding) {
	t.Helper()
	m, keep := testmodel.Tiny(t), regexp.MustCompile(cases)
	results, err := check.Run(t.Context(), check.Options{
		Model: m, FrontEnd: s.start(t, m), Tools: tools, Keep: func(check, name string) bool { return keep.MatchString(check + " " + name) },
	})
	if err != nil {
		t.Fatal(err)
	}
	errors := map[string]finding.Finding{}
	for _, r := range results {
		for _, f := range r.Findings {
			if f.Severity == finding.Error {
				errors[f.Check+" "+f.Kind().String()] = f
			}
		}
	}
	return results, errors
}

func TestASoundServerIsJudgedAndHasNoError(t *testing.T) {
	results, errors := run(t, &server{}, "")
	for cause, f := range errors {
		t.Errorf("%s in %s: %s", cause, f.Case, f.Message)
	}
	judged := map[string]int{}
	for _, r := range results {
		if r.Skipped == "" {
			judged[r.Check]++
		}
	}
	for check, least := range map[string]int{"engaged": 8, "template": 50, "values": 50, "chunking": 50, "tokenizations": 1, "schema": 4, "prompt": 6} {
		if judged[check] < least {
			t.Errorf("%s judged %d cases, want at least %d", check, judged[check], least)
		}
	}
}

func eachCall(change func(call *chat.ToolCall, reply *frontend.Reply, streamed bool)) func(*frontend.Reply, bool) {
	return func(reply *frontend.Reply, streamed bool) {
		for i := range reply.Message.ToolCalls {
			change(&reply.Message.ToolCalls[i], reply, streamed)
		}
	}
}

func TestEachFaultIsBlamedOnItsPart(t *testing.T) {
	noDigits := func(before, token string) bool { return strings.HasSuffix(before, `"port": `) && token == "7" }
	const integer = `(template|values) .*/auto/(one-call|integer)$`
	for name, c := range map[string]struct {
		server *server
		cases  string
		want   []string
		says   string
	}{
		"a named choice is ignored": {
			&server{alterRequest: func(r *chat.Request) { r.ToolChoice = chat.ToolChoice{} }}, `engaged .*/named/one-call`,
			[]string{"engaged no-call (required-choice)"}, "a turn without a call",
		},
		"the grammar refuses a token": {&server{forbids: noDigits}, integer, []string{"template rejected (number)"}, `"7"`},
		"the parser fails on what the grammar bent": {
			&server{forbids: noDigits, crashes: func(text string) bool { return strings.Contains(text, "8}}\n</tool_call>") }}, integer,
			[]string{"template rejected (number)"}, `"7"`,
		},
		"the parser fails on the script": {
			&server{crashes: func(text string) bool { return strings.Contains(text, "7}}\n</tool_call>") }}, integer,
			[]string{"values derender-fails (number)"}, "the parser gave up",
		},
		"the parser changes a value": {
			&server{hidesTokens: true, alterReply: eachCall(func(call *chat.ToolCall, _ *frontend.Reply, _ bool) {
				call.Arguments = strings.Replace(call.Arguments, "7", `"7"`, 1)
			})}, integer, []string{"values type-changed (number)"}, "7",
		},
		"a stream closes a cut call": {
			&server{alterReply: func(reply *frontend.Reply, streamed bool) {
				if streamed && reply.FinishReason == "length" {
					reply.Message.ToolCalls = []chat.ToolCall{{ID: "1", Name: "tide", Arguments: `{"port": "Co"}`}}
				}
			}}, `chunking .*/auto/one-call-cut-off`, []string{"chunking truncation-hidden (unfinished-call, cut-off)"}, "as if it were whole",
		},
		"the grammar drops a keyword": {
			&server{alterRequest: func(r *chat.Request) {
				for i, tool := range r.Tools {
					if tool.Parameters.Get("properties").Get("port").Get("enum").Given() {
						r.Tools[i].Parameters = chat.MustParse(`{"type":"object"}`)
					}
				}
			}}, `schema .*/enum`, []string{"schema keyword-dropped"}, "is not enforced",
		},
		"the prompt loses the system message": {
			&server{alterRequest: func(r *chat.Request) {
				r.Messages = slices.DeleteFunc(r.Messages, func(m chat.Message) bool { return m.Role == "system" })
			}}, `^prompt `, []string{"prompt prompt-loses-text (long-text-in-system-message)"}, "system message",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, errors := run(t, c.server, c.cases)
			if got := slices.Sorted(maps.Keys(errors)); !slices.Equal(got, c.want) {
				t.Fatalf("got %q, want %q", got, c.want)
			}
			if f := errors[c.want[0]]; !strings.Contains(f.Message, c.says) || !strings.Contains(f.Repro.Command, "curl ") {
				t.Errorf("%q does not say %q, or %.40q is no curl line", f.Message, c.says, f.Repro.Command)
			}
		})
	}
}

func TestTheCurlLineShowsTheFault(t *testing.T) {
	_, errors := run(t, &server{alterRequest: func(r *chat.Request) { r.ToolChoice = chat.ToolChoice{} }}, `engaged .*/required/one-call`)
	answer, err := exec.Command("sh", "-c", errors["engaged no-call (required-choice)"].Repro.Command).Output()
	if err != nil || !strings.Contains(string(answer), `"content":"Let me look."`) {
		t.Errorf("%v: %s", err, answer)
	}
}

func TestWhatCannotBePlayedIsSkippedWithTheReason(t *testing.T) {
	long := chat.Tool{Name: "long", Parameters: chat.MustParse(`{"type":"object","properties":{"text":{"type":"string","minLength":3000}},"required":["text"]}`)}
	wordy := chat.Tool{Name: "wordy", Description: strings.Repeat("Looks it up. ", 2000)}
	for reason, c := range map[string]struct {
		server *server
		cases  string
	}{
		"longer than the context":   {&server{context: 3000}, `values .*/auto/tool-wordy`},
		"tokenzero puppet --tokens": {&server{}, `values .*/auto/tool-long`},
		"no standard form":          {&server{}, `values .*/required/hidden-reasoning`},
		"tokenzero puppet":          {&server{realModel: true}, `values .*/auto/one-call`},
	} {
		results, errors := run(t, c.server, c.cases, long, wordy)
		if len(errors) > 0 || !strings.Contains(results[0].Skipped, reason) {
			t.Errorf("errors %v and the skip %q, want only a skip that says %q", errors, results[0].Skipped, reason)
		}
	}
}

func TestAGrammarThatIsOnlyShownMakesNoFinding(t *testing.T) {
	for name, gbnf := range map[string]string{"it refuses all": `root ::= "no"`, "it admits all": `root ::= [^\x00]*`} {
		results, errors := run(t, &server{shows: gbnf}, `(engaged|template) .*/required/one-call$`)
		if len(errors) > 0 || len(results) != 2 || results[0].Skipped+results[1].Skipped != "" {
			t.Errorf("%s, and the server applies a sound one: got %v", name, results)
		}
	}
}

func TestTheKeywordThatRemovesTheGrammarIsNamedInOneError(t *testing.T) {
	drops := func(r chat.Request) bool { return strings.Contains(r.Value().Get("tools").String(), `\\d`) }
	for _, shows := range []string{"", `root ::= "<tool_call>" [^z]*`} {
		_, errors := run(t, &server{dropsGrammar: drops, shows: shows}, `engaged .*/required/(one-call|beside-)`)
		found := slices.Collect(maps.Values(errors))
		if len(found) != 1 || found[0].Cause != "call-unconstrained" || !strings.Contains(found[0].Message, `because of "pattern"`) {
			t.Errorf("with the GBNF %q: got %v", shows, found)
		}
	}
}

func TestWalksOfOurGrammarArePlayedWhereTheServerShowsNone(t *testing.T) {
	oddSpace := func(text string) bool { return strings.Contains(text, "\t") || strings.Contains(text, "  ") }
	_, errors := run(t, &server{crashes: oddSpace}, "sample ")
	if f := errors["sample derender-fails"]; !strings.Contains(f.Message, "the server lets the model write") {
		t.Errorf("got %v", errors)
	}
}

func TestASnapshotLocksAPuppetsGrammarAndParser(t *testing.T) {
	m, dir := testmodel.Tiny(t), t.TempDir()
	on := func(s *server) check.Options {
		keep := regexp.MustCompile(`/(auto/integer|required/one-call)$`).MatchString
		return check.Options{Model: m, FrontEnd: s.start(t, m), Keep: func(_, name string) bool { return keep(name) }}
	}
	must(check.UpdateSnapshot(t.Context(), on(&server{}), dir))
	noDigits := func(before, token string) bool { return strings.HasSuffix(before, `"port": `) && token == "7" }
	for s, want := range map[*server]string{
		{}:                  "",
		{forbids: noDigits}: "right to wrong: the grammar forbids the output",
		{dropsGrammar: func(chat.Request) bool { return true }}: "the grammar lets out what it forbade",
	} {
		first := must(check.CompareSnapshot(t.Context(), on(s), dir)).Results[0]
		if first.Failed() != (want != "") || first.Failed() && !strings.Contains(first.Findings[0].Message, want) {
			t.Errorf("want %q, got %+v", want, first.Findings)
		}
	}
}

func TestASnapshotLocksNothingThatIsUndecided(t *testing.T) {
	m, dir := testmodel.Tiny(t), t.TempDir()
	// Without logprobs, a wrong name may be the parser's doing, or the grammar's.
	s := &server{hidesTokens: true, dropsGrammar: func(chat.Request) bool { return true }}
	s.alterReply = eachCall(func(call *chat.ToolCall, _ *frontend.Reply, _ bool) { call.Name = "tide" })
	keep := func(check, name string) bool {
		return check == "engaged" && strings.HasSuffix(name, "/required/one-call")
	}
	_, err := check.UpdateSnapshot(t.Context(), check.Options{Model: m, FrontEnd: s.start(t, m), Keep: keep}, dir)
	if left, _ := os.ReadDir(dir); !strings.Contains(fmt.Sprint(err), "could not be decided") || len(left) > 0 {
		t.Errorf("got %v, and the files %v", err, left)
	}
}
