package routes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// Stream follows the events of one response. It takes the known
// dialects, and ignores events that it does not know.
type Stream struct {
	broken   []string   // the rules that have a finding
	Response chat.Value // as the closing event has it
	Findings []finding.Finding

	items    []*streamedItem
	at       string // names the current event
	logprobs int
}

// streamedItem is an output item, as far as its events have told.
type streamedItem struct {
	value     chat.Value
	text      []byte // its deltas
	partStart int    // where those of the current part begin
	parts     int
	added     map[string]int // parts, by the kind of event: a server may announce each under two names
	done      bool
}

// eventOwners gives the item types that each kind of event may belong to.
var eventOwners = map[string][]string{
	"output_text": {"message"}, "content_part": {"message", "reasoning"},
	"reasoning_text": {"reasoning"}, "reasoning_part": {"reasoning"},
	"function_call_arguments": {"function_call"},
}

// ReadStream follows the events of one response.
func ReadStream(events []chat.Value) *Stream {
	s := &Stream{}
	for i, e := range events {
		name := strings.TrimPrefix(e.Get("type").Text(), "response.")
		s.at = fmt.Sprintf("event %d (%s)", i, name)
		if i == 0 && name != "created" {
			s.errorf(EventOrder, "comes before response.created")
		}
		if n, ok := e.Get("sequence_number").Int(); ok && i > 0 {
			if before, ok := events[i-1].Get("sequence_number").Int(); ok && n != before+1 {
				s.errorf(EventMismatch, "has the sequence_number %d after %d", n, before)
			}
		}
		switch kind, stage, _ := strings.Cut(name, "."); {
		case name == "failed" || name == "error":
			s.add(ResponseFailed.Newf("%s ends the response with an error, so the rest is not judged", s.at))
			return s
		case s.Response.Given():
			s.errorf(EventOrder, "follows the closing event")
		case name == "completed" || name == "incomplete":
			s.close(e.Get("response"))
		case name == "output_item.added":
			s.open(e)
		case name == "output_item.done" || eventOwners[kind] != nil:
			s.follow(e, kind, stage)
		}
	}
	if !s.Response.Given() {
		s.add(EventOrder.Newf("the stream ends without response.completed, response.incomplete or an error"))
	}
	return s
}

// add keeps the first finding of each rule.
func (s *Stream) add(f finding.Finding) { s.addOnce(strings.TrimPrefix(f.Message, s.at), f) }

func (s *Stream) addOnce(rule string, f finding.Finding) {
	if !slices.Contains(s.broken, rule) {
		s.broken = append(s.broken, rule)
		s.Findings = append(s.Findings, f)
	}
}

func (s *Stream) errorf(c *cause.Cause, format string, args ...any) {
	s.addOnce(format, c.Newf("%s %s", s.at, fmt.Sprintf(format, args...)))
}

func (s *Stream) open(e chat.Value) {
	if index, ok := e.Get("output_index").Int(); !ok {
		s.add(EventUntidy.Newf("%s has no output_index, by which clients find an item", s.at))
	} else if index != len(s.items) {
		s.errorf(EventMismatch, "has the output_index %d, and %d is next", index, len(s.items))
	}
	item := e.Get("item").With("output_index", e.Get("output_index"))
	s.items = append(s.items, &streamedItem{added: map[string]int{}, value: item})
}

// itemOf returns the item that an event is about: by its index or, in a stream without any, by its ID or else the last.
func (s *Stream) itemOf(e chat.Value) *streamedItem {
	index := e.Get("output_index")
	id := cmp.Or(e.Get("item_id").Text(), e.Get("item").Get("id").Text(), e.Get("item").Get("call_id").Text())
	for _, it := range slices.Backward(s.items) {
		if index.Given() && index.Equal(it.value.Get("output_index")) ||
			!index.Given() && (id == "" || id == it.value.Get("id").Text() || id == it.value.Get("call_id").Text()) {
			return it
		}
	}
	return nil
}

func (s *Stream) follow(e chat.Value, kind, stage string) {
	it := s.itemOf(e)
	if it == nil || it.done {
		s.errorf(EventOrder, "belongs to no open item")
		return
	}
	was, id, owners := it.value.Get("type").Text(), e.Get("item_id"), eventOwners[kind]
	if kind == "output_item" {
		id, owners = e.Get("item").Get("id"), []string{e.Get("item").Get("type").Text()}
	}
	if !slices.Contains(owners, was) {
		s.errorf(EventMismatch, "treats a %s item as a %s", was, owners[0])
		// Go on with the new type, so that one fault is one finding.
		it.value, it.text, it.partStart = it.value.With("type", chat.String(owners[0])), nil, 0
	} else if opened := it.value.Get("id"); id.Given() && opened.Given() && !id.Equal(opened) {
		s.errorf(EventMismatch, "calls the item %s, which was opened as %s", id, opened)
	}
	if strings.HasPrefix(kind, "reasoning") && len(e.Get("logprobs").Items()) > 0 {
		s.errorf(EventMismatch, "has logprobs, which reasoning never has")
	}
	switch {
	case kind == "output_item":
		s.finish(it, e.Get("item"))
		return
	case stage == "added":
		it.added[kind]++
		it.parts, it.partStart = max(it.parts, it.added[kind]), len(it.text)
	case it.parts == 0 && kind != "function_call_arguments":
		it.parts, it.added["content_part"], it.added["reasoning_part"] = 1, 1, 1
		if kind != "reasoning_text" { // clients need no part for reasoning, and llama.cpp adds none
			s.errorf(EventOrder, "comes before its part was added")
		}
	}
	if index, ok := e.Get("content_index").Int(); ok && it.parts > 0 && index != it.parts-1 {
		s.errorf(EventMismatch, "has the content_index %d, in part %d: the index numbers parts, not deltas",
			index, it.parts-1)
	}
	if stage == "delta" {
		it.text = append(it.text, e.Get("delta").Text()...)
		s.checkLogprobs(e)
	}
	for _, whole := range []chat.Value{e.Get("text"), e.Get("arguments"), e.Get("part").Get("text")} {
		if stage == "done" && whole.Given() {
			s.compare(string(it.text[it.partStart:]), whole.Text())
		}
	}
}

