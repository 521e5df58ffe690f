package serve_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/server/serve"
)

func TestStopTokenIDsEndTheAnswer(t *testing.T) {
	m := tiny(t)
	stop := encode(t, m, "~")[0]
	var stopIDs []int
	e := watched(writes(t, m, "</think>\n\nIt is", "~", " nine."), func(r engine.Request) { stopIDs = r.StopIDs })
	s := start(t, serve.Options{Model: m, Engine: e})
	for members, content := range map[string]string{
		`"stop_token_ids": []`:                      "It is~ nine.",
		fmt.Sprintf(`"stop_token_ids": [%d]`, stop): "It is",
		fmt.Sprintf(`"stop_token_ids": [%d], "include_stop_str_in_output": true`, stop): "It is~",
	} {
		choice := first(s.post(chatRoute, question, members))
		want(t, members, strings.HasSuffix(choice.Get("message").Get("content").Text(), content), true)
		want(t, "finish_reason", choice.Get("finish_reason").Text(), "stop")
		want(t, "the engine is told of "+members, slices.Contains(stopIDs, stop), content != "It is~ nine.")
	}
}

func TestAnEarlierRefusalReachesThePrompt(t *testing.T) {
	m := tiny(t)
	var prompt string
	e := watched(writes(t, m, "Fine."), func(r engine.Request) { prompt = m.Vocab().Decode(r.PromptIDs) })
	s := start(t, serve.Options{Model: m, Engine: e})
	const user = `{"role": "user", "content": "Why?"}`
	for route, members := range map[string]string{
		chatRoute:      `"messages": [` + user + `, {"role": "assistant", "content": null, "refusal": "I would rather not."}, ` + user + `]`,
		responsesRoute: `"input": [` + user + `, {"role": "assistant", "content": [{"type": "refusal", "refusal": "I would rather not."}]}, ` + user + `]`,
	} {
		s.post(route, members)
		want(t, route+" has the refusal in "+prompt, strings.Contains(prompt, "I would rather not."), true)
	}
}

func TestAnswersHaveTheMembersThatOpenAIsTypesRequire(t *testing.T) {
	m := tiny(t)
	s := start(t, serve.Options{Model: m, Engine: writes(t, m, "Fine.")})
	want(t, "refusal", first(s.post(chatRoute, question)).Get("message").Get("refusal").IsZero(), false)
	want(t, "cache_write_tokens", s.post(responsesRoute, input).Get("usage").Get("input_tokens_details").Get("cache_write_tokens").String(), "0")
}

func TestAHugePromptIsRefusedBeforeItIsTokenizedWhole(t *testing.T) {
	m := tiny(t)
	s := start(t, serve.Options{Model: m, Engine: writes(t, m, "Fine."), MaxModelLen: 100_000})
	ask := func(characters int) (int, string) {
		return s.send("POST", chatRoute, `{"messages": [{"role": "user", "content": "`+strings.Repeat("~", characters)+`"}]}`)
	}
	status, answer := ask(4 << 20)
	var counted int
	_, after, _ := strings.Cut(answer, "the prompt has more than ")
	if _, err := fmt.Sscan(after, &counted); status != 400 || err != nil || counted > 200_000 {
		t.Errorf("got %d %s; want a refusal soon after the limit was counted", status, answer)
	}
	status, _ = ask(99_000)
	want(t, "the status of a prompt just under the limit", status, 200)
	status, answer = s.send("POST", chatRoute, `{"user": "`+strings.Repeat("x", 200_000)+`", `+question+`}`)
	want(t, "the status of a large request with a short prompt: "+answer, status, 200)
}
