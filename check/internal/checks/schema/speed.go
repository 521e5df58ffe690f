package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/judge"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/corpus/usertools"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/format/schema/argumentgen"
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
		items := slices.Repeat([]chat.Value{chat.Int(7)}, 40)
		return fmt.Sprintf(`{"type":"array","items":{"type":"integer"},"maxItems":%d}`, n), chat.Array(items...)
	}},
	{"oneOf", []int{4, 6, 8, 10}, NestedOneOf},
}

// costlyKeywords are those that are timed in the user's tools.
var costlyKeywords = []string{
	"maxLength", "minLength", "pattern", "format", "maxItems", "minItems", "maxProperties", "patternProperties",
	"oneOf", "anyOf",
}

func proseOf(length int) chat.Value {
	const words = "the tide is high at noon "
	return chat.String(strings.Repeat(words, length/len(words)+1)[:length-1] + "s")
}

// NestedOneOf wraps an integer, at each level, in a choice of two objects.
func NestedOneOf(depth int) (string, chat.Value) {
	schema, value := `{"type":"integer"}`, chat.Int(7)
	for range depth {
		const branch = `{"type":"object","properties":{%[1]q:%[2]s},"required":[%[1]q]}`
		schema = `{"oneOf":[` + fmt.Sprintf(branch, "a", schema) + "," + fmt.Sprintf(branch, "b", schema) + `]}`
		value = chat.Object().With("a", value)
	}
	return schema, value
}

func (s *schemaProbes) speedJobs() []pass.Job {
	var jobs []pass.Job
	for _, ladder := range ladders {
		run := func(t *pass.Trial) error {
			for _, n := range ladder.sizes {
				schema, value := ladder.step(n)
				err := s.timeKeyword(t, corpus.Tool("tide", port(schema)),
					chat.Object().With("port", value), ladder.keyword, fmt.Sprint(ladder.keyword, " of size ", n))
				// Nobody asked for this schema, so that it is too much for XGrammar is only worth knowing.
				if f, ok := errors.AsType[*outcome.Fault](err); ok && f.Timing {
					slow := SlowGrammar.Newf("with %s of size %d, %s", ladder.keyword, n, f.Message)
					slow.Timing = true
					t.Report(f.Generation, slow)
					return nil
				}
				if errors.Is(err, frontend.ErrRefused) && n > ladder.sizes[0] {
					t.Notef("the front end turns down size %d", n)
					return nil
				}
				if err != nil || len(t.Result.Findings) > 0 {
					return err
				}
			}
			return nil
		}
		jobs = append(jobs, pass.Job{Name: "speed/" + ladder.keyword, Tier: corpus.Full, Run: run})
	}
	for _, part := range s.Corpus.User.Parts {
		tool := part.Tool
		for _, keyword := range costlyKeywords {
			if part.Scope == usertools.Outline || !schema.Uses(tool.Parameters, keyword) {
				continue
			}
			run := func(t *pass.Trial) error {
				set, err := argumentgen.Examples(tool.Parameters, t.Seed)
				if err != nil {
					return outcome.Skipf("%v", err)
				}
				return s.timeKeyword(t, tool, set.Full, keyword, keyword)
			}
			name := fmt.Sprintf("speed/tool-%s-%s", part.Name, keyword)
			jobs = append(jobs, pass.Job{Name: name, Tier: corpus.Full, Tools: part.Tools, Run: run})
		}
	}
	return jobs
}

// grammarCost is the CPU time of a grammar on the path that a server takes.
type grammarCost struct {
	generation    *generation.Generation
	compile, mask time.Duration // mask is for each token, and 0 if the grammar refuses the generation
}

// timeKeyword compares a tool's grammar with that of the same schema without a keyword.
func (s *schemaProbes) timeKeyword(t *pass.Trial, tool chat.Tool, arguments chat.Value, keyword, label string) error {
	with, err := s.cost(tool, arguments)
	if err != nil || with.compile < slowCompile && with.mask < slowMask {
		return err
	}
	tool.Parameters = schema.WithoutKeyword(tool.Parameters, keyword)
	without, err := s.cost(tool, arguments)
	if err != nil {
		return err
	}
	compare := func(what string, slow, fast, least time.Duration) {
		if fast > 0 && slow >= least && slow >= slowFactor*fast {
			f := SlowGrammar.Newf("%s makes %s %d times slower: %v against %v", label, what, slow/fast,
				slow.Round(time.Microsecond), fast.Round(time.Microsecond))
			f.Timing = true
			t.Report(with.generation, f)
		}
	}
	compare("the compile", with.compile, without.compile, slowCompile)
	compare("each mask", with.mask, without.mask, slowMask)
	return nil
}

func (s *schemaProbes) cost(tool chat.Tool, arguments chat.Value) (grammarCost, error) {
	g, err := s.write(tool, arguments.Spaced())
	if err != nil {
		return grammarCost{}, err
	}
	cost := grammarCost{generation: g}
	compiled, compileTime, err := s.Masks.CompileEagerly(g)
	if err != nil {
		return cost, err
	}
	defer compiled.Close()
	cost.compile = compileTime
	start, _ := compiled.Start(g.IDs)
	verdicts, err := judge.WithoutMasks(compiled, g.IDs)
	if err == nil && verdicts[0].Outcome == replay.Accepted {
		cost.mask, err = compiled.Time(g.IDs)
		cost.mask /= time.Duration(len(g.IDs) - start)
	}
	return cost, judge.Blame(g, err)
}
