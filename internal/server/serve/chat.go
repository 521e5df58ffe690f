package serve

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/wire/sse"
)

// maxFanOut bounds the generations that one request runs at once.
const maxFanOut = 8

func (s *Server) prepareChat(x *exchange, body chat.Value) (*job, error) {
	request, err := decodeRequest(body)
	if err != nil {
		return nil, err
	}
	session, err := sessionOf(x, body)
	if err != nil {
		return nil, err
	}
	return s.prepare(request, session)
}

func (s *Server) chat(x *exchange, body chat.Value) error {
	j, err := s.prepareChat(x, body)
	if err != nil {
		return err
	}
	jobs := make([]*job, j.choices)
	for i := range jobs {
		jobs[i] = new(*j)
		if seed, ok := j.Sampling.Get("seed").Int(); ok { // one seed would give one answer n times
			jobs[i].Sampling = j.Sampling.With("seed", chat.Int(seed+i))
		}
	}
	if j.stream {
		return s.streamChat(x, jobs)
	}
	answers, err := s.generateAll(x.ctx, jobs)
	if err != nil {
		return err
	}
	completion := s.completion(newChatID(), answers, usageOf(answers, answers[:1]))
	if j.tokenIDs {
		completion["prompt_token_ids"] = j.PromptIDs
	}
	return x.answer(completion)
}

func (s *Server) streamChat(x *exchange, jobs []*job) error {
	id, created := newChatID(), time.Now()
	var answers []*decoder
	for i, j := range jobs {
		d, err := s.generate(x.ctx, j, func(step step) {
			choice, worth := streamedChoice(i, step)
			chunk := s.chunk(id, created, choice)
			if j.tokenIDs && !x.streaming {
				chunk["prompt_token_ids"] = j.PromptIDs
			}
			if worth {
				x.send("", chunk)
			}
		})
		if err != nil {
			return err
		}
		answers = append(answers, d)
	}
	if jobs[0].usage {
		chunk := s.chunk(id, created)
		chunk["usage"] = usageOf(answers, answers[:1])
		x.send("", chunk)
	}
	x.event(sse.Event{Data: []byte(sse.Done)})
	return nil
}

// render answers with the very request that the vLLM engine would be sent.
func (s *Server) render(x *exchange, body chat.Value) error {
	j, err := s.prepareChat(x, body)
	if err != nil {
		return err
	}
	if j.choices > 1 {
		j.Sampling = j.Sampling.With("n", chat.Int(j.choices))
	}
	if len(j.stop) > 0 {
		j.Sampling = j.Sampling.With("stop", chat.ArrayOf(j.stop, chat.String))
	}
	return x.answer(j.Value().
		With("request_id", chat.String(newChatID())).
		With("model", chat.String(s.names[0])).
		With("stream", chat.Bool(j.stream)).
		With("stream_options", body.Get("stream_options")))
}

// batch answers each conversation exactly as if it had been sent alone.
func (s *Server) batch(x *exchange, body chat.Value) error {
	conversations := body.Get("messages").Items()
	switch choice := body.Get("tool_choice"); {
	case len(conversations) == 0 || len(conversations) > maxChoices:
		return invalid("messages: want an array of 1 to %d conversations", maxChoices)
	case len(body.Get("tools").Items()) > 0:
		return invalid("tools: a batch takes none")
	case choice.Given() && choice.Text() != "none":
		return invalid(`tool_choice: a batch takes only "none"`)
	case body.Get("stream").True():
		return invalid("stream: a batch cannot be streamed")
	case body.Get("n").Given() && body.Get("n").String() != "1":
		return invalid("n: must be 1 in a batch")
	case body.Get("session_id").Given():
		return invalid("session_id: a batch has no session")
	}
	jobs := make([]*job, len(conversations))
	for i, messages := range conversations {
		if len(messages.Items()) == 0 {
			return invalid("messages[%d]: want a conversation, which is an array of messages that is not empty", i)
		}
		request, err := decodeRequest(body.With("messages", messages))
		if err == nil {
			jobs[i], err = s.prepare(request, "")
		}
		if err != nil {
			failure := *classify(err)
			failure.Message += fmt.Sprintf(" (in conversation %d)", i)
			return &failure
		}
	}
	answers, err := s.generateAll(x.ctx, jobs)
	if err != nil {
		return err
	}
	return x.answer(s.completion(newChatID(), answers, usageOf(answers, answers)))
}

func (s *Server) generateAll(ctx context.Context, jobs []*job) ([]*decoder, error) {
	answers := make([]*decoder, len(jobs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxFanOut)
	for i, j := range jobs {
		group.Go(func() (err error) {
			defer func() { // net/http would survive this on the request's own goroutine
				if p := recover(); p != nil {
					err = fmt.Errorf("panic: %v", p)
				}
			}()
			answers[i], err = s.generate(ctx, j, func(step) {})
			return err
		})
	}
	return answers, group.Wait()
}

func newChatID() string { return "chatcmpl-" + rand.Text() }

func (s *Server) completion(id string, answers []*decoder, usage object) object {
	choices := make([]object, len(answers))
	for i, d := range answers {
		choices[i] = d.choice(i, d.ids, d.logprobsOf(d.content))
		message := d.message()
		message.Extra = message.Extra.With("refusal", chat.Null())
		choices[i]["message"] = message
	}
	return object{
		"id":      id,
		"object":  "chat.completion",
		"created": time.Now().Unix(),
		"model":   s.names[0],
		"choices": choices,
		"usage":   usage,
	}
}

func (s *Server) chunk(id string, created time.Time, choices ...object) object {
	return object{
		"id": id, "object": "chat.completion.chunk", "created": created.Unix(), "model": s.names[0],
		"choices": append([]object{}, choices...),
	}
}

// streamedChoice returns a step as a chunk's choice, and whether it says anything.
func streamedChoice(index int, step step) (object, bool) {
	delta, send := step.reader.Delta(step.events)
	if delta.Role != "" {
		delta.Role = step.role
	}
	choice := step.choice(index, step.ids, step.logprobsOf(step.events))
	choice["delta"] = delta
	return choice, send || step.finish != "" || step.tokenIDs
}

func (d *decoder) choice(index int, ids []int, logprobs []any) object {
	choice := object{"index": index, "finish_reason": nil, "logprobs": nil}
	if d.finish != "" {
		choice["finish_reason"] = d.finish
	}
	if logprobs != nil {
		choice["logprobs"] = object{"content": logprobs}
	}
	if d.tokenIDs {
		choice["token_ids"] = append([]int{}, ids...)
	}
	return choice
}

// usageOf counts the output of all answers, and the prompts of some.
func usageOf(answers, prompts []*decoder) object {
	var prompt, cached, output int
	for _, d := range prompts {
		prompt, cached = prompt+len(d.promptIDs), cached+d.cached
	}
	for _, d := range answers {
		output += len(d.ids)
	}
	return usage(prompt, cached, output)
}

func usage(prompt, cached, output int) object {
	return object{
		"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output,
		"prompt_tokens_details": object{"cached_tokens": cached},
	}
}
