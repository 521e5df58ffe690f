package puppeteer

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/worded"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/model"
)

// The tail is the tokens that the server's template puts after a script. The puppet
// counts back from the end of the prompt, so a script leaves off that many words.

// A stage is a request as it is sent, with its tail.
type stage struct {
	request chat.Request
	tail    int
}

// A measurement is what the server showed of one way to end a request.
type measurement struct {
	tail, templateTail int
	counted            bool // the puppet counted the tail
	answers            bool // what the template writes for a plain answer came back as that answer
	refused            bool // the server turned the request down
}

// stage returns how to send a request. It is a skip unless the server's prompt leaves the model where the template's
// does.
func (p *Player) stage(ctx context.Context, route string, request chat.Request) (stage, error) {
	return p.stages.Get(route+request.Value().String(), func() (stage, error) {
		if _, err := (script.Script{Request: request, Route: route}).Body(p.dialect, 1); err != nil {
			return stage{}, err
		}
		own, err := p.templateTail(request)
		if err != nil {
			return stage{}, err
		}
		var m measurement
		var sameLength []stage
		for i, sent := range spellings(request) {
			if m, err = p.measure(ctx, route, request, sent); err != nil {
				return stage{}, err
			}
			// A refusal of the request as it was written is for the case to report.
			if found := (stage{sent, m.tail + len(own) - m.templateTail}); m.answers || m.refused && i == 0 {
				return found, nil
			} else if m.counted && m.tail == m.templateTail {
				sameLength = append(sameLength, found)
			}
		}
		if sameLength != nil {
			return sameLength[0], nil
		}
		if m.counted {
			return stage{}, worded.Unsupported("the server's prompt ends otherwise than the template's "+
				"(%d tokens after the last message, not %d), so the template does not show what follows it",
				m.tail-1, m.templateTail-1)
		}
		return stage{}, fmt.Errorf("%w: %w", script.ErrUndecided,
			worded.Unsupported("it did not show how many tokens follow the last message on %s", route))
	})
}

// spellings returns the request and then, if it turns thinking off, the same in OpenAI's words: Ollama ignores
// chat_template_kwargs.
func spellings(request chat.Request) []chat.Request {
	off := slices.ContainsFunc(request.TemplateArgs.Members(),
		func(m chat.Member) bool { return m.Value.Equal(chat.Bool(false)) })
	if !off || request.ReasoningEffort != "" {
		return []chat.Request{request}
	}
	standard := request
	standard.TemplateArgs, standard.ReasoningEffort = chat.Value{}, "none"
	return []chat.Request{request, standard}
}

// unforced returns a request without what makes a grammar apply from the first token, which would hide the count.
func unforced(request chat.Request) chat.Request {
	if request.Mode() != chat.None {
		request.ToolChoice = chat.ToolChoice{}
	}
	request.ResponseFormat, request.Extra = chat.Value{}, request.Extra.Without("stop")
	return request
}

// measure measures the tail of a request that is sent in another spelling, once for all requests that end alike.
func (p *Player) measure(ctx context.Context, route string, request, sent chat.Request) (measurement, error) {
	request, sent = unforced(request), unforced(sent)
	own, err := p.templateTail(request)
	if err != nil {
		return measurement{}, err
	}
	if len(sent.Tools) > 0 { // a tool that the server refuses is for its own case to report
		noParameters := chat.MustParse(`{"type":"object","properties":{}}`)
		sent.Tools = []chat.Tool{{Name: "tide", Description: "Looks it up.", Parameters: noParameters}}
	}
	roles := lo.Map(sent.Messages, func(m chat.Message, _ int) string { return m.Role })
	key := fmt.Sprint(route, own, roles, sent.Mode(), sent.TemplateArgs.String(), sent.ReasoningEffort)
	return p.measured.Get(key, func() (measurement, error) {
		m := measurement{tail: len(own), templateTail: len(own)}
		tail, err := p.countTail(ctx, route, sent, len(own))
		switch {
		case errors.Is(err, frontend.ErrUnavailable),
			errors.Is(err, errors.ErrUnsupported),
			errors.Is(err, context.DeadlineExceeded):
			return m, err
		case errors.Is(err, frontend.ErrRefused):
			m.refused = true
			return m, nil
		case tail >= 0:
			m.tail, m.counted = tail, true
		}
		// A parser may drop words outside a message, as gpt-oss's does. And GLM's prompt is as long with thinking on as
		// off.
		if !m.counted || m.tail != m.templateTail || len(spellings(request)) > 1 {
			answer, err := p.sampleAnswer(ctx, route, request, sent, m.tail)
			m.answers = err == nil && strings.TrimSpace(answer.ContentText()) == p.sample()
		}
		return m, nil
	})
}

// countLength is how many words of a count must come back. No real model writes them by chance.
const countLength = 4

// count returns the IDs of the puppet's words, in order, over and over.
func (p *Player) count() []int {
	words := p.puppet.Words()
	ids := make([]int, p.puppet.RowLength())
	for i := range ids {
		ids[i] = words[i%len(words)].ID
	}
	return ids
}