func (s *Stream) compare(deltas, whole string) {
	if deltas != whole && deltas != "" { // an item may come whole, without deltas
		f := EventMismatch.Newf("%s has other text than its deltas add up to", s.at)
		f.Expected, f.Actual = safetext.Quoted(deltas), safetext.Quoted(whole)
		s.add(f)
	}
}

func (s *Stream) finish(it *streamedItem, item chat.Value) {
	s.compare(string(it.text), openai.ItemText(item))
	if len(it.text) == 0 {
		it.text = []byte(openai.TextOrSummary(item))
	}
	it.value, it.done = item.With("output_index", it.value.Get("output_index")), true
	// An item without a part stands for reasoning that is hidden.
	if item.Get("type").Text() == "reasoning" && it.parts > 0 && len(it.text) == 0 {
		s.add(EventUntidy.Newf("%s closes a reasoning item with no text, which should not have been opened", s.at))
	}
}

func (s *Stream) checkLogprobs(e chat.Value) {
	entries, delta := e.Get("logprobs").Items(), e.Get("delta").Text()
	s.logprobs += len(entries)
	var covered []byte
	for _, entry := range entries {
		token := entry.Get("token").Text()
		if bytes := entry.Get("bytes").Items(); len(bytes) > 0 {
			for _, b := range bytes {
				n, _ := b.Int()
				covered = append(covered, byte(n))
			}
			continue
		}
		if len(delta) != utf8.RuneCountInString(delta) || strings.HasPrefix(token, "token_id:") {
			return // the tokens' own spelling does not show their bytes
		}
		covered = append(covered, token...)
	}
	isText := !strings.ContainsRune(string(covered), utf8.RuneError) // that rune matches invalid bytes too
	if len(entries) > 0 && string(covered) != delta && isText {
		s.errorf(EventMismatch, "has the text %s, and logprobs for %s",
			safetext.Quoted(delta), safetext.Quoted(string(covered)))
	}
}

func (s *Stream) close(response chat.Value) {
	s.Response = chat.Object(response.Members()...)
	if i := slices.IndexFunc(s.items, func(it *streamedItem) bool { return !it.done }); i >= 0 {
		s.errorf(EventOrder, "comes while item %d is still open", i)
	}
	if response.Get("status").Text() == "incomplete" && !response.Get("incomplete_details").Get("reason").Given() {
		s.errorf(EventMismatch, "has the status incomplete, and no incomplete_details.reason")
	}
	streamed, final := s.message(), openai.ReadResponse(response).Message
	least := s.logprobs + min(len(streamed.ReasoningText()), 1)
	if used, ok := response.Get("usage").Get("output_tokens").Int(); ok && used < least {
		s.errorf(EventMismatch, "counts %s, and the stream shows at least %d",
			safetext.Count(used, "output token"), least)
	}
	if len(streamed.ToolCalls) == 0 && len(final.ToolCalls) > 0 {
		s.add(EventOrder.Newf("%s has calls for which no item was streamed", s.at))
		streamed.ToolCalls = final.ToolCalls
	}
	if outcome.HasError(s.Findings) || len(response.Get("output").Items()) == 0 {
		return
	}
	if found := compare.Messages(streamed, final); outcome.HasError(found) {
		found[0] = EventMismatch.Prefixed(s.at+" differs from the streamed items: ", found[0])
		s.add(found[0])
	}
}

// message returns what the streamed items add up to.
func (s *Stream) message() chat.Message {
	var deltas []chat.Delta
	for i, it := range s.items {
		deltas = append(deltas, openai.ItemDelta(i, it.value, string(it.text)))
	}
	return chat.Join(deltas)
}

// answer returns the closing event's response, with the message that the streamed items add up to.
func (s *Stream) answer() openai.Answer {
	a := openai.ReadResponse(s.Response)
	final := a.Message
	a.Message = s.message()
	if len(a.Message.ToolCalls) == 0 { // one dialect streams no calls
		a.Message.ToolCalls = final.ToolCalls
	}
	return a
}

// Reason returns why the response is incomplete, if it is.
func (s *Stream) Reason() string {
	if s == nil {
		return ""
	}
	return s.Response.Get("incomplete_details").Get("reason").Text()
}
