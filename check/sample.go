package check

import (
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/instance"
	"github.com/tokenzero/tokenzero/internal/safetext"
	"github.com/tokenzero/tokenzero/internal/sample"
	"github.com/tokenzero/tokenzero/internal/schema"
	"github.com/tokenzero/tokenzero/replay"
)

const (
	walksPerFork = 3
	maxWalks     = 150 // of one case, for each unit of effort
)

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

// samplingPhrases are written into free text, beside the format's markers.
var samplingPhrases = []string{" ", "\n", "\t", `"`, `\`, `\"`, `\u00e9`, "}", "]", ",", "a < b & c", "潮🦭", "77", "null", `{"x": 3}`}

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
			set, err := instance.Generate(tool.Parameters, s.seed)
			if err != nil {
				return skipf("%v", err)
			} else if set.Full.Kind() != chat.KindObject {
				return errNoObject
			}
			tool.Strict = s.strict
			return t.sampleFrom(samplingCase{
				request: forcing(s.ask(tool), chat.Required, ""), message: calling(chat.ToolCall{Name: tool.Name, Arguments: set.Full.Spaced()}),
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

// sampler is one case of the sample check while it runs.
type sampler struct {
	*trial
	*sample.Walker
	base     *generation
	shape    walkShape // of the base
	lead     string    // the markup before a tool's name
	unparsed error     // why walks cannot be parsed

	validators memo[string, *schema.Validator]
}

func (t *trial) sampleFrom(c samplingCase) error {
	g, err := t.generateFrom(c.request, c.message)
	if err != nil {
		return err
	}
	if verdict, err := t.walk(g); err != nil {
		return err
	} else if verdict.Outcome != replay.Accepted {
		return skipf("the front end's own grammar forbids the template's output, or never applies to it")
	}
	return t.withCursor(g, func(cursor *sample.Cursor) error {
		s := &sampler{trial: t, base: g, Walker: &sample.Walker{Cursor: cursor, Vocab: t.vocab, Encode: t.model.Encode, Random: t.random(), Base: g.ids}}
		for _, phrase := range slices.Concat(samplingPhrases, t.markers) {
			if ids, err := t.model.Encode(phrase); err == nil && len(ids) > 0 {
				s.Phrases = append(s.Phrases, ids)
			}
		}
		s.lead = s.nameLead()
		if s.shape, err = s.shapeOf(g.ids); err != nil {
			return err
		}
		switch f, err := s.judge(g.ids); {
		case isSkip(err):
			s.unparsed = err
		case err != nil:
			return err
		case len(c.message.ToolCalls) > 0 && s.shape.calls == 0:
			s.unparsed = skipf("the grammar does not constrain the template's call")
		case f.Cause != "":
			s.unparsed = skipf("the parser fails on the template's own output")
		}
		return s.run(c.forbidden)
	})
}

func (s *sampler) run(forbidden []chat.Message) error {
	forks, err := s.Survey()
	if err != nil {
		return err
	}
	for _, message := range forbidden {
		g, err := s.generateFrom(s.base.request, message)
		admitted := false
		if err == nil {
			admitted, err = s.Cursor.Admits(g.ids)
		}
		if admitted {
			at := commonPrefix(g.ids, s.base.ids)
			err = s.examine(sample.Walk{IDs: g.ids, From: at, To: len(g.ids) - 1, End: sample.Finished})
		}
		if err != nil && !isSkip(err) {
			return err
		}
	}
	s.Random.Shuffle(len(forks), func(i, j int) { forks[i], forks[j] = forks[j], forks[i] })
	walks, finished := min(walksPerFork*len(forks), maxWalks)*s.effort, 0
	for i := range walks {
		walk, err := s.Wander(forks[i%len(forks)])
		if err == nil {
			err = s.examine(walk)
		}
		if err != nil {
			return err
		}
		if walk.End == sample.Finished {
			finished++
		}
	}
	s.notef("%d of %s finished, with seed %d", finished, count(walks, "walk"), s.seed)
	switch {
	case s.unparsed != nil:
		return skipf("walks were checked only for dead ends, as %v", s.unparsed)
	case finished == 0 && walks > 0:
		return skipf("no walk could be steered to an end")
	}
	return nil
}

// examine judges a walk, and reports the first failure of each cause, shrunk.
func (s *sampler) examine(walk sample.Walk) error {
	judge := s.judge
	switch {
	case walk.End == sample.DeadEnd:
		judge = s.judgeDeadEnd
	case walk.End == sample.Abandoned, s.unparsed != nil:
		return nil
	}
	f, err := judge(walk.IDs)
	if err != nil || f.Cause == "" || slices.ContainsFunc(s.result.Findings, func(old finding.Finding) bool { return old.Cause == f.Cause }) {
		return err
	}
	walk, err = s.Shrink(walk, func(ids []int) (bool, error) {
		smaller, err := judge(ids)
		if smaller.Cause == f.Cause {
			f = smaller
		}
		return smaller.Cause == f.Cause, err
	})
	if err != nil {
		return err
	}
	g := s.base.with(walk.IDs)
	if at := min(walk.From, len(walk.IDs)-1); at >= 0 {
		f = f.At(at, walk.IDs[at])
	}
	f.Message = fmt.Sprintf("the grammar admits %q (seed %d), and %s", safetext.Tail(s.text(g), 240), s.seed, f.Message)
	f.Repro = &finding.Repro{Seed: &s.seed}
	if walk.End == sample.Finished {
		g = g.parsed()
	}
	s.report(g, f)
	return nil
}

func (s *sampler) judgeDeadEnd(ids []int) (finding.Finding, error) {
	if stuck, err := s.Stuck(ids); !stuck {
		return finding.Finding{}, err
	}
	return errorf("dead-end", "no token may follow, not even a stop token"), nil
}
