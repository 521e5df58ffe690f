package check

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
)

func init() {
	register(Check{
		Name: "chunking",
		Doc:  "A stream gives the whole parse, however it is cut into chunks, and wherever a length limit ends it.",
		plan: func(s *session) ([]job, error) {
			// The parser's path depends on the tool choice, but how it holds back a value does not.
			examples := s.where(func(e *example) bool { return s.effort > 1 || !e.detail || !forced(e.request) })
			return append(diagnose(examples, s.judgeChunking), s.planTruncation()...), nil
		},
	})
}

// cutEverywhere names the examples that get every two-way cut at the least effort. A server answers one request for each chunk.
var cutEverywhere = []string{
	"auto/one-call", "required/one-call", "named/one-call", "auto/reasoning-and-answer", "required/reasoning",
	"auto/two-calls", "auto/everything", "auto/nested", "auto/string-in-bytes", "auto/content-in-bytes",
}

// seededCuts is the number of random chunkings of such an example, for each unit of effort.
const seededCuts = 4

// chunkings returns ways to deliver n tokens, the plainest first.
func (s *session) chunkings(e *example, n int) [][]int {
	all := [][]int{slices.Repeat([]int{1}, n), {n}}
	if s.effort == 1 && e.recorded == nil && !slices.Contains(cutEverywhere, e.name) {
		return all
	}
	for cut := 1; cut < n; cut++ {
		all = append(all, []int{cut, n - cut})
	}
	random := s.randomFor("chunking " + e.name)
	for range seededCuts * s.effort {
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

func (s *session) judgeChunking(e *example) ([]symptom, error) {
	g, err := s.parsable(e)
	if err != nil {
		return nil, err
	}
	if _, ok := s.frontEnd.(frontend.Streamer); !ok {
		return nil, skipf("the front end does not stream")
	}
	if s.cannotCarry(e, g) {
		return nil, skipf("the format cannot carry this value")
	}
	whole, _, err := s.parse(g)
	if err != nil {
		return nil, err
	}
	if g.message != nil && hasError(compareMessages(g.expected(), whole.Message)) {
		return nil, skipf("the whole parse is wrong already, which the values check reports")
	}
	var found []symptom
	for _, lengths := range s.chunkings(e, len(g.ids)) {
		stream, err := s.stream(g, lengths)
		if err != nil {
			return nil, err
		}
		for _, f := range compareStream(g, whole, stream.Reply()) {
			if !slices.ContainsFunc(found, func(earlier symptom) bool { return earlier.Cause == f.Cause }) {
				f.Message = "streamed " + s.describeChunks(g, lengths) + ", " + f.Message
				found = append(found, symptom{f, g.streamed(lengths)})
			}
			if f.Severity == finding.Error {
				return found, nil
			}
		}
	}
	return found, nil
}

// compareStream returns how a stream differs from the whole parse. A stream
// that has it exactly right is not to blame for framing that the whole parse keeps.
func compareStream(g *generation, whole, streamed frontend.Reply) []finding.Finding {
	found := compareMessages(whole.Message, streamed.Message)
	if len(found) > 0 && g.message != nil && len(compareMessages(g.expected(), streamed.Message)) == 0 {
		found = nil
	}
	if calls := len(whole.Message.ToolCalls); len(compareFinish(g.finish, whole.FinishReason, calls)) == 0 && !hasError(found) {
		found = append(found, compareFinish(g.finish, streamed.FinishReason, len(streamed.Message.ToolCalls))...)
	}
	return found
}

func (s *session) describeChunks(g *generation, lengths []int) string {
	switch len(lengths) {
	case len(g.ids):
		return "token by token"
	case 1:
		return "as one chunk"
	case 2:
		return fmt.Sprintf("in two chunks, cut before token %d, %q", lengths[0], s.vocab.Text(g.ids[lengths[0]]))
	}
	return fmt.Sprintf("in chunks of %v tokens", lengths)
}
