package corpus

import (
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/probe"
)

// The texts of the simplest examples. Each is found again in a completion, so none holds another.
const (
	Question  = "When is high water?"
	Reasoning = "I need the table."
	Content   = "Let me look."
	Value     = "Cork"
)

// OtherTool is the second tool of a request. Its name starts with the first one's.
const OtherTool = "tide_table"

// OtherCall is a valid call of that tool.
var OtherCall = chat.ToolCall{Name: OtherTool, Arguments: `{"days": 2}`}

// Ask returns the simplest request that offers these tools, with thinking off where the model allows it.
func (c *Corpus) Ask(tools ...chat.Tool) chat.Request {
	return c.Thinking(chat.Request{
		Messages: []chat.Message{{Role: "user", Content: new(Question)}},
		Tools:    tools,
	}, false)
}

// Tool returns a tool whose parameters are a JSON Schema. It is strict unless the front end refuses that.
func (c *Corpus) Tool(name, parameters string) chat.Tool {
	return chat.Tool{Name: name, Description: "Looks it up.", Parameters: chat.MustParse(parameters), Strict: c.Strict}
}

// Tide is the tool of the simplest examples.
func (c *Corpus) Tide() chat.Tool { return c.Tool("tide", ObjectOf(`{"type":"string"}`)) }

// ObjectOf returns the schema of arguments whose only key, port, has the given schema.
func ObjectOf(property string) string {
	return `{"type":"object","properties":{"port":` + property + `},"required":["port"]}`
}

// TideCall is a call of [Corpus.Tide], such as tide({"port": "Cork"}).
func TideCall(port string) chat.ToolCall {
	return chat.ToolCall{Name: "tide", Arguments: `{"port": ` + chat.String(port).String() + `}`}
}

// Calling returns an assistant message that makes these calls. They get their IDs when it is rendered.
func Calling(calls ...chat.ToolCall) chat.Message {
	return chat.Message{Role: "assistant", ToolCalls: calls}
}

// Forcing returns the request with a tool choice. Under chat.Named it names the tool.
func Forcing(request chat.Request, mode chat.Mode, tool string) chat.Request {
	request.ToolChoice = chat.ToolChoice{Mode: mode}
	if mode == chat.Named {
		request.ToolChoice.Name = tool
	}
	return request
}

// Opening returns the first request of a conversation, with reasoning on.
// Its tool is not strict, so that a server without grammars takes it.
func (c *Corpus) Opening(question string, withTools bool) chat.Request {
	request := c.Thinking(chat.Request{Messages: []chat.Message{{Role: "user", Content: &question}}}, true)
	if withTools {
		tide := c.Tide()
		tide.Strict = nil
		request.Tools = []chat.Tool{tide}
	}
	return request
}

// Continued returns the request that follows an answer: a result for each call, or else a question.
func Continued(request chat.Request, answer chat.Message) chat.Request {
	if answer.Reasoning != nil { // servers read one name or the other
		answer.Extra = answer.Extra.With("reasoning_content", chat.String(*answer.Reasoning))
	}
	request.Messages = append(slices.Clone(request.Messages), answer)
	for _, call := range answer.ToolCalls {
		request.Messages = append(request.Messages, chat.Message{Role: "tool", ToolCallID: call.ID, Content: new("At noon.")})
	}
	if len(answer.ToolCalls) == 0 {
		request.Messages = append(request.Messages, chat.Message{Role: "user", Content: new("And the day after?")})
	}
	return request
}

// Thinking returns the request with reasoning switched on or off, as far as the model has a switch.
func (c *Corpus) Thinking(request chat.Request, on bool) chat.Request {
	if c.Model.Family() == nil {
		request.TemplateArgs = chat.Object().With("thinking", chat.Bool(on)).With("enable_thinking", chat.Bool(on))
	} else {
		request.TemplateArgs, _ = c.Model.Family().Thinking(on)
	}
	return request
}

// WithCallIDs gives a message's calls the IDs that they would have after history, in a form that the template takes.
func (c *Corpus) WithCallIDs(history []chat.Message, m chat.Message) chat.Message {
	c.findCallIDs.Do(func() { c.callIDs = probe.Template(c.Model.Render).CallIDs() })
	return c.callIDs.Number(history, m)
}
