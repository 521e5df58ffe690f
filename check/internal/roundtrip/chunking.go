package roundtrip

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/check/internal/corpus"
	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/session"
	"github.com/tokenzero/tokenzero/check/internal/target"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

// PlanChunking lists the cases of the chunking check.
func PlanChunking(s *session.Session) ([]session.Job, error) {
	examples := s.Corpus.Where(func(e *corpus.Example) bool { return s.Effort > 1 || worthStreaming(e) })
	return append(s.Diagnose(examples, judgeChunking), planTruncation(s)...), nil
}

// worthStreaming picks the examples that are streamed at the least effort. A parser's path depends
// on the tool choice and on strictness, but how it holds back a value does not.
func worthStreaming(e *corpus.Example) bool {
	switch {
	case e.Unstreamed:
		return false
	case !e.VariesValue:
		return true
	case e.Copies != nil:
		return e.Marker != "" // a strict tool's grammar may have kept this one from the parser
	case e.Place == corpus.InPrompt:
		return strings.Contains(e.Text, corpus.BeforeMarker)
	case e.Place != 0:
		return !e.Repeats || e.Marker != "" && !e.Spelled
	}
	return !requests.ForcesCall(e.Request)
}

// cutEverywhere names the examples that get every two-way cut at the least effort. A server answers one request for each chunk.
var cutEverywhere = []string{
	"auto/one-call", "required/one-call", "named/one-call", "auto/reasoning-and-answer", "required/reasoning",
	"auto/two-calls", "auto/everything", "auto/nested", "auto/string-in-bytes", "auto/content-in-bytes",
}

// seededCuts is the number of random chunkings of such an example, for each unit of effort.
const seededCuts = 4

// plainChunkings counts those that every example gets: token by token, and one chunk.
const plainChunkings = 2

// chunkings returns ways to deliver n tokens, the plainest first.
func chunkings(s *session.Session, e *corpus.Example, n int) [][]int {
	all := [][]int{slices.Repeat([]int{1}, n), {n}}
	if s.Target.Hidden() { // the server chooses
		return all[:1]
	}
	if s.Effort == 1 && e.Recorded == nil && !slices.Contains(cutEverywhere, e.Name) {
		return all
	}
	for cut := 1; cut < n; cut++ {
		all = append(all, []int{cut, n - cut})
	}
	random := s.RandomFor("chunking " + e.Name)
	for range seededCuts * s.Effort {
		all = append(all, randomChunks(random, n))
	}
	return all
}

// randomChunks returns lengths of up to 8 tokens, as speculative decoding gives, that add up to n.
func randomChunks(random *rand.Rand, n int) (lengths []int) {
	for n > 0 {
		length := 1 + random.IntN(min(n, 8))
		lengths, n = append(lengths, length), n-length
	}
	return lengths
}

func judgeChunking(s *session.Session, e *corpus.Example) ([]outcome.Symptom, error) {
	g, err := s.Witness.Parsable(e)
	if err != nil {
		return nil, err
	}
	if err := s.Target.Need(target.Streams); err != nil {
		return nil, err
	}
	if cannotCarry(s, e) {
		return nil, outcome.Skipf("the format cannot carry this value")
	}
	whole, _, err := s.Target.Parse(g)
	if err != nil {
		return nil, err
	}
	var found []outcome.Symptom
	failed := false
	for i, lengths := range chunkings(s, e, len(g.IDs)) {
		if failed && i >= plainChunkings { // further cuts would show one fault in many guises
			break
		}
		stream, err := s.Target.Stream(g, lengths)
		if err != nil {
			return nil, err
		}
		for _, f := range compareStream(s, e, g, whole, stream.Reply()) {
			if !slices.ContainsFunc(found, func(earlier outcome.Symptom) bool { return earlier.Kind() == f.Kind() }) {
				f.Message = "streamed " + describeChunks(s, g, lengths) + ", " + f.Message
				found = append(found, outcome.Symptom{Finding: f, Generation: g.Streamed(lengths)})
			}
			failed = failed || f.Severity == finding.Error
		}
	}
	return found, nil
}

// compareStream returns the faults that a stream has and the whole parse lacks. The values check reports the others.
func compareStream(s *session.Session, e *corpus.Example, g *generation.Generation, whole, streamed frontend.Reply) []finding.Finding {
	found := compare.Messages(whole.Message, streamed.Message)
	if g.Message != nil {
		own := slices.Concat(differences(s, e, g, streamed.Message), compareCallIDs(g, streamed.Message))
		already := slices.Concat(differences(s, e, g, whole.Message), compareCallIDs(g, whole.Message))
		if len(own) == 0 || outcome.HasError(own) || outcome.HasError(found) || outcome.HasError(already) {
			found = slices.DeleteFunc(own, func(f finding.Finding) bool {
				return slices.ContainsFunc(already, func(known finding.Finding) bool { return known.Kind() == f.Kind() })
			})
		}
	}
	if calls := len(whole.Message.ToolCalls); len(compare.Finish(g.Finish, whole.FinishReason, calls)) == 0 && !outcome.HasError(found) {
		found = append(found, compare.Finish(g.Finish, streamed.FinishReason, len(streamed.Message.ToolCalls))...)
	}
	return found
}

func describeChunks(s *session.Session, g *generation.Generation, lengths []int) string {
	switch len(lengths) {
	case len(g.IDs):
		return "token by token"
	case 1:
		return "as one chunk"
	case 2:
		return fmt.Sprintf("in two chunks, cut before token %d, %q", lengths[0], s.Vocab.Text(g.IDs[lengths[0]]))
	}
	return fmt.Sprintf("in chunks of %v tokens", lengths)
}
