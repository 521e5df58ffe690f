package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/schema/argumentgen"
	"github.com/tokenzero/tokenzero/replay"
)

// A keyword is slow if it multiplies a CPU time by slowFactor, and the result is long enough to matter.
const (
	slowFactor  = 10
	slowCompile = 500 * time.Millisecond
	slowMask    = time.Millisecond // for each token
)

// ladders grow a keyword's cost step by step. A case ends at its first slow
// step, since a compile in this process cannot be stopped.
var ladders = []struct {
	keyword string
	sizes   []int
	step    func(n int) (schema string, value chat.Value)
}{
	{"maxLength", []int{40, 200, 1000, 5000}, func(n int) (string, chat.Value) {
		return fmt.Sprintf(`{"type":"string","maxLength":%d}`, n), proseOf(min(n, 1000))
	}},
	{"minLength", []int{40, 200, 1000}, func(n int) (string, chat.Value) {
		return fmt.Sprintf(`{"type":"string","minLength":%d}`, n), proseOf(n + 1)
	}},
	{"pattern", []int{40, 200, 1000}, func(n int) (string, chat.Value) {
		return fmt.Sprintf(`{"type":"string","pattern":"^[a-z ]{1,%d}$"}`, n), proseOf(n)
	}},
	{"maxItems", []int{40, 500, 5000}, func(n int) (string, chat.Value) {
		return fmt.Sprintf(`{"type":"array","items":{"type":"integer"},"maxItems":%d}`, n), chat.Array(slices.Repeat([]chat.Value{chat.Int(7)}, 40)...)
	}},
	{"oneOf", []int{4, 6, 8, 10}, nestedOneOf},
}

// costlyKeywords are those that are timed in the user's tools.
var costlyKeywords = []string{"maxLength", "minLength", "pattern", "format", "maxItems", "minItems", "maxProperties", "patternProperties", "oneOf", "anyOf"}

func proseOf(length int) chat.Value {
	const words = "the tide is high at noon "
	return chat.String(strings.Repeat(words, length/len(words)+1)[:length-1] + "s")
}

// nestedOneOf wraps an integer, at each level, in a choice of two objects.
func nestedOneOf(depth int) (string, chat.Value) {
	schema, value := `{"type":"integer"}`, chat.Int(7)
	for range depth {
		const branch = `{"type":"object","properties":{%[1]q:%[2]s},"required":[%[1]q]}`
		schema = `{"oneOf":[` + fmt.Sprintf(branch, "a", schema) + "," + fmt.Sprintf(branch, "b", schema) + `]}`
		value = chat.Object().With("a", value)
	}
	return schema, value
}

func (s *schemaProbes) speedJobs() []job {
	var jobs []job
	for _, ladder := range ladders {
		jobs = append(jobs, job{"speed/" + ladder.keyword, func(t *trial) error {
			for _, n := range ladder.sizes {
				schema, value := ladder.step(n)
				err := s.timeKeyword(t, s.tool("tide", objectOf(schema)), chat.Object().With("port", value), ladder.keyword, fmt.Sprint(ladder.keyword, " of size ", n))
				// Nobody asked for this schema, so that it is too much for XGrammar is only worth knowing.
				if f, ok := errors.AsType[*fault](err); ok && f.Timing {
					slow := warningf("slow-compile", "with %s of size %d, %s", ladder.keyword, n, f.Message)
					slow.Timing = true
					t.report(f.generation, slow)
					return nil
				}
				if errors.Is(err, frontend.ErrRefused) && n > ladder.sizes[0] {
					t.notef("the front end turns down size %d", n)
					return nil
				}
				if err != nil || len(t.result.Findings) > 0 {
					return err
				}
			}
			return nil
		}})
	}
	for _, tool := range s.options.Tools {
		for _, keyword := range costlyKeywords {
			if withoutKeyword(tool.Parameters, keyword).Equal(tool.Parameters) {
				continue
			}
			jobs = append(jobs, job{fmt.Sprintf("speed/tool-%s-%s", tool.Name, keyword), func(t *trial) error {
				set, err := argumentgen.Generate(tool.Parameters, t.seed)
				if err != nil {
					return skipf("%v", err)
				}
				return s.timeKeyword(t, tool, set.Full, keyword, keyword)
			}})
		}
	}
	return jobs
}

