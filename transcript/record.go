package transcript

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

type fingerprint = [sha256.Size]byte

// record is one finished turn.
type record struct {
	answer    answer
	reasoning fingerprint
	// ids run from the token in which the assistant header starts, through the
	// preamble and the generation, without the stop token. They may be nil.
	ids []int
}

// digest stands for a sequence of IDs.
type digest struct {
	length int
	sum    fingerprint
}

func digestOf(ids []int) digest {
	data := make([]byte, 0, 3*len(ids))
	for _, id := range ids {
		data = binary.AppendVarint(data, int64(id))
	}
	return digest{len(ids), sha256.Sum256(data)}
}

// history is a session's content. It is never changed, only replaced.
type history struct {
	records  map[int]record // by the number of assistant messages before the turn; there may be gaps
	resident digest         // the last prompt and generation
}

// match is an assistant message that is as the client was given it.
type match struct {
	turn, message int
	ids           []int
}

// match returns the messages to splice: those with IDs, up to the first that was edited.
func (h history) match(request chat.Request) []match {
	var matches []match
	for turn, i := range assistantMessages(request) {
		r, ok := h.records[turn]
		if !ok {
			continue
		}
		m := request.Messages[i]
		// Only a string can be an edit: many clients drop the reasoning, or send null.
		if !r.answer.is(m) || m.Reasoning != nil && reasoningPrint(*m.Reasoning) != r.reasoning {
			break
		}
		if r.ids != nil {
			matches = append(matches, match{turn, i, r.ids})
		}
	}
	return matches
}

// assistantMessages returns where the finished assistant messages are.
func assistantMessages(request chat.Request) []int {
	var at []int
	for i, m := range request.Messages {
		if m.Role == "assistant" && (i < len(request.Messages)-1 || !request.ContinueFinalMessage) {
			at = append(at, i)
		}
	}
	return at
}

// answer is what counts of a message beside its reasoning. Call IDs do not.
type answer struct {
	content fingerprint
	calls   []chat.ToolCall
}

func answerOf(m chat.Message) answer {
	return answer{sha256.Sum256([]byte(m.ContentText())), slices.Clone(m.ToolCalls)}
}

func (a answer) is(m chat.Message) bool {
	return a.content == sha256.Sum256([]byte(m.ContentText())) && compare.SameCalls(a.calls, m.ToolCalls)
}

// size is what a record costs, in IDs of eight bytes.
func (r record) size() int {
	size := 16 + len(r.ids)
	for _, call := range r.answer.calls {
		size += 8 + (len(call.ID)+len(call.Name)+len(call.Arguments))/8
	}
	return size
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func reasoningPrint(text string) fingerprint {
	return sha256.Sum256([]byte(strings.TrimSpace(lineEnds.Replace(text))))
}
