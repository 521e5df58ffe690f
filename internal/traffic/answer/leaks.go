package answer

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/traffic"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/compare"
)

// leaks returns the faults of an answer whose text holds a call or its markup, and the message that was meant.
func (j *Judge) leaks(e *traffic.Exchange) ([]Fault, *chat.Message) {
	m := e.Message
	if e.Lacks&traffic.Tools == 0 && e.Request.Mode() == chat.None {
		return nil, nil // no call was on offer, so markup is text
	}
	content := m.ContentText()
	if e.Request.ResponseSchema().Given() && json.Valid([]byte(content)) {
		return nil, nil
	}
	// A server without a reasoning parser leaves reasoning in the content, and a call in there is a draft.
	thought := 0
	if at := strings.LastIndex(content, "</think>"); at >= 0 && strings.TrimSpace(content[at+len("</think>"):]) != "" {
		thought = at + len("</think>")
	}
	if found := j.findCall(e, content[thought:]); found != nil {
		meant := m
		meant.Content = new(strings.TrimSpace(content[:thought+found.at] + found.rest))
		return j.blameLeak(e, found, "content", meant)
	}
	if len(m.ToolCalls) > 0 || strings.TrimSpace(content) != "" {
		return j.strayMarkup(e), nil
	}
	// With nothing after it, a call at the end of reasoning was the answer.
	found := j.findCall(e, m.ReasoningText())
	if found != nil && found.calls != nil && !e.Cut() && strings.TrimSpace(found.rest) == "" {
		meant := m
		meant.Reasoning = new(strings.TrimSpace(m.ReasoningText()[:found.at]))
		return j.blameLeak(e, found, "reasoning", meant)
	}
	return nil, nil
}

// leak is a call, sound or not, in a text.
type leak struct {
	reading
	at   int
	text string // from at on
}

func (j *Judge) blameLeak(e *traffic.Exchange, found *leak, field string, meant chat.Message) ([]Fault, *chat.Message) {
	request, delivered := e.Request, e.Message.ToolCalls
	switch {
	case found.calls == nil && e.Cut():
		return []Fault{cutCall(request, found.text)}, nil
	case found.calls == nil && strippedHeader.MatchString(found.text):
		f := cause.MarkerStripped.Newf("a call is left in %s without its special tokens: %s",
			field, safetext.Quoted(found.text))
		return []Fault{{Finding: f, Tool: chat.Tool{Name: namedIn(request, found.text)}}}, nil
	case found.calls == nil || found.slip != "":
		return []Fault{malformed(request, found.text, found.slip)}, nil
	}
	tool := chat.Tool{Name: found.calls[0].Name}
	if len(delivered) >= len(found.calls) &&
		compare.SameCalls(found.calls, delivered[len(delivered)-len(found.calls):]) {
		f := cause.ContentAdded.Newf("a call is delivered, and its markup is in %s too: %s",
			field, safetext.Quoted(found.text))
		return []Fault{{Finding: f, Tool: tool}}, nil
	}
	// A server need not take a call that the request rules out, so only one sound call makes the loss its own.
	var wrong []Fault
	for _, call := range found.calls {
		faults := j.call(request, call)
		if faults == nil {
			meant.ToolCalls = slices.Concat(delivered, found.calls)
			f := cause.CallLost.Newf("a sound call is left in %s: %s", field, safetext.Quoted(found.text))
			return []Fault{{Finding: f, Tool: chat.Tool{Name: call.Name}}}, &meant
		}
		faults[0].Message = "a call is left in " + field + ", and " + faults[0].Message
		wrong = append(wrong, byModel(faults[0], faults[0].Preventable || faults[0].Blame == finding.Server))
	}
	return wrong, nil
}

// strippedHeader matches the header of a call of gpt-oss, once the special tokens are gone.
var strippedHeader = regexp.MustCompile(`^ to=functions\.[\w.-]+ ?(commentary|analysis)? ?(json|code)?\{`)

func cutCall(request chat.Request, text string) Fault {
	f := AnswerCutOff.Newf("the call ends after %s", safetext.Quoted(safetext.Tail(text, 60)))
	return Fault{Finding: f, Tool: chat.Tool{Name: namedIn(request, text)}}
}

func malformed(request chat.Request, text, slip string) Fault {
	f := CallMalformed.Newf("no parser can read the call %s", safetext.Quoted(text))
	if slip != "" {
		f = CallMalformed.Newf("servers may not read the call %s, since %s", safetext.Quoted(text), slip)
	}
	return Fault{Finding: f, Tool: chat.Tool{Name: namedIn(request, text)}, Preventable: true}
}

// fenced matches an answer that is one block of code and nothing else.
var fenced = regexp.MustCompile("(?s)^\\s*```\\w*\\s*(.*?)\\s*```\\s*$")

