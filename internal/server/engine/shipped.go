package engine

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/format/schema/argumentgen"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/model"
)

// CasesFor returns a file's cases in a model's own tokens. A case whose IDs spell
// something else there, as with another tokenizer, has its completion encoded afresh.
func CasesFor(m *model.Model, f *cases.File) ([]cases.Case, error) {
	list, v := slices.Clone(f.Cases), m.Vocab()
	for i, c := range list {
		body, stop := tokens.CutStop(c.IDs, f.StopIDs)
		if len(stop) > 0 {
			stop = []int{stopFor(m, f, stop[0])}
		}
		if v.Decode(body) != c.Completion {
			var err error
			if body, err = m.Encode(c.Completion); err != nil {
				return nil, err
			}
			list[i].PromptTail = nil
		}
		list[i].IDs = slices.Concat(body, stop)
	}
	return list, nil
}

// stopFor returns the model's stop token that stands for one of a file's.
func stopFor(m *model.Model, f *cases.File, id int) int {
	stops := m.StopIDs()
	i := slices.IndexFunc(stops, func(stop int) bool {
		return f.Vocab == nil && stop == id || f.Vocab != nil && f.Vocab.Text(id) == m.Vocab().Text(stop)
	})
	return stops[max(i, 0)]
}

// Shipped returns an engine that answers with the shipped case of the model's
// family that fits each request best. The case's message is fitted to the request,
// so that it calls the request's own tools, and written by the model's own template.
// The chunk sizes are as in [Playback].
func Shipped(m *model.Model, chunkSizes []int) (Engine, error) {
	file, err := shippedFile(m)
	if err != nil {
		return nil, err
	}
	list, err := CasesFor(m, file)
	if err != nil {
		return nil, err
	}
	for i, c := range list {
		list[i].Request = new(*c.Request)
		list[i].Request.TemplateArgs = chat.Value{}
	}
	return Func(func(ctx context.Context, request Request) iter.Seq2[Chunk, error] {
		// The message is written afresh, so the state that the prompt leaves plays no part in the choice.
		stateless := request.Chat
		stateless.TemplateArgs = chat.Value{}
		c, err := Playback{Cases: list}.pick(Request{Chat: stateless})
		if err == nil {
			c.IDs, err = rewrite(m, request, c)
		}
		if err != nil {
			return generator(func(func(Chunk) bool) error { return err })
		}
		return Playback{Cases: []cases.Case{c}, ChunkSizes: chunkSizes}.Generate(ctx, request)
	}), nil
}

func shippedFile(m *model.Model) (*cases.File, error) {
	files, err := cases.Shipped()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(files, func(f *cases.File) bool { return f.ModelID == m.Name() })
	if i < 0 && m.Family() != nil {
		i = slices.IndexFunc(files, func(f *cases.File) bool { return f.Family == m.Family().Name })
	}
	if i < 0 {
		return nil, fmt.Errorf("%s is of no family that has shipped cases", m.Name())
	}
	return files[i], nil
}

// rewrite returns the IDs that the template writes for a case's message in answer to the request.
func rewrite(m *model.Model, request Request, c cases.Case) ([]int, error) {
	message, err := fitMessage(*c.Message, request.Chat)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", frontend.ErrRefused, err)
	}
	p, err := m.Start(family.Setup{Request: request.Chat, PromptIDs: request.PromptIDs})
	if err != nil {
		return nil, err
	}
	if ended := p.ReasoningEnded(); ended == nil || *ended {
		message.Reasoning = nil
	} else if message.ReasoningText() == "" {
		message.Reasoning = new("This needs little thought.")
	}
	if request.Chat.ContinueFinalMessage {
		ids, err := m.Encode(message.ContentText())
		return append(ids, m.StopIDs()[0]), err
	}
	// Some templates rewrite history, so that a late turn cannot be cut out. A first turn is written alike.
	first := request.Chat
	first.Messages = c.Request.Messages
	for _, asked := range []chat.Request{request.Chat, first} {
		if completion, err := m.Completion(asked, message); err == nil {
			return completion.IDs, nil
		}
	}
	return c.IDs, nil
}

// fitMessage makes a message one that the request allows, with generated values where the case's own do not fit.
func fitMessage(m chat.Message, request chat.Request) (chat.Message, error) {
	if wanted := request.ResponseSchema(); wanted.Given() && len(m.ToolCalls) == 0 {
		if content, err := chat.Parse([]byte(m.ContentText())); err == nil && schema.Admits(wanted, content) {
			return m, nil
		}
		set, err := argumentgen.Generate(wanted, 0)
		m.Content = new(set.Full.Spaced())
		return m, err
	}
	m.ToolCalls = slices.Clone(m.ToolCalls)
	if len(m.ToolCalls) > 1 && !request.Parallel() {
		m.ToolCalls = m.ToolCalls[:1]
	}
	for i, call := range m.ToolCalls {
		tool, declared := request.Tool(call.Name)
		if request.Mode() == chat.Named {
			tool, _ = request.Tool(request.ToolChoice.Name)
		} else if !declared {
			tool = request.Tools[i%len(request.Tools)]
		}
		if arguments, err := chat.Parse([]byte(call.Arguments)); err == nil && tool.Name == call.Name &&
			schema.Admits(tool.Parameters, arguments) {
			continue
		}
		m.ToolCalls[i] = chat.ToolCall{
			ID: strings.Replace(call.ID, call.Name, tool.Name, 1), Name: tool.Name, Arguments: "{}",
		}
		if tool.Parameters.Given() {
			set, err := argumentgen.Generate(tool.Parameters.With("type", chat.String("object")), uint64(i))
			if err != nil {
				return m, fmt.Errorf("cannot make up arguments for the tool %q: %w", tool.Name, err)
			}
			m.ToolCalls[i].Arguments = set.Full.Spaced()
		}
	}
	return m, nil
}
