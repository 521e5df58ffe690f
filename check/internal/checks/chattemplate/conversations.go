package chattemplate

import (
	"fmt"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/memo"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/model"
)

// A conversation is a request in which every text is unique: each holds a word such as ZqResultAZ.
type conversation struct {
	name    string
	request chat.Request
	// unusual says that a vendor may well choose not to support it.
	unusual bool
	// plain, if set, is a simpler one, which reports the faults that they share even if they show otherwise here.
	plain *conversation
	// long says that it may not fit a server's context.
	long bool
	// setting says that it is about a field of the request, which servers read in their own ways.
	setting bool
	// opposite is the request with another value of that field.
	opposite *chat.Request

	sawServer  bool                              // its prompt, by the time that the case has been examined
	renderings memo.Map[*model.Model, rendering] // by the deployed template, and the vendor's
}

// awkward holds what JSON, HTML and Python each escape, and lines that a filter might join or indent.
const awkward = " if a < b && c > \"é\":\n    go(\"C:\\dir\")\n"

// word returns a text that stands nowhere else in a prompt. It is letters only, so that no filter changes it.
func word(kind string, n int) string { return fmt.Sprintf("Zq%s%cZ", kind, 'A'+n) }

func awkwardText(kind string) string { return word(kind, 0) + awkward + word(kind, 1) }

func says(role, text string) chat.Message { return chat.Message{Role: role, Content: &text} }

func user(n int) chat.Message   { return says("user", word("User", n)) }
func answer(n int) chat.Message { return says("assistant", word("Answer", n)) }
func result(n int) chat.Message { return says("tool", word("Result", n)) }
func system(n int) chat.Message { return says("system", word("System", n)) }

func reasoned(m chat.Message, n int) chat.Message {
	m.Reasoning = new(word("Reasoning", n))
	return m
}

// inParts returns a message whose content is a list of two texts.
func inParts(role string) chat.Message {
	part := func(n int) chat.Value {
		return chat.Object().With("type", chat.String("text")).With("text", chat.String(word("Part", n)))
	}
	m := says(role, word("Part", 0)+"\n"+word("Part", 1))
	m.AsWritten = m.Value().With("content", chat.Array(part(0), part(1)))
	return m
}

func tool(name, description, properties, required string) chat.Tool {
	schema := `{"type":"object","properties":{` + properties + `},"required":[` + required + `]}`
	return chat.Tool{Name: name, Description: description, Parameters: chat.MustParse(schema)}
}

// property returns a member of "properties". It has a description, without which some templates fail.
func property(name, kind, more string) string {
	return fmt.Sprintf(`%q:{"type":%q,"description":"ZqAbout%sZ"%s}`, name, kind, name[len("zq_"):], more)
}

func properties(list ...string) string { return strings.Join(list, ",") }

var (
	tide  = tool("zq_tide", word("Tool", 0), property("zq_port", "string", ""), `"zq_port"`)
	wind  = tool("zq_wind", word("Tool", 1), property("zq_coast", "string", ""), `"zq_coast"`)
	typed = tool("zq_chart", word("Tool", 2), properties(
		property("zq_area", "string", ""),
		property("zq_count", "integer", ""),
		property("zq_flag", "boolean", ""),
		property("zq_list", "array", `,"items":{"type":"string"}`),
		property("zq_note", "string", ""),
		property("zq_place", "object", `,"properties":{`+property("zq_quay", "string", "")+`}`),
		property("zq_unit", "string", `,"enum":["ZqEnumAZ","ZqEnumBZ"]`),
	), `"zq_area"`)
	clock = chat.Tool{Name: "zq_clock", Description: word("Tool", 3)}
)

func call(t chat.Tool, arguments string) chat.ToolCall {
	return chat.ToolCall{Name: t.Name, Arguments: chat.MustParse(arguments).Spaced()}
}

// plainCall gives a tool's only argument a text.
func plainCall(t chat.Tool, text string) chat.ToolCall {
	key := t.Parameters.Get("properties").Members()[0].Key
	return call(t, chat.Object().With(key, chat.String(text)).String())
}

func calling(t chat.Tool, n int) chat.Message { return corpus.Calling(plainCall(t, word("Value", n))) }

// numbered gives the calls IDs that the template takes, and each result the ID of its call.
func numbered(c *corpus.Corpus, messages []chat.Message) (all []chat.Message) {
	var open []chat.ToolCall
	for _, m := range messages {
		if m.Role == "tool" {
			m.ToolCallID, open = open[0].ID, open[1:]
			if m.AsWritten.Given() {
				m.AsWritten = m.AsWritten.With("tool_call_id", chat.String(m.ToolCallID))
			}
		} else if len(m.ToolCalls) > 0 {
			m = c.WithCallIDs(all, m)
			open = m.ToolCalls
		}
		all = append(all, m)
	}
	return all
}

