package check

import (
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/schema/argumentgen"
)

// maxBaseArguments is the bytes above which walks set out from a tool's required arguments alone. Each byte costs a mask.
const maxBaseArguments = 512

func init() {
	register(Check{
		Name: "sample",
		Doc:  "Seeded random walks through the mask never get stuck, and parse to calls that fit the schema and the tool choice.",
		plan: planSample,
	})
}

// samplingSchema has every JSON type, and only keywords that any format can enforce.
const samplingSchema = `{"type":"object","properties":{"at":{"type":"object","properties":{"x":{"type":"number"}},"required":["x"]},` +
	`"days":{"type":"integer"},"more":{"type":"object","additionalProperties":true},"open":{"type":"boolean"},"port":{"type":"string"},` +
	`"rank":{"type":["integer","null"]},"tags":{"type":"array","items":{"type":"string"}},"unit":{"type":"string","enum":["feet","metres"]}},` +
	`"required":["port"],"additionalProperties":false}`

// samplingCase is a request with a good answer, from which walks set out.
type samplingCase struct {
	name      string
	request   chat.Request
	message   chat.Message
	forbidden []chat.Message // what the request rules out, and a short walk would not come upon
}

func planSample(s *session) ([]job, error) {
	var jobs []job
	for _, c := range s.samplingCases() {
		jobs = append(jobs, job{c.name, func(t *trial) error { return t.sampleFrom(c) }})
	}
	for _, tool := range s.options.Tools {
		jobs = append(jobs, job{"required/tool-" + tool.Name, func(t *trial) error {
			set, err := argumentgen.Generate(tool.Parameters, s.seed)
			if err != nil {
				return skipf("%v", err)
			} else if set.Full.Kind() != chat.KindObject {
				return errNoObject
			}
			arguments := set.Full.Spaced()
			if len(arguments) > maxBaseArguments {
				arguments = set.Minimal.Spaced()
			}
			tool.Strict = s.strict
			return t.sampleFrom(samplingCase{
				request: forcing(s.ask(tool), chat.Required, ""), message: calling(chat.ToolCall{Name: tool.Name, Arguments: arguments}),
			})
		}})
	}
	return jobs, nil
}

func (s *session) samplingCases() []samplingCase {
	tide := func(arguments string) chat.ToolCall { return chat.ToolCall{Name: "tide", Arguments: arguments} }
	ping := chat.ToolCall{Name: "ping", Arguments: "{}"}
	plain := tideCall(sampleValue)
	request := s.ask(s.tool("tide", samplingSchema), s.tool("ping", `{"type":"object","properties":{},"additionalProperties":false}`))
	required := forcing(request, chat.Required, "")
	answer := chat.Message{Role: "assistant", Content: new(sampleContent)}

	thinking, talkative := request, calling(plain)
	talkative.Content = new(sampleContent)
	if s.family != nil {
		talkative = s.family.Limits.Fit(talkative)
	}
	if _, err := s.generate(s.example("auto/reasoning")); err == nil {
		thinking, talkative.Reasoning = s.thinking(request, true), new(sampleReasoning)
	}
	serial := required
	serial.ParallelToolCalls = new(false)
	loose := forcing(s.ask(s.tide()), chat.Required, "")
	loose.Tools[0].Strict = new(false)
	format := s.example("response-format/schema")

	return []samplingCase{
		{name: "auto/one-call", request: request, message: calling(plain)},
		{name: "auto/everything", request: thinking, message: talkative},
		{name: "required/every-type", request: required, forbidden: []chat.Message{answer},
			message: calling(tide(`{"at": {"x": 1.5}, "days": 2, "more": {"k": 1}, "port": "Cork", "rank": 3, "tags": ["high"], "unit": "feet"}`))},
		{name: "required/not-parallel", request: serial, message: calling(plain), forbidden: []chat.Message{calling(plain, plain)}},
		{name: "required/loose-tool", request: loose, message: calling(plain)},
		// A string that looks like a number shows whether markup can change its type.
		{name: "named/number-like-string", request: forcing(request, chat.Named, "tide"), message: calling(tideCall("77")),
			forbidden: []chat.Message{calling(ping), answer}},
		{name: format.name, request: format.request, message: format.message},
	}
}