// grammarCost is the CPU time of a grammar on the path that a server takes.
type grammarCost struct {
	generation    *generation
	compile, mask time.Duration // mask is for each token, and 0 if the grammar refuses the generation
}

// timeKeyword compares a tool's grammar with that of the same schema without a keyword.
func (s *schemaProbes) timeKeyword(t *trial, tool chat.Tool, arguments chat.Value, keyword, label string) error {
	with, err := s.cost(tool, arguments)
	if err != nil || with.compile < slowCompile && with.mask < slowMask {
		return err
	}
	tool.Parameters = withoutKeyword(tool.Parameters, keyword)
	without, err := s.cost(tool, arguments)
	if err != nil {
		return err
	}
	compare := func(cause, what string, slow, fast, least time.Duration) {
		if fast > 0 && slow >= least && slow >= slowFactor*fast {
			f := warningf(cause, "%s makes %s %d times slower: %v against %v", label, what, slow/fast, slow.Round(time.Microsecond), fast.Round(time.Microsecond))
			f.Timing = true
			t.report(with.generation, f)
		}
	}
	compare("slow-compile", "the compile", with.compile, without.compile, slowCompile)
	compare("slow-mask", "each mask", with.mask, without.mask, slowMask)
	return nil
}

func (s *schemaProbes) cost(tool chat.Tool, arguments chat.Value) (grammarCost, error) {
	request, err := s.requestFor(tool)
	if err != nil {
		return grammarCost{}, err
	}
	g, err := s.generateFrom(request, calling(chat.ToolCall{Name: tool.Name, Arguments: arguments.Spaced()}))
	if err != nil {
		return grammarCost{}, err
	}
	cost := grammarCost{generation: g}
	compiled, compileTime, err := s.compileEagerly(g)
	if err != nil {
		return cost, err
	}
	defer compiled.Close()
	cost.compile = compileTime
	m := compiled.NewMatcher()
	defer m.Close()
	start, _ := compiled.Start(g.ids)
	verdicts, err := m.TryAll([][]int{g.ids[start:]})
	if err == nil && verdicts[0].Outcome == replay.Accepted {
		cost.mask, err = compiled.Time(g.ids)
		cost.mask /= time.Duration(len(g.ids) - start)
	}
	return cost, blameGrammar(g, err)
}

// compileEagerly is [session.grammar] on the path that a server takes, with every mask up front. The caller closes the grammar.
func (s *session) compileEagerly(g *generation) (*replay.Grammar, time.Duration, error) {
	if _, err := s.grammar(g); err != nil {
		return nil, 0, err
	}
	compiler, err := s.compiler(g.rendered.StopIDs)
	if err != nil {
		return nil, 0, err
	}
	compiled, took, err := compiler.CompileEagerly(g.rendered.Grammar.Format)
	if err == nil && waits(g) {
		compiled = compiled.After(s.closer)
	}
	return compiled, took, blameGrammar(g, err)
}

// withoutKeyword removes a keyword at every depth of a schema. Of a choice, the first branch stays.
func withoutKeyword(s chat.Value, keyword string) chat.Value {
	strip := func(v chat.Value) chat.Value { return withoutKeyword(v, keyword) }
	if s.Kind() == chat.KindArray {
		return chat.ArrayOf(s.Items(), strip)
	} else if s.Kind() != chat.KindObject {
		return s
	}
	stripped := chat.Object()
	for _, m := range s.Members() {
		switch m.Key {
		case keyword:
			if branches := m.Value.Items(); len(branches) > 0 {
				for _, inner := range strip(branches[0]).Members() {
					stripped = stripped.With(inner.Key, inner.Value)
				}
			}
		case "properties", "patternProperties", "$defs", "definitions": // their keys are names, not keywords
			for _, named := range m.Value.Members() {
				m.Value = m.Value.With(named.Key, strip(named.Value))
			}
			stripped = stripped.With(m.Key, m.Value)
		case "enum", "const", "default", "examples":
			stripped = stripped.With(m.Key, m.Value)
		default:
			stripped = stripped.With(m.Key, strip(m.Value))
		}
	}
	return stripped
}