// conversations lists the cases, the smallest first, since a fault is reported on the first that shows it.
func conversations(c *corpus.Corpus) (all []*conversation) {
	add := func(name string, tools []chat.Tool, messages ...chat.Message) *conversation {
		all = append(all,
			&conversation{name: name, request: chat.Request{Tools: tools, Messages: numbered(c, messages)}})
		return all[len(all)-1]
	}
	one, two := []chat.Tool{tide}, []chat.Tool{tide, wind}
	round := func(name string, t chat.Tool, arguments string) *conversation {
		return add(name, []chat.Tool{t}, user(0), corpus.Calling(call(t, arguments)), result(0))
	}
	question := add("question", nil, user(0))
	add("system-message", nil, system(0), user(0))
	add("second-question", nil, user(0), answer(0), user(1))
	add("third-question", nil, system(0), user(0), answer(0), user(1), answer(1), user(2))
	add("one-tool", one, user(0))
	add("two-tools", two, user(0))
	add("system-message-and-tools", one, system(0), user(0))
	oneCall := add("one-call", one, user(0), calling(tide, 0), result(0))
	add("question-after-call", one, system(0), user(0), calling(tide, 0), result(0), answer(0), user(1))
	add("two-rounds", two, user(0), calling(tide, 0), result(0), calling(wind, 1), result(1))
	parallel := corpus.Calling(plainCall(tide, word("Value", 0)), plainCall(wind, word("Value", 1)))
	add("two-calls", two, user(0), parallel, result(0), result(1))
	three := corpus.Calling(append(parallel.ToolCalls[:2:2], plainCall(tide, word("Value", 2)))...)
	add("three-calls", two, user(0), three, result(0), result(1), result(2), answer(0), user(1))
	talking := calling(tide, 0)
	talking.Content = answer(0).Content
	add("content-and-call", one, user(0), talking, result(0))
	add("reasoning-and-call", one, user(0), reasoned(calling(tide, 0), 0), result(0))
	add("earlier-reasoning", nil, user(0), reasoned(answer(0), 0), user(1))

	add("detailed-schema", []chat.Tool{typed}, user(0))
	round("typed-arguments", typed, `{"zq_area":"ZqValueAZ","zq_count":7041,"zq_flag":true,`+
		`"zq_list":["ZqValueBZ","ZqValueCZ"],"zq_place":{"zq_quay":"ZqValueDZ"}}`)
	round("empty-arguments", typed, `{"zq_area":"ZqValueAZ","zq_count":0,"zq_flag":false,"zq_list":[],"zq_note":""}`)
	round("null-argument", typed, `{"zq_area":"ZqValueAZ","zq_note":null}`).unusual = true
	round("no-parameters", clock, `{}`).plain = oneCall
	add("awkward-argument", one, user(0), corpus.Calling(plainCall(tide, awkwardText("Value"))), result(0))
	add("awkward-result", one, user(0), calling(tide, 0), says("tool", awkwardText("Result")))
	add("json-result", one, user(0), calling(tide, 0), says("tool", `{"zq_height": "ZqResultAZ"}`))
	add("empty-result", one, user(0), calling(tide, 0), says("tool", "")).plain = oneCall
	add("awkward-messages", nil, says("system", awkwardText("System")), says("user", awkwardText("User")),
		says("assistant", awkwardText("Answer")), user(2))
	described := tide
	described.Description = word("Tool", 0) + ` a < b & "é" ` + word("Tool", 1)
	add("awkward-description", []chat.Tool{described}, user(0))

	add("content-parts", nil, inParts("user"))
	add("result-parts", one, user(0), calling(tide, 0), inParts("tool"))
	add("developer-message", nil, says("developer", word("System", 0)), user(0)).unusual = true
	add("later-system-message", nil, system(0), user(0), answer(0), system(1), user(1)).unusual = true
	add("two-questions-in-a-row", nil, user(0), user(1)).unusual = true
	add("question-after-result", one, user(0), calling(tide, 0), result(0), user(1)).unusual = true

	long := word("Result", 0) + strings.Repeat(" High water at noon.", 600) + " " + word("Result", 1)
	add("long-result", one, user(0), calling(tide, 0), says("tool", long)).long = true
	session, many := []chat.Message{user(0)}, []chat.Tool{tide}
	for n := range 20 {
		session = append(session, calling(tide, n), result(n), answer(n), user(n+1))
		many = append(many,
			tool(fmt.Sprintf("zq_%c_tool", 'a'+n), word("Other", n), property("zq_port", "string", ""), ""))
	}
	add("long-session", many, session...).long = true

	setting := func(name string, tools []chat.Tool, set func(chat.Request) chat.Request) *conversation {
		added := add(name, tools, user(0))
		added.request, added.setting = set(added.request), true
		return added
	}
	thinking := func(on bool) func(chat.Request) chat.Request {
		return func(r chat.Request) chat.Request { return c.Thinking(r, on) }
	}
	on := setting("thinking-on", nil, thinking(true))
	setting("thinking-off", nil, thinking(false)).opposite = &on.request
	setting("thinking-on-with-tools", one, thinking(true))
	setting("thinking-off-with-tools", one, thinking(false))
	efforts := map[string]*conversation{}
	for _, effort := range []string{"high", "medium", "low", "minimal", "none"} {
		efforts[effort] = setting("reasoning-effort-"+effort, nil, func(r chat.Request) chat.Request {
			r.ReasoningEffort = effort
			return r
		})
	}
	efforts["low"].opposite = &efforts["high"].request
	for _, c := range all {
		if c.unusual && len(c.request.Tools) > 0 {
			c.plain = oneCall
		} else if c.unusual || c.request.Messages[0].Role == "system" {
			c.plain = question
		}
	}
	return all
}