// findCall returns the call in a text, or nil if the text has none or only talks about markup.
func (j *Judge) findCall(e *traffic.Exchange, text string) *leak {
	if !strings.ContainsAny(text, "<[{>") {
		return nil
	}
	own := j.ownFormats()
	best := bestLeak(own, e, text)
	if best != nil {
		return best
	}
	if len(own) == 1 {
		best = bestLeak(shippedFormats(), e, text)
		if best != nil && best.calls != nil {
			best.slip = "it is in the format of another family"
			return best
		}
	}
	if !strings.HasPrefix(strings.TrimSpace(text), "```") {
		return nil
	}
	if block := fenced.FindStringSubmatch(text); block != nil {
		best = bestLeak(shippedFormats(), e, block[1])
		if best != nil && best.at == 0 &&
			namedIn(e.Request, block[1]) != "" {
			best.slip = "it stands in a block of code"
			return best
		}
	}
	return nil
}

// bestLeak returns the first leak that any format finds, in its most favourable reading.
func bestLeak(formats []format, e *traffic.Exchange, text string) (best *leak) {
	rank := func(l *leak) []int { return []int{l.at, -len(l.calls), len(l.slip), len(l.rest)} }
	var all []*leak
	examples := map[int]bool{}
	for _, f := range formats {
		all = append(all, f.findLeak(e, text, examples))
	}
	for _, found := range all {
		if found == nil || found.calls == nil && examples[found.at] { // another family reads it, as talk
			continue
		}
		if best == nil || slices.Compare(rank(found), rank(best)) < 0 {
			best = found
		}
	}
	return best
}

// bodyStart matches how the inside of a call begins in any format: JSON, a further tag, or a name and its arguments.
var bodyStart = regexp.MustCompile(`^\s*(\[?\s*\{\s*["'\w]|<[^/\s]|\[?[\w.:-]+\s*[({<\[]|(commentary|analysis) to=)`)

// findLeak returns the first call in a text, or else an attempt at one. It notes where the text has mere examples.
func (f format) findLeak(e *traffic.Exchange, text string, examples map[int]bool) (attempt *leak) {
	for _, at := range f.places(text) {
		found := &leak{f.read(e.Request, text[at:]), at, text[at:]}
		before := text[:at]
		for _, marker := range f.markers {
			before = strings.ReplaceAll(before, marker, "")
		}
		line := before[strings.LastIndexByte(before, '\n')+1:]
		alone := strings.TrimSpace(before) == "" && strings.TrimSpace(found.rest) == ""
		declared := namedIn(e.Request, safetext.Head(found.text, 4096)) != ""
		if found.calls != nil {
			_, declared = e.Request.Tool(found.calls[0].Name)
			// A call in the middle of a sentence is an example, and so is one of a tool that is not on offer.
			inSentence := strings.TrimSpace(line) != "" && strings.TrimSpace(found.rest) != ""
			unknown := e.Lacks&traffic.Tools != 0
			framed := len(before) < at
			if !inSentence && (declared || f.marked && unknown || alone && (f.marked || framed || !unknown)) {
				return found
			}
			examples[at] = true
		} else if attempt == nil && f.isAttempt(e, found.text, strings.TrimSpace(line) == "", declared) {
			attempt = found
		}
		if attempt != nil && !f.marked { // what follows lies inside it
			break
		}
	}
	return attempt
}

// isAttempt reports whether text, which begins with an opener and is no call, was meant as one.
func (f format) isAttempt(e *traffic.Exchange, text string, startsLine, namesTool bool) bool {
	if !f.marked { // JSON that is whole, and has no arguments, is an answer
		return startsLine && namesTool && (!json.Valid([]byte(text)) || strings.Contains(text, `"parameters"`))
	}
	for _, opener := range f.openers {
		text = strings.TrimPrefix(text, opener)
	}
	if strings.HasPrefix(strings.TrimSpace(text), "<think") {
		return false
	}
	begins := bodyStart.MatchString(safetext.Head(text, 256)) || strings.Contains(safetext.Head(text, 80), "json{")
	return begins && (startsLine || namesTool || e.Cut()) || startsLine && e.Cut() && len(strings.Fields(text)) <= 1
}

// strayMarkup finds a marker that a parser has left at either end of the content.
func (j *Judge) strayMarkup(e *traffic.Exchange) []Fault {
	content := strings.TrimSpace(e.Message.ContentText())
	if !strings.HasPrefix(content, "<") && !strings.HasSuffix(content, ">") {
		return nil
	}
	for _, f := range j.ownFormats() {
		for _, marker := range f.markers {
			// Beside a call, or by itself, a marker is a leftover. Elsewhere only a token that no text holds is one.
			special := strings.ContainsAny(marker, "|｜") && strings.HasPrefix(content, marker) &&
				!strings.HasPrefix(content, marker+" ")
			atEdge := strings.HasPrefix(content, marker) || strings.HasSuffix(content, "\n"+marker)
			if content == marker || special || atEdge && len(e.Message.ToolCalls) > 0 {
				f := cause.ContentAdded.With("marker").Newf("content holds the marker %s", safetext.Quoted(marker))
				return one(f)
			}
		}
	}
	return nil
}
