package mutate_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/dev/shipped"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/mutate"
	"github.com/tokenzero/tokenzero/replay"
)

// awkward are calls in which names, keys, values and markup are easily taken for one another.
var awkward = []struct{ name, properties, required, arguments string }{
	{"name", `"name":{"type":"string"},"type":{"type":"string"},"string":{"type":"integer"}`, `"name","type","string"`, `{"name": "name", "type": "", "string": 3}`},
	{"get", `"html":{"type":"string"},"code":{"type":"string"}`, `"html"`, `{"html": "<b>code</b> {\"code\": 1}", "code": "a < b > c\nd"}`},
	{"get_all", `"at":{"type":"object","properties":{"x":{"type":"integer"},"tags":{"type":"array","items":{"type":"string"}}},"required":["x"],"additionalProperties":false}`, `"at"`, `{"at": {"x": 3, "tags": ["é", "🦭"]}}`},
	{"pick", `"mode":{"enum":["fast","slow"]},"n":{"type":["integer","string"]},"any":{}`, `"mode","n"`, `{"mode": "fast", "n": 1, "any": "1"}`},
	{"flags", `"on":{"type":"boolean"},"ratio":{"anyOf":[{"type":"number"},{"type":"null"}]}`, `"on"`, `{"on": true, "ratio": 0.5}`},
}

func awkwardFile(t *testing.T, known *family.Family) *cases.File {
	m, err := model.Open(t.Context(), known.Models[0], model.Options{Dir: testenv.Models(t)})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	request := chat.Request{Messages: []chat.Message{{Role: "user", Content: new("Go.")}}}
	request.TemplateArgs, _ = known.Thinking(true)
	for _, call := range awkward {
		parameters := fmt.Sprintf(`{"type":"object","properties":{%s},"required":[%s]}`, call.properties, call.required)
		request.Tools = append(request.Tools, chat.Tool{Name: call.name, Description: "A tool.", Parameters: chat.MustParse(parameters)})
	}
	f := cases.New(m)
	f.Vocab = m.Vocab()
	for i, call := range awkward {
		x := shipped.Conversation{Variant: call.name, Request: request, Message: chat.Message{Role: "assistant", Reasoning: new("Use " + call.name + ".")}}
		for n := range 2 {
			x.Message.ToolCalls = append(x.Message.ToolCalls, chat.ToolCall{ID: fmt.Sprintf("functions.%s:%d", call.name, n), Name: call.name, Arguments: call.arguments})
		}
		x.Request.ToolChoice.Mode = chat.Required
		if i%2 == 0 {
			x.Request.ToolChoice.Mode, x.Message.Content = chat.Auto, new("I use "+call.name+" {twice}.")
		}
		x.Message = known.Limits.Fit(x.Message)
		c, err := shipped.Record(m, x)
		if err != nil {
			t.Fatal(err)
		}
		processor, err := known.Start(f.Setup(c))
		if err != nil {
			t.Fatal(err)
		}
		g, err := processor.Grammar()
		if err != nil {
			t.Fatal(err)
		}
		c.Grammar = &g
		f.Cases = append(f.Cases, c)
	}
	f.Embed(m.Vocab())
	return f
}

func TestAwkwardCallsRaiseNoFalseAlarm(t *testing.T) {
	for _, known := range family.All() {
		if len(known.Models) == 0 {
			continue
		}
		t.Run(known.Name, func(t *testing.T) {
			t.Parallel()
			f := awkwardFile(t, known)
			for _, r := range results(run(t, f, replay.Options{})) {
				if i := slices.IndexFunc(r.Findings, func(f finding.Finding) bool { return f.Severity == finding.Error }); i >= 0 {
					t.Errorf("%s: %s", r.Case, r.Findings[i].Message)
				} else if r.Skipped != "" {
					t.Errorf("%s was skipped: %s", r.Case, r.Skipped)
				}
			}
			for _, r := range results(run(t, stranger(f), replay.Options{})) {
				if r.Failed() {
					t.Errorf("as an unknown family, %s: %s", r.Case, r.Findings[0].Message)
				}
			}
		})
	}
}

// FuzzCompletion takes apart a damaged generation, which a grammar with free text beside it still accepts.
func FuzzCompletion(f *testing.F) {
	files, err := cases.ReadAll(shippedDir)
	if err != nil {
		f.Fatal(err)
	}
	for i := range files {
		f.Add(uint8(i), uint8(0), uint16(90+i), uint8(7), `{"a": <b>`, i%2 == 0)
	}
	f.Fuzz(func(t *testing.T, fileIndex, caseIndex uint8, at uint16, cut uint8, text string, bare bool) {
		file := *files[int(fileIndex)%len(files)]
		c := file.Cases[int(caseIndex)%len(file.Cases)]
		start := int(at) % len(c.Completion)
		c.Completion = c.Completion[:start] + text + c.Completion[min(len(c.Completion), start+int(cut)):]
		ids, err := file.Vocab.SpellBytes(c.Completion)
		if err != nil {
			t.Skip(err)
		}
		c.IDs = append(ids, file.StopIDs[0])
		c.Grammar = &grammar.Grammar{Format: grammar.Or(c.Grammar.Format, grammar.Text()), Coverage: grammar.FromTokenZero}
		file.Cases = []cases.Case{c}
		if bare {
			stranger(&file)
		}
		for _, m := range run(t, &file, replay.Options{})[0].Mutants {
			if m.First > m.Last || m.Fate == mutate.Killed && m.Verdict.Index < m.First {
				t.Errorf("%+v", m)
			}
		}
	})
}
