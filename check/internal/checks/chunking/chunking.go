package chunking

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/check/internal/readback"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

func plan(p *pass.Pass) ([]pass.Job, error) {
	jobs := p.Diagnose(p.Corpus.Examples, p.Writer.WriteAdmitted, examine)
	for i, job := range jobs {
		if !worthStreaming(job.Example) {
			jobs[i].Tier = corpus.Full
		}
	}
	return append(jobs, planTruncation(p)...), nil
}

// worthStreaming picks the examples that are streamed below the full tier. A parser's path depends
// on the tool choice and on strictness, but how it holds back a value does not.
func worthStreaming(e *corpus.Example) bool {
	switch {
	case e.Place == corpus.InPrompt:
		return strings.Contains(e.Text, corpus.BeforeMarker)
	case e.Marker != "" && !e.Spelled:
		return !e.Strict()
	}
	return !e.Repeats
}

// isCutEverywhere picks the examples that get every cut in two below the full tier.
func isCutEverywhere(e *corpus.Example) bool {
	switch {
	case e.Strict() || e.Repeats:
		return false
	case e.Varies == corpus.TurnShape:
		return e.Tier == corpus.Core && (e.Choice == corpus.Auto || len(e.Request.Tools) == 1) &&
			e.Turn() != corpus.Says
	}
	return e.Varies == corpus.Recording || e.InBytes || e.Trigger == "nesting"
}

const (
	seededCuts = 4   // random chunkings of such an example
	mostCuts   = 128 // cuts in two of one output, so that a long recording takes time in proportion to its length
)

// plainChunkings counts those that every example gets: token by token, and one chunk.
const plainChunkings = 2

// chunkings returns ways to deliver g, the plainest first.
func chunkings(p *pass.Pass, g *generation.Generation) [][]int {
	n := len(g.IDs)
	if !p.Target.Can(target.SetsChunks) {
		return [][]int{g.PerToken()}
	}
	var further [][]int
	for cut := 1; cut < n; cut += 1 + n/mostCuts {
		further = append(further, []int{cut, n - cut})
	}
	random := p.RandomFor("chunking " + g.Example.Name)
	for range p.Tries(target.Streams, seededCuts) {
		further = append(further, randomChunks(random, n))
	}
	usual := 0
	if isCutEverywhere(g.Example) {
		usual = len(further)
	}
	return append([][]int{g.PerToken(), {n}}, pass.Afford(p, target.Streams, further, usual)...)
}

// randomChunks returns lengths of up to 8 tokens, as speculative decoding gives, that add up to n.
func randomChunks(random *rand.Rand, n int) (lengths []int) {
	for n > 0 {
		length := 1 + random.IntN(min(n, 8))
		lengths = append(lengths, length)
		n -= length
	}
	return lengths
}

func examine(p *pass.Pass, g *generation.Generation) ([]outcome.Symptom, error) {
	if err := p.Target.Need(target.Streams); err != nil {
		return nil, err
	}
	if readback.CannotCarry(p, g.Example) {
		return nil, outcome.Skipf("the format cannot carry this value")
	}
	whole, _, err := p.Target.Parse(g)
	if err != nil {
		return nil, err
	}
	var found []outcome.Symptom
	failed := false
	for i, lengths := range chunkings(p, g) {
		if failed && i >= plainChunkings { // further cuts would show one fault in many guises
			break
		}
		stream, err := p.Target.Stream(g, lengths)
		if err != nil {
			return nil, err
		}
		for _, f := range append(compareStream(p, g, whole, stream.Reply()), readback.Malformed(stream.Problems)...) {
			f.Message = "streamed " + describeChunks(p, g, lengths) + ", " + f.Message
			found = outcome.AppendNew(found, outcome.Symptoms(g.Streamed(lengths), f)...)
			failed = failed || f.Severity == finding.Error
		}
	}
	return found, nil
}

// compareStream returns the faults that a stream has and the whole parse lacks. The values check reports the others.
func compareStream(p *pass.Pass, g *generation.Generation, whole, streamed frontend.Reply) []finding.Finding {
	found := compare.Messages(whole.Message, streamed.Message)
	if g.Message != nil {
		own := slices.Concat(readback.Differences(p, g, streamed.Message), readback.CallIDs(g, streamed.Message))
		already := slices.Concat(readback.Differences(p, g, whole.Message), readback.CallIDs(g, whole.Message))
		if len(own) == 0 || outcome.HasError(own) || outcome.HasError(found) || outcome.HasError(already) {
			found = slices.DeleteFunc(own, func(f finding.Finding) bool { return outcome.HasKind(already, f) })
		}
	}
	if calls := len(whole.Message.ToolCalls); len(compare.Finish(g.Finish, whole.FinishReason, calls)) == 0 &&
		!outcome.HasError(found) {
		found = append(found, compare.Finish(g.Finish, streamed.FinishReason, len(streamed.Message.ToolCalls))...)
	}
	return found
}

func describeChunks(p *pass.Pass, g *generation.Generation, lengths []int) string {
	switch len(lengths) {
	case len(g.IDs):
		return "token by token"
	case 1:
		return "as one chunk"
	case 2:
		return fmt.Sprintf("in two chunks, cut before token %d, %q", lengths[0], p.Vocab.Text(g.IDs[lengths[0]]))
	}
	return fmt.Sprintf("in chunks of %v tokens", lengths)
}
