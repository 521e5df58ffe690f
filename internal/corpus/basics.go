package corpus

import (
	"slices"

	"github.com/tokenzero/tokenzero/chat"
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

// UnknownTool is a name that no request of the corpus declares.
const UnknownTool = "zzz"

// OtherCall is a valid call of that tool.
var OtherCall = chat.ToolCall{Name: OtherTool, Arguments: `{"days": 2}`}

// Ask returns the simplest request that offers these tools, with thinking off where the model allows it.
func (c *Corpus) Ask(tools ...chat.Tool) chat.Request {
	return c.Thinking(chat.Request{
		Messages: []chat.Message{{Role: "user", Content: new(Question)}}, Tools: tools,
	}, false)
}

const description = "Looks it up."

// Tool returns a tool whose parameters are a JSON Schema. It is not strict.
func Tool(name, parameters string) chat.Tool {
	return chat.Tool{Name: name, Description: description, Parameters: chat.MustParse(parameters)}
}

// Tide is the tool of the simplest examples.
func Tide() chat.Tool { return Tool("tide", ObjectOf(aString)) }

// ObjectOf returns the schema of arguments whose only key, port, has the given schema.
func ObjectOf(property string) string {
	return `{"type":"object","properties":{"port":` + property + `},"required":["port"]}`
}

// TideCall is a call of [Tide], such as tide({"port": "Cork"}).
func TideCall(port string) chat.ToolCall {
	return chat.ToolCall{Name: "tide", Arguments: `{"port": ` + chat.String(port).String() + `}`}
}

func said(role, text string) chat.Message { return chat.Message{Role: role, Content: &text} }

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
func (c *Corpus) Opening(question string, withTools bool) chat.Request {
	request := c.Thinking(chat.Request{Messages: []chat.Message{{Role: "user", Content: &question}}}, true)
	if withTools {
		request.Tools = []chat.Tool{Tide()}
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
		result := chat.Message{Role: "tool", ToolCallID: call.ID, Content: new("At noon.")}
		request.Messages = append(request.Messages, result)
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
	return c.callIDs.Number(history, m)
}
