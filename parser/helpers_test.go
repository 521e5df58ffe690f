package parser_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/standin"
	"github.com/tokenzero/tokenzero/parser"
	"github.com/tokenzero/tokenzero/vocab"
)

// shipped gives each family a case file, its own or a stand-in, for its vocabulary and its completions.
var shipped = sync.OnceValue(func() map[string]*cases.File {
	files, err := cases.Shipped()
	if err != nil {
		panic(err)
	}
	byFamily := map[string]*cases.File{}
	for _, f := range files {
		byFamily[f.Family] = f
	}
	byFamily["multi_format"], byFamily["hf"] = byFamily["k2_horizon"], byFamily["gemma4"]
	for _, f := range standin.Families() {
		if byFamily[f.Name] == nil {
			if byFamily[f.Name], err = standin.File(f); err != nil {
				panic(err)
			}
		}
	}
	return byFamily
})

var tools = []chat.Tool{
	{Name: "tide", Parameters: chat.MustParse(`{"type":"object","properties":{"port":{"type":"string"},"days":{"type":"integer"}}}`)},
	{Name: "stow"}, {Name: "ping"},
}

// A scene is a family, a request and the end of a prompt.
type scene struct {
	family         string
	request        string // JSON; tide, stow and ping are on offer unless it has tools
	prompt         string
	cutIsReasoning bool
}

type fataler interface{ Fatal(...any) }

func (s scene) start(t fataler) (*family.Processor, *vocab.Vocab) {
	file := shipped()[s.family]
	setup := family.Setup{Vocab: file.Vocab, StopIDs: file.StopIDs, PromptIDs: standin.Encode(file.Vocab, s.prompt), CutIsReasoning: s.cutIsReasoning}
	if s.request != "" {
		if err := setup.Request.UnmarshalJSON([]byte(s.request)); err != nil {
			t.Fatal(err)
		}
	}
	setup.Request.Messages = []chat.Message{{Role: "user"}}
	if setup.Request.Tools == nil {
		setup.Request.Tools = tools
	}
	if s.family == "hf" {
		template, _ := os.ReadFile("../internal/format/responsetemplate/testdata/gemma.json")
		setup.ResponseTemplate = chat.MustParse(string(template))
	}
	f, err := family.Lookup(s.family)
	if err != nil {
		t.Fatal(err)
	}
	p, err := f.Start(setup)
	if err != nil {
		t.Fatal(err)
	}
	return p, file.Vocab
}

// describe writes a message as `R "…" C "…" name{…}`, without the parts that are null.
func describe(m chat.Message) string {
	var parts []string
	if m.Reasoning != nil {
		parts = append(parts, fmt.Sprintf("R %q", *m.Reasoning))
	}
	if m.Content != nil {
		parts = append(parts, fmt.Sprintf("C %q", *m.Content))
	}
	for _, call := range m.ToolCalls {
		parts = append(parts, call.Name+call.Arguments)
	}
	return strings.Join(parts, " ")
}

// parseChunks feeds text and checks what must hold of any events: valid UTF-8, and valid JSON arguments.
func parseChunks(t fataler, p *family.Processor, finish string, chunks ...string) string {
	reader := p.NewParser()
	var events []parser.Event
	for _, chunk := range chunks {
		events = append(events, reader.FeedText(chunk)...)
	}
	for _, e := range append(events, reader.Finish(finish)...) {
		if !utf8.ValidString(e.Text) {
			t.Fatal(fmt.Sprintf("the delta %q is not UTF-8", e.Text))
		}
		if _, err := chat.Parse([]byte(e.Call.Arguments)); e.Kind == parser.Call && err != nil && !strings.Contains(err.Error(), "nested") {
			t.Fatal(fmt.Sprintf("the arguments %q: %v", e.Call.Arguments, err))
		}
	}
	return describe(reader.Message())
}

type example struct{ output, want string }

// expect parses each example whole, at every two-way cut, and token by token.
func (s scene) expect(t *testing.T, finish string, examples ...example) {
	t.Helper()
	p, v := s.start(t)
	for _, e := range examples {
		for cut := range len(e.output) + 1 {
			if got := parseChunks(t, p, finish, e.output[:cut], e.output[cut:]); got != e.want {
				t.Errorf("%s, %q cut at %d:\n got %s\nwant %s", s.family, e.output, cut, got, e.want)
				break
			}
		}
		reader := p.NewParser()
		for _, id := range standin.Encode(v, e.output) {
			reader.Feed(id)
		}
		reader.Finish(finish)
		if got := describe(reader.Message()); got != e.want {
			t.Errorf("%s, %q by token:\n got %s\nwant %s", s.family, e.output, got, e.want)
		}
	}
}