// countTail sends a script that counts and leaves nothing off, so the first word that comes back is the tail. It
// returns -1 for no count.
func (p *Player) countTail(ctx context.Context, route string, request chat.Request, likely int) (int, error) {
	count := p.count()
	text, _ := p.puppet.Script(count, 0) // it fills a row exactly
	request, err := withText(request, text)
	if err != nil {
		return -1, err
	}
	s := script.Script{Request: request, Route: route}
	body, err := s.Body(p.dialect, 4*countLength) // Responses takes no lower limit
	if err != nil {
		return -1, err
	}
	played, err := s.Send(ctx, p.server, body.With("temperature", chat.Int(0)))
	got := played.Message.ReasoningText() + played.Message.ContentText()
	// A server that does not parse reasoning puts the prompt's own <think> before what the model wrote.
	got = strings.TrimSpace(got[strings.LastIndexAny(got, ">]\n")+1:])
	for i := range count { // a small vocabulary counts in circles, so begin around the likely tail
		tail := (max(0, likely-len(p.puppet.Words())/2) + i) % (len(count) - countLength)
		if strings.HasPrefix(" "+got, p.model.Vocab().Decode(count[tail:tail+countLength])) {
			return tail, err
		}
	}
	return -1, err
}

// templateTail returns the tokens that the model's own template puts after a script.
func (p *Player) templateTail(request chat.Request) ([]int, error) {
	mark := p.count()[:countLength]
	marked, err := withText(request, "\nGo"+p.model.Vocab().Decode(mark)+".")
	if err != nil {
		return nil, err
	}
	prompt, err := p.model.Prompt(marked)
	if err != nil {
		return nil, worded.Unsupported("%v", err)
	}
	for end := len(prompt.IDs); end >= len(mark); end-- {
		if slices.Equal(prompt.IDs[end-len(mark):end], mark) {
			return prompt.IDs[end:], nil
		}
	}
	return nil, worded.Unsupported(
		"the template does not write the end of the last message, where a puppet's script stands")
}

// withText returns the request with text at the end of its last message.
func withText(request chat.Request, text string) (chat.Request, error) {
	n := len(request.Messages)
	if n == 0 || request.Messages[n-1].Role == "assistant" {
		return request, worded.Unsupported("a puppet's script needs a last message that is not the assistant's")
	}
	request.Messages = slices.Clone(request.Messages)
	last := &request.Messages[n-1]
	if parts := last.Value().Get("content").Items(); len(parts) > 0 && parts[len(parts)-1].Get("text").Given() {
		parts = slices.Clone(parts) // content in parts stays so
		end := &parts[len(parts)-1]
		*end = end.With("text", chat.String(end.Get("text").Text()+text))
		last.AsWritten = last.AsWritten.With("content", chat.Array(parts...))
	}
	last.Content = new(last.ContentText() + text)
	return request, nil
}

var plainWord = regexp.MustCompile(`^ [a-z]+$`)

// sample returns a few words from the far end of the vocabulary, where no two tokenizers agree.
func (p *Player) sample() string {
	v, text := p.model.Vocab(), ""
	for id := v.Size() - 1; id >= 0 && strings.Count(text, " ") < countLength; id-- {
		if plainWord.MatchString(v.Text(id)) {
			text += v.Text(id)
		}
	}
	return "So" + text
}

// sampleCompletion returns what the template writes for an answer of the sample.
func (p *Player) sampleCompletion(request chat.Request) (model.Completion, error) {
	answer := chat.Message{Role: "assistant", Content: new(p.sample())}
	if completion, err := p.model.Completion(request, answer); err == nil {
		return completion, nil
	}
	answer.Reasoning = new("Easy.")
	return p.model.Completion(request, answer)
}

// sampleAnswer plays the sample's completion, and returns what the client gets.
func (p *Player) sampleAnswer(
	ctx context.Context, route string, request, sent chat.Request, tail int,
) (chat.Message, error) {
	completion, err := p.sampleCompletion(request)
	if err != nil {
		return chat.Message{}, err
	}
	played, err := p.send(ctx, script.Script{Request: sent, IDs: completion.IDs, Route: route}, tail, false)
	return played.Message, err
}

// checkPlace returns a skip if a script that went wrong may only have stood in the wrong place. The tail was measured
// without the tool choice, and a server may word the prompt otherwise with it. Under response_format, Ollama prompts
// again once reasoning ends.
func (p *Player) checkPlace(ctx context.Context, s script.Script, stage stage, promptTokens int) error {
	free := unforced(stage.request)
	if free.Value().Equal(stage.request.Value()) ||
		!s.Request.ResponseSchema().Given() && p.evidence.hasFollowed(script.Script{Request: s.Request}) {
		return nil
	}
	firstToken := script.Script{Request: free, IDs: s.IDs[:1], Cut: true, Route: s.Route}
	played, err := p.send(ctx, firstToken, stage.tail, false)
	if err == nil && played.PromptTokens == promptTokens {
		return nil
	}
	return worded.Unsupported("tool_choice or response_format changes the server's prompt, " +
		"so the puppet's script may not have been in its place")
}
