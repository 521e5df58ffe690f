package multiturn_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/checks/multiturn"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
	"github.com/tokenzero/tokenzero/model"
)

func TestATemplateThatRewritesTheEarlierPrompt(t *testing.T) {
	m := rig.TinyWithTemplate(t, `'These tools are at hand:\n'`, `'After ' ~ messages | length ~ ' messages, these tools are at hand:\n'`)
	rig.WantCause(t, rig.FrontEnd{Model: m, Cases: "rendered/turn-1"}.Run(t, "multi-turn-prefix"), multiturn.TurnReframed.With("earlier-turns"))
}

func TestASessionThatCountsNoReusedTokens(t *testing.T) {
	counting := rig.Answering("/v1/chat/completions", func(_, answer chat.Value) chat.Value {
		return answer.With("usage", answer.Get("usage").Without("prompt_tokens_details"))
	})
	rig.WantCause(t, rig.Server{Model: rig.Tiny(t), Around: func(route string, body chat.Value, sound rig.Forward) ([]chat.Value, error) {
		return counting(route, body.Without("return_token_ids"), sound)
	}}.Run(t, "multi-turn-prefix"), multiturn.PrefixNotReused)
}

func TestAPromptThatEndsInsideAToken(t *testing.T) {
	const next = "' -}}\n    {%- if enable"
	m := rig.TinyWithTemplate(t, `<|im_start|>assistant\n`+next, "<|im_start|>assis"+next)
	results := rig.FrontEnd{Model: m, Cases: "rendered/turn-1"}.Run(t, "multi-turn-prefix")
	rig.WantCause(t, results, multiturn.TurnReframed.With("merged-tokens"))
	if details := strings.Join(results[0].Details, ", "); details != "text prefix: yes, ID prefix: no" {
		t.Errorf("the details are %q", details)
	}
}

const prefixCheck = "multi-turn-prefix"

// prefixOutcomes returns, for the turns of one kind, "kept" or the cause of the loss.
func prefixOutcomes(results []finding.Result, kind string) (outcomes []string) {
	for _, r := range results {
		switch {
		case !strings.Contains(r.Case, kind+"/turn-"):
		case r.Skipped != "":
			outcomes = append(outcomes, "skipped")
		case len(r.Findings) == 0:
			outcomes = append(outcomes, "kept")
		default:
			outcomes = append(outcomes, r.Findings[0].Cause)
		}
	}
	return outcomes
}

func TestPrefixNamesEachCauseAndOnlyWarns(t *testing.T) {
	m := rig.Tiny(t)
	results := rig.Run(t, check.Options{Model: m, FrontEnd: frontend.Builtin{Model: m}, Only: []string{prefixCheck}})
	rig.WantSound(t, results)
	const want = "[kept arguments-respelled kept reasoning-dropped] [kept kept kept kept]"
	if got := fmt.Sprint(prefixOutcomes(results, "rendered"), prefixOutcomes(results, "session")); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	f := rig.WantFinding(t, results, finding.Warning, "arguments-respelled")
	again := len(f.Repro.Tokens) - 1 - *f.TokenIndex // all from the difference on, without the stop token
	if !strings.Contains(f.Message, safetext.Count(again, "token")+" must be prefilled again") {
		t.Errorf("got %q, want %d tokens", f.Message, again)
	}
}

func TestPrefixBlamesAFrontEndThatLosesWhatTheTemplateKeeps(t *testing.T) {
	m := rig.Tiny(t)
	f := rig.FrontEnd{Model: m, Rendered: func(request chat.Request, rendered *frontend.Rendered) error { // it never passes reasoning on
		request.Messages = slices.Clone(request.Messages)
		for i := range request.Messages {
			request.Messages[i].Reasoning, request.Messages[i].Extra = nil, chat.Value{}
		}
		prompt, err := m.Prompt(request)
		rendered.PromptIDs = prompt.IDs
		return err
	}}
	rig.WantNoFinding(t, rig.FrontEnd{Model: m}.Run(t, prefixCheck), "prefix-not-reused")
	rig.WantFinding(t, f.Run(t, prefixCheck), finding.Warning, "prefix-not-reused")
}

