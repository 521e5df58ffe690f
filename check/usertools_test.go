package check_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/format/schema"
)

const userCases = "/tool/|/tool-.*-(minimal|full|awkward)$|^[^/]*/required/tool-|all-tools"

// manyTools returns tools with keys of their own and few shapes. Every third has a bound, and the last a key with a space.
func manyTools(n int) (tools []chat.Tool, bounded []string) {
	for i := range n {
		name, key, count := fmt.Sprint("job", i), fmt.Sprint("place", i), `{"type":"integer"}`
		if i%3 == 0 {
			count = `{"$ref":"#/$defs/Few"}`
			bounded = append(bounded, name)
		}
		if i == n-1 {
			key = "last place"
		}
		tools = append(tools, chat.Tool{Name: name, Parameters: chat.MustParse(fmt.Sprintf(
			`{"type":"object","properties":{%q:{"type":"string"},"count%d":%s},"required":[%[1]q],"$defs":{"Few":{"type":"integer","maximum":9}}}`, key, i, count))})
	}
	return tools, bounded
}

// toolsByCause lists the tools that the findings of each cause are reported under.
func toolsByCause(results []finding.Result) map[string][]string {
	tools := map[string][]string{}
	for _, r := range results {
		for _, f := range r.Findings {
			tools[f.Kind().String()] = slices.Compact(slices.Sorted(slices.Values(append(tools[f.Kind().String()], r.Tools...))))
		}
	}
	return tools
}

func TestCheckingEachShapeOnceLosesNoFinding(t *testing.T) {
	m := rig.Tiny(t)
	tools, bounded := manyTools(12)
	f := rig.FrontEnd{Model: m, Node: rig.SwapNodes("json_schema", func(node grammar.Format) grammar.Format {
		return node.With("json_schema", schema.Rewrite(node.Get("json_schema"), func(s chat.Value, _ string) chat.Value { return s.Without("maximum") }))
	}), Reply: func(_ frontend.Output, reply *frontend.Reply) error {
		for i, call := range reply.Message.ToolCalls {
			reply.Message.ToolCalls[i].Arguments = strings.Replace(call.Arguments, "place7", "place", 1) // no shape tells this tool apart
		}
		return nil
	}}
	options := check.Options{Model: m, FrontEnd: f, Only: []string{"schema", "values"}, Keep: rig.Matching(userCases), Tools: tools}
	split := toolsByCause(rig.Run(t, options))
	options.Tier, options.Keep = "full", rig.Matching("(auto|required)/tool-|tiny-model/tool/") // at which each of the twelve is checked whole
	if whole := toolsByCause(rig.Run(t, options)); fmt.Sprint(split) != fmt.Sprint(whole) || len(whole) < 3 {
		t.Errorf("by shape: %v\nwhole:    %v", split, whole)
	}
	slices.Sort(bounded)
	if !slices.Equal(split["keyword-dropped"], bounded) {
		t.Errorf("the dropped bound is reported under %v, want %v", split["keyword-dropped"], bounded)
	}
}

func TestAToolOfKnownShapesCostsTwoRequests(t *testing.T) {
	m := rig.Tiny(t)
	requests := func(n int) int64 {
		var count atomic.Int64
		f := rig.FrontEnd{
			Model:    m,
			Rendered: func(chat.Request, *frontend.Rendered) error { count.Add(1); return nil },
			Reply:    func(frontend.Output, *frontend.Reply) error { count.Add(1); return nil },
			Stream: func(_ frontend.Output, lengths []int, _ *frontend.Stream) error {
				count.Add(int64(len(lengths)))
				return nil
			},
		}
		tools, _ := manyTools(n)
		rig.WantSound(t, rig.Run(t, check.Options{Model: m, FrontEnd: f, Only: []string{"template", "values", "chunking", "schema"}, Keep: rig.Matching(userCases), Tools: tools}))
		return count.Load()
	}
	if few, many := requests(12), requests(42); many-few > 30*2+10 { // the last tool's longer name streams in more tokens
		t.Errorf("12 tools take %d requests, and 42 take %d", few, many)
	}
}

func TestOneAwkwardKeywordLeavesTheRestOfAToolChecked(t *testing.T) {
	m := rig.Tiny(t)
	for property, want := range map[string]string{
		`{"type":"string","maxLength":30,"pattern":"[a-"}`:                    "pattern at /properties/port is not judged",
		`{"type":"string","maxLength":30,"pattern":"^(a|b)\\1$"}`:             "pattern at /properties/port is not judged",
		`{"type":"integer","$ref":"https://example.com/port.json"}`:           "another document",
		`{"type":"array","items":[{"type":"number"},{"type":"string"}]}`:      "items at /properties/port is not judged, and the other cases go without it: XGrammar cannot compile it",
		`{"type":"string","pattern":"^(?!x)[a-z]{1,1200}$","minLength":1}`:    "",
		`{"type":"string","maxLength":30,"pattern":"^a$","format":"unknown"}`: "",
	} {
		tool := chat.Tool{Name: "f", Parameters: chat.MustParse(corpus.ObjectOf(property))}
		results := rig.Run(t, check.Options{Model: m, FrontEnd: rig.FrontEnd{Model: m}, Only: []string{"schema", "values"}, Keep: rig.Matching(userCases), Tools: []chat.Tool{tool}})
		rig.WantSound(t, results)
		var skips []string
		for _, r := range results {
			if r.Skipped != "" {
				skips = append(skips, r.Skipped)
			}
		}
		if len(skips) != min(len(want), 1) || !strings.Contains(strings.Join(skips, ""), want) {
			t.Errorf("%s: the skips are %q, want %q", property, skips, want)
		}
	}
}

func TestWhatXGrammarCannotDoIsALimitOfTheTool(t *testing.T) {
	m := rig.TinyAs(t, "qwen3_5")
	tools := []chat.Tool{
		{Name: "ahead", Parameters: chat.MustParse(corpus.ObjectOf(`{"type":"string","pattern":"^(?!-)[a-z-]+$"}`))},
		{Name: "beside", Parameters: chat.MustParse(corpus.ObjectOf(
			`{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"],"anyOf":[{"properties":{"k":{"const":1}},"required":["k"]}]}`))},
	}
	options := check.Options{Model: m, FrontEnd: rig.FrontEnd{Model: m}, Only: []string{"template", "schema"}, Keep: rig.Matching(userCases), Tools: tools}
	results := rig.Run(t, options)
	rig.WantSound(t, results)
	if got := toolsByCause(results); !slices.Equal(got["valid-refused (engine)"], []string{"beside"}) || got["schema-unsupported (engine)"] != nil {
		t.Errorf("our own front end: %v", got)
	}
	// This one hands XGrammar the lookahead, as servers do.
	options.Tools, options.FrontEnd = tools[:1], rig.FrontEnd{Model: m, Rendered: func(request chat.Request, r *frontend.Rendered) error {
		if r.Grammar != nil && len(request.Tools) == 1 {
			r.Grammar = &grammar.Grammar{Coverage: r.Grammar.Coverage, Format: r.Grammar.Format.Rewrite(rig.SwapNodes("json_schema", func(node grammar.Format) grammar.Format {
				return node.With("json_schema", request.Tools[0].Parameters)
			}))}
		}
		return nil
	}}
	results = rig.Run(t, options)
	rig.WantSound(t, results)
	if got := toolsByCause(results); !slices.Equal(got["schema-unsupported (engine)"], []string{"ahead"}) {
		t.Errorf("a server: %v", got)
	}
}
