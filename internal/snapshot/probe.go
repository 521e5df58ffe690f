package snapshot

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
)

// Question is one call to a front end's parser.
type Question struct {
	// Output has prompt IDs only with OwnPrompt. Otherwise the parser gets the request's own prompt.
	frontend.Output
	OwnPrompt    bool
	ChunkLengths []int // nil asks for a whole answer
}

func (q Question) key() string {
	return fmt.Sprint(q.Request.Value().String(), probeOf(q, nil, nil))
}

// probe is a question in few words, by how it departs from asking for a case's own output whole. It is a list of
// clauses, such as "first 5; chunks 4 1" for an output that max_tokens cuts off, streamed in two chunks.
type probe string

// The clauses of a probe. Some are followed by numbers.
const (
	whole        = "whole"
	perToken     = "token by token"
	oneChunk     = "one chunk"
	chunks       = "chunks"        // their lengths
	first        = "first"         // how many tokens are left
	swap         = "swap"          // an index, how many tokens go from there, and the IDs that come instead
	finishStop   = "finish stop"   // although the output does not end on a stop token
	finishLength = "finish length" // although it does
	prompt       = "prompt"        // the IDs that the caller passes
	enginePrompt = "engine prompt" // those that the engine reports
)

func clause(name string, numbers ...int) string {
	return strings.TrimSpace(name + " " + strings.Trim(fmt.Sprint(numbers), "[]"))
}

func usualFinish(ids, stopIDs []int) string {
	if _, stop := tokens.CutStop(ids, stopIDs); len(stop) > 0 {
		return "stop"
	}
	return "length"
}

func probeOf(q Question, base, stopIDs []int) probe {
	var clauses []string
	switch head, tail := tokens.CommonEnds(q.IDs, base); {
	case slices.Equal(q.IDs, base):
	case head == len(q.IDs):
		clauses = append(clauses, clause(first, head))
	default:
		numbers := append([]int{head, len(base) - head - tail}, q.IDs[head:len(q.IDs)-tail]...)
		clauses = append(clauses, clause(swap, numbers...))
	}
	if q.FinishReason != usualFinish(q.IDs, stopIDs) {
		clauses = append(clauses, "finish "+q.FinishReason)
	}
	if q.OwnPrompt {
		clauses = append(clauses, clause(prompt, q.PromptIDs...))
	}
	if len(q.EnginePromptIDs) > 0 {
		clauses = append(clauses, clause(enginePrompt, q.EnginePromptIDs...))
	}
	switch n := len(q.ChunkLengths); {
	case q.ChunkLengths == nil:
	case n == len(q.IDs):
		clauses = append(clauses, perToken)
	case n == 1:
		clauses = append(clauses, oneChunk)
	default:
		clauses = append(clauses, clause(chunks, q.ChunkLengths...))
	}
	return probe(cmp.Or(strings.Join(clauses, "; "), whole))
}

// question undoes [probeOf].
func (p probe) question(c cases.Case, file *cases.File) (Question, error) {
	q := Question{Output: frontend.Output{Request: *c.Request, IDs: c.IDs}}
	for text := range strings.SplitSeq(string(p), "; ") {
		name := strings.TrimRight(text, " 0123456789")
		var numbers []int
		for word := range strings.FieldsSeq(text[len(name):]) {
			n, _ := strconv.Atoi(word) // too many digits give the largest int, which is refused below
			numbers = append(numbers, min(n, math.MaxInt32))
		}
		if !q.apply(name, numbers) {
			return q, fmt.Errorf("cannot read %q", safetext.Head(text, 80))
		}
	}
	q.FinishReason = cmp.Or(q.FinishReason, usualFinish(q.IDs, file.StopIDs))
	beyond := func(id int) bool { return id >= file.VocabSize }
	if slices.ContainsFunc(slices.Concat(q.IDs, q.PromptIDs, q.EnginePromptIDs), beyond) {
		return q, fmt.Errorf("a token ID is out of range for vocab_size %d", file.VocabSize)
	} else if q.ChunkLengths != nil {
		_, err := tokens.Chunks(q.IDs, q.ChunkLengths)
		return q, err
	}
	return q, nil
}

func (q *Question) apply(name string, numbers []int) bool {
	switch n := len(q.IDs); {
	case name == whole:
	case name == perToken:
		q.ChunkLengths = slices.Repeat([]int{1}, n)
	case name == oneChunk:
		q.ChunkLengths = []int{n}
	case name == chunks && len(numbers) > 0:
		q.ChunkLengths = numbers
	case name == first && len(numbers) == 1 && numbers[0] <= n:
		q.IDs = q.IDs[:numbers[0]]
	case name == swap && len(numbers) >= 2 && numbers[0]+numbers[1] <= n:
		q.IDs = slices.Concat(q.IDs[:numbers[0]], numbers[2:], q.IDs[numbers[0]+numbers[1]:])
	case name == finishStop, name == finishLength:
		q.FinishReason = strings.TrimPrefix(name, "finish ")
	case name == prompt:
		q.OwnPrompt, q.PromptIDs = true, numbers
	case name == enginePrompt:
		q.EnginePromptIDs = numbers
	default:
		return false
	}
	return true
}