func TestPrefixOnlyWarnsOfAFrontEndsOwnSpelling(t *testing.T) {
	m := rig.Tiny(t)
	for cause, change := range map[string]*strings.Replacer{
		"turn-reframed":       strings.NewReplacer("<tool_call>\n{", "<tool_call>{"),
		"arguments-respelled": strings.NewReplacer(`"port": "Cork"`, `"port" : "Cork"`),
	} {
		results := rig.FrontEnd{Model: m, Rendered: func(_ chat.Request, rendered *frontend.Rendered) (err error) {
			rendered.PromptIDs, err = m.Encode(change.Replace(m.Vocab().Decode(rendered.PromptIDs)))
			return err
		}}.Run(t, prefixCheck)
		rig.WantSound(t, results)
		if got := prefixOutcomes(results, "rendered")[0]; got != cause {
			t.Errorf("turn 1: got %s, want %s", got, cause)
		}
	}
}

// unspliced returns the defect of sending text whenever the first echo in a request meets a condition.
func unspliced(when func(echo chat.Value) bool) func(string, chat.Value, rig.Forward) ([]chat.Value, error) {
	return func(route string, body chat.Value, sound rig.Forward) ([]chat.Value, error) {
		if messages := body.Get("messages").Items(); len(messages) > 1 && when(messages[1]) {
			body = body.Without("session_id")
		}
		return sound(route, body)
	}
}

// shortening is the defect of a session that drops its records from an edit on. Then it stores new
// turns at their true index, or else appends them to the shortened list, where they never match.
func shortening(trueIndex bool) func(string, chat.Value, rig.Forward) ([]chat.Value, error) {
	var edited sync.Map
	return func(route string, body chat.Value, sound rig.Forward) ([]chat.Value, error) {
		id := body.Get("session_id").Text()
		if _, after := edited.Load(id); after && !trueIndex {
			body = body.Without("session_id")
		}
		if strings.Contains(body.String(), "I cannot say.") {
			edited.Store(id, true)
			// Answering the first question again leaves only the first record.
			if _, err := sound(route, body.With("messages", chat.Array(body.Get("messages").Items()[0]))); err != nil {
				return nil, err
			}
		}
		return sound(route, body)
	}
}

// misspliced returns the defect of a session whose later prompts are damaged, as text before the stored turn.
func misspliced(m *model.Model, damage func(before string) string) func(string, chat.Value, rig.Forward) ([]chat.Value, error) {
	return rig.Answering(openai.ChatRoute, func(body, answer chat.Value) chat.Value {
		ids, _ := openai.TokenIDs(answer, "prompt_token_ids")
		opener, _ := m.Vocab().Lookup("<think>")
		at := slices.Index(ids, opener)
		if !body.Get("session_id").Given() || len(body.Get("messages").Items()) != 3 || at < 0 || !strings.Contains(body.String(), "Ignore") {
			return answer
		}
		before, _ := m.Encode(damage(m.Vocab().Decode(ids[:at])))
		return answer.With("prompt_token_ids", chat.ArrayOf(slices.Concat(before, ids[at:]), chat.Int))
	})
}

// rewriting returns the defect of changing each request's JSON text.
func rewriting(old, new string) func(string, chat.Value, rig.Forward) ([]chat.Value, error) {
	return func(route string, body chat.Value, sound rig.Forward) ([]chat.Value, error) {
		return sound(route, chat.MustParse(strings.ReplaceAll(body.String(), old, new)))
	}
}

