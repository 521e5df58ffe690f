package witness_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/snapshot/witness"
	"github.com/tokenzero/tokenzero/replay"
)

const schemas = `{
"move": {"type":"object","properties":{"source":{"type":"string"},"target":{"type":"string"}},"required":["source","target"]},
"edit": {"type":"object","properties":{"path":{"type":"string"},"edits":{"type":"array","items":{"type":"object",
	"properties":{"old":{"type":"string"},"new":{"type":"string"}},"required":["old","new"]}}},"required":["path","edits"]},
"head": {"type":"object","properties":{"path":{"type":"string"},"lines":{"type":"number"},"by":{"enum":["name","size"]}},"required":["path"]},
"book": {"type":"object","properties":{"id":{"type":"string","format":"uuid"},"code":{"type":"string","minLength":9,"maxLength":12},
	"days":{"type":"integer","minimum":1,"maximum":365},"note":{"type":"string","maxLength":20},
	"tags":{"type":"array","items":{"type":"string"},"maxItems":8}},"required":["id","code","days"]}}`

// calls returns a grammar of several tools, in JSON or with XML's parameters.
func calls(style string) grammar.Format {
	var tags []grammar.Format
	for _, tool := range chat.MustParse(schemas).Members() {
		begin, end := `<tool_call>{"name": "`+tool.Key+`", "arguments": `, "}\n</tool_call>"
		if style != "json" {
			begin, end = "<tool_call><function="+tool.Key+">\n", "\n</function>\n</tool_call>"
		}
		tags = append(tags, grammar.Tag(begin, grammar.Schema(tool.Value, style), end))
	}
	return grammar.Sequence(grammar.Tag("", grammar.Text(), "</think>"), grammar.Triggered([]string{"<tool_call>"}, tags))
}

func replacing(pairs ...string) func(grammar.Format) grammar.Format {
	return func(f grammar.Format) grammar.Format {
		text := f.Value().String()
		for i := 0; i < len(pairs); i += 2 {
			text = strings.Replace(text, pairs[i], pairs[i+1], 1)
		}
		return must(grammar.Decode(chat.MustParse(text)))
	}
}

func withTags(change func([]chat.Value) []chat.Value) func(grammar.Format) grammar.Format {
	return func(f grammar.Format) grammar.Format {
		return f.Rewrite(func(node grammar.Format) grammar.Format {
			if tags := node.Get("tags").Items(); tags != nil {
				return node.With("tags", chat.Array(change(slices.Clone(tags))...))
			}
			return node
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestEachChangeOfWhatAGrammarAdmitsGetsACheckedWitness(t *testing.T) {
	m := testmodel.Tiny(t)
	finder := must(witness.NewFinder(m.Vocab(), m.StopIDs(), nil))
	defer finder.Close()
	compiler := must(replay.NewCompiler(m.Vocab(), m.StopIDs(), nil))
	defer compiler.Close()
	admits := func(f grammar.Format, ids []int) bool {
		return must(must(compiler.Compile(f)).WalkAll([][]int{ids}))[0].Outcome == replay.Accepted
	}
	for name, c := range map[string]struct {
		change   func(grammar.Format) grammar.Format
		admitted bool
		holds    string
	}{
		"a tool is gone":           {withTags(func(tags []chat.Value) []chat.Value { return tags[1:] }), false, "move"},
		"an end loses its newline": {replacing(`\n</tool_call>`, `</tool_call>`), true, "move"},
		"one call ends the turn":   {replacing(`"triggers"`, `"stop_after_first":true,"triggers"`), false, "</tool_call>"},
		"a key is optional":        {replacing(`["source","target"]`, `["source"]`), true, "move"},
		"a nested key is optional": {replacing(`["old","new"]`, `["old"]`), true, "old"},
		"a number must be whole":   {replacing(`"number"`, `"integer"`), false, "lines"},
		"an enum grows":            {replacing(`"size"]`, `"size","sign"]`), true, "sign"},
		"maximum grows":            {replacing(`365`, `366`), true, "366"},
		"maxLength grows":          {replacing(`"maxLength":20`, `"maxLength":21`), true, "note"},
		"maxItems grows":           {replacing(`"maxItems":8`, `"maxItems":9`), true, "tags"},
		"minLength grows":          {replacing(`"minLength":9`, `"minLength":10`), false, "code"},
	} {
		for _, style := range []string{"json", "qwen_xml"} {
			was := calls(style)
			now := c.change(was)
			found := must(finder.Of(t.Context(), was, now, witness.Edits(was, now)[0]))
			if !slices.ContainsFunc(found, func(w witness.Witness) bool {
				return w.Admitted == c.admitted && strings.Contains(m.Vocab().Decode(w.IDs), c.holds)
			}) {
				t.Errorf("%s, in %s: got %v", name, style, found)
			}
			for _, w := range found {
				if admits(now, w.IDs) != w.Admitted || admits(was, w.IDs) == w.Admitted {
					t.Errorf("%s, in %s: %q is no witness", name, style, m.Vocab().Decode(w.IDs))
				}
			}
		}
	}
}

func TestTagsInAnotherOrderAreNoEdit(t *testing.T) {
	was := calls("json")
	now := withTags(func(tags []chat.Value) []chat.Value { slices.Reverse(tags); return tags })(was)
	if edits := witness.Edits(was, now); len(edits) > 0 {
		t.Errorf("got %v", edits)
	}
}

func TestOneEditDoesNotHideAnother(t *testing.T) {
	m, was := testmodel.Tiny(t), calls("json")
	finder := must(witness.NewFinder(m.Vocab(), m.StopIDs(), nil))
	defer finder.Close()
	now := replacing(`}],"excludes":[]`, `}],"excludes":["!!"]`, `["old","new"]`, `["old"]`)(was)
	var texts []string
	for _, edit := range witness.Edits(was, now) {
		for _, w := range must(finder.Of(t.Context(), was, now, edit)) {
			texts = append(texts, m.Vocab().Decode(w.IDs))
		}
	}
	if all := strings.Join(texts, "\n"); len(texts) != 2 || !strings.Contains(all, "!!") || !strings.Contains(all, `"old"`) {
		t.Errorf("got %q", texts)
	}
}
