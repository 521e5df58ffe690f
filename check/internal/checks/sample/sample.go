package sample

import (
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/format/schema/argumentgen"
)

// maxBaseArguments is the bytes above which walks set out from a tool's required arguments alone. Each byte costs a
// mask.
const maxBaseArguments = 512

// samplingSchema has every JSON type, and only keywords that any format can enforce.
const samplingSchema = `{"type":"object","properties":{
	"at":   {"type":"object","properties":{"x":{"type":"number"}},"required":["x"]},
	"days": {"type":"integer"},
	"more": {"type":"object","additionalProperties":true},
	"open": {"type":"boolean"},
	"port": {"type":"string"},
	"rank": {"type":["integer","null"]},
	"tags": {"type":"array","items":{"type":"string"}},
	"unit": {"type":"string","enum":["feet","metres"]}
},"required":["port"],"additionalProperties":false}`

const noParameters = `{"type":"object","properties":{},"additionalProperties":false}`

// samplingCase is a request with a good answer, from which walks set out.
type samplingCase struct {
	name      string
	request   chat.Request
	message   chat.Message
	forbidden []chat.Message // what the request rules out, and a short walk would not come upon
	walks     int            // as a rule; 0 means maxWalks
}

func plan(p *pass.Pass) ([]pass.Job, error) {
	var jobs []pass.Job
	for _, c := range samplingCases(p) {
		jobs = append(jobs, pass.Job{Name: c.name, Tier: corpus.Default, Run: c.run})
	}
	for _, part := range p.Corpus.User.Parts {
		run := func(t *pass.Trial) error { return sampleTool(t, part.Tool) }
		name := "required/tool-" + part.Name
		jobs = append(jobs, pass.Job{Name: name, Tier: corpus.Default, Tools: part.Tools, Run: run})
	}
	return jobs, nil
}

// sampleTool walks from a call of one of the user's tools.
func sampleTool(t *pass.Trial, tool chat.Tool) error {
	set, err := argumentgen.Examples(tool.Parameters, t.Seed)
	if err != nil {
		return outcome.Skipf("%v", err)
	}
	arguments := set.Full.Spaced()
	if len(arguments) > maxBaseArguments {
		arguments = set.Minimal.Spaced()
	}
	call := chat.ToolCall{Name: tool.Name, Arguments: arguments}
	c := samplingCase{request: t.Requiring(tool), message: corpus.Calling(call)}
	if user := t.Corpus.User; user.Split {
		c.walks = max(minPartWalks, walksOfAllParts/len(user.Parts))
	}
	return c.run(t)
}

func samplingCases(p *pass.Pass) []samplingCase {
	tide := func(arguments string) chat.ToolCall { return chat.ToolCall{Name: "tide", Arguments: arguments} }
	ping := chat.ToolCall{Name: "ping", Arguments: "{}"}
	plain := corpus.TideCall(corpus.Value)
	request := p.Corpus.Ask(p.Strict(corpus.Tool("tide", samplingSchema)), p.Strict(corpus.Tool("ping", noParameters)))
	required := corpus.Forcing(request, chat.Required, "")
	answer := chat.Message{Role: "assistant", Content: new(corpus.Content)}

	thinking, talkative := request, corpus.Calling(plain)
	talkative.Content = new(corpus.Content)
	if p.Family != nil {
		talkative = p.Family.Limits.Fit(talkative)
	}
	if _, err := p.Writer.Write(p.Corpus.Basic(corpus.Auto, corpus.Thinks|corpus.Calls)); err == nil {
		thinking, talkative.Reasoning = p.Corpus.Thinking(request, true), new(corpus.Reasoning)
	}
	serial := required
	serial.ParallelToolCalls = new(false)
	loose := corpus.Forcing(p.Corpus.Ask(corpus.Tide()), chat.Required, "")
	loose.Tools[0].Strict = new(false)
	format := p.Corpus.Basic(corpus.JSONAnswer, corpus.Says)

	return []samplingCase{
		{name: "auto/one-call", request: request, message: corpus.Calling(plain)},
		{name: "auto/everything", request: thinking, message: talkative},
		{
			name: "required/every-type", request: required, forbidden: []chat.Message{answer},
			message: corpus.Calling(tide(`{"at": {"x": 1.5}, "days": 2, "more": {"k": 1}, ` +
				`"port": "Cork", "rank": 3, "tags": ["high"], "unit": "feet"}`)),
		},
		{
			name: "required/not-parallel", request: serial, message: corpus.Calling(plain),
			forbidden: []chat.Message{corpus.Calling(plain, plain)},
		},
		{name: "required/loose-tool", request: loose, message: corpus.Calling(plain)},
		// A string that looks like a number shows whether markup can change its type.
		{
			name: "named/number-like-string", request: corpus.Forcing(request, chat.Named, "tide"),
			message: corpus.Calling(corpus.TideCall("77")), forbidden: []chat.Message{corpus.Calling(ping), answer},
		},
		{name: format.Name, request: format.Request, message: format.Message},
	}
}