func TestPrefixCatchesEachDefectOfASession(t *testing.T) {
	m := rig.Tiny(t)
	const header = "<|im_start|>assistant\n"
	for _, c := range []struct {
		severity finding.Severity
		cause    string
		defect   func(string, chat.Value, rig.Forward) ([]chat.Value, error)
	}{
		{finding.Warning, "not-spliced (after-edit)", shortening(false)},
		{finding.Warning, "not-spliced (undone-edit)", shortening(true)},
		{finding.Warning, "not-spliced (null-reasoning)", rewriting(`"reasoning_content":null`, `"reasoning_content":""`)},
		{finding.Warning, "not-spliced (omitted-reasoning)", unspliced(func(echo chat.Value) bool { return echo.Get("reasoning_content").IsZero() })},
		{finding.Warning, "not-spliced (trimmed-reasoning)", unspliced(func(echo chat.Value) bool { return strings.Contains(echo.Get("reasoning").Text(), "\r") })},
		{finding.Error, "splice-wrong (edited-turn)", rewriting(`"I guessed."`, `null`)},
		{finding.Warning, "return-reasoning-unchecked", rewriting(`"return_reasoning":"no"`, `"return_reasoning":true`)},
		{finding.Error, "reasoning-not-hidden", rewriting(`"return_reasoning":false`, `"return_reasoning":true`)},
		{finding.Error, "splice-wrong", misspliced(m, func(before string) string { return before + "<think>\n\n</think>\n\n" })},
		{finding.Error, "splice-wrong", misspliced(m, func(before string) string { return strings.TrimSuffix(before, "\n") })},
		{finding.Error, "splice-wrong", misspliced(m, func(before string) string { return before[:strings.Index(before, header)+len(header)] })},
	} {
		t.Run(c.cause, func(t *testing.T) {
			rig.Server{Model: m, Around: c.defect}.Shows(t, prefixCheck, c.severity, c.cause)
		})
	}
	t.Run("a header that is not the template's", func(t *testing.T) {
		rig.Server{Model: m, Header: "<|start|>assistant"}.Shows(t, prefixCheck, finding.Warning, "not-spliced")
	})
	t.Run("return_reasoning refused for every model", func(t *testing.T) {
		plain := testmodel.Open(t, testenv.TinyModel(), model.Options{Family: "llama3_json", Template: `{% for m in messages %}` +
			`{{ '<|im_start|>' + m.role + '\n' + m.content + '<|im_end|>' }}{% endfor %}{{ '<|im_start|>assistant\n' if add_generation_prompt }}`})
		rig.Server{Model: plain, Around: func(route string, body chat.Value, sound rig.Forward) ([]chat.Value, error) {
			if body.Get("chat_template_kwargs").Get("return_reasoning").Kind() == chat.KindString {
				return nil, errors.New("return_reasoning must be a boolean")
			}
			return sound(route, body)
		}}.Shows(t, prefixCheck, finding.Warning, "return-reasoning-unchecked")
	})
}

func TestPrefixGoesByCachedTokensWhereAServerReturnsNoIDs(t *testing.T) {
	m := rig.Tiny(t)
	withoutIDs := func(defect func(string, chat.Value, rig.Forward) ([]chat.Value, error)) rig.Server {
		return rig.Server{Model: m, Around: func(route string, body chat.Value, sound rig.Forward) ([]chat.Value, error) {
			return defect(route, body.Without("return_token_ids"), sound)
		}}
	}
	results := withoutIDs(unspliced(func(chat.Value) bool { return false })).Run(t, prefixCheck)
	if got := fmt.Sprint(prefixOutcomes(results, "session")); got != "[kept kept kept kept]" {
		t.Errorf("a sound server: got %s", got)
	}
	rig.WantSound(t, results)
	withoutIDs(shortening(false)).Shows(t, prefixCheck, finding.Warning, "not-spliced (after-edit)")
}

func TestPrefixReportsAFailingRouteOnce(t *testing.T) {
	results := rig.Server{Model: rig.Tiny(t), Around: func(route string, body chat.Value, sound rig.Forward) ([]chat.Value, error) {
		if route == openai.ChatRoute {
			return nil, rig.HTTPStatus(http.StatusInternalServerError)
		}
		return sound(route, body)
	}}.Run(t, prefixCheck)
	if found := rig.ListFindings(rig.AllFindings(results)); strings.Count(found, "route-fails") != 1 {
		t.Errorf("got%s", found)
	}
}

func TestPrefixTableInTheDocs(t *testing.T) {
	testenv.OnlyFull(t)
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "transcripts.md"))
	if err != nil {
		t.Fatal(err)
	}
	rows := map[string]string{
		"": "keeps the prefix", "arguments-respelled": "(`arguments-respelled`)",
		"reasoning-dropped": "(`reasoning-dropped`)", "arguments-respelled reasoning-dropped": "does both",
	}
	models := map[string][]string{}
	for _, f := range family.All() {
		for _, name := range f.Models {
			m := testmodel.Real(t, name)
			results := rig.Run(t, check.Options{Model: m, FrontEnd: frontend.Builtin{Model: m}, Only: []string{prefixCheck}})
			m.Close()
			if got := fmt.Sprint(prefixOutcomes(results, "session")); got != "[kept kept kept kept]" {
				t.Errorf("%s, in a session: %s", name, got)
			}
			losses := slices.DeleteFunc(prefixOutcomes(results, "rendered"), func(outcome string) bool { return outcome == "kept" })
			row, known := rows[strings.Join(losses, " ")]
			if !known {
				t.Errorf("docs/transcripts.md has no row for %s, with %q", name, losses)
			}
			models[row] = append(models[row], filepath.Base(name))
		}
	}
	for _, row := range rows {
		if want := row + " | " + strings.Join(models[row], ", ") + " |\n"; !strings.Contains(string(page), want) {
			t.Errorf("docs/transcripts.md is out of date; want a row that ends in %s", want)
		}
	}
}
