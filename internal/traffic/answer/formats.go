package answer

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
	"github.com/tokenzero/tokenzero/vocab"
)

// format is one family's way to write a call, as text.
type format struct {
	start func(family.Setup) (*family.Processor, error)
	// openers begin a call. With marked they are markers, and otherwise punctuation that any answer may hold.
	openers []string
	marked  bool
	markers []string // of calls, and not of reasoning
}

func newFormat(f *family.Family, start func(family.Setup) (*family.Processor, error)) (format, bool) {
	p, err := start(family.Setup{AnyTool: true})
	if err != nil {
		return format{}, false
	}
	markers := p.Markers()
	opener, _, _ := strings.Cut(strings.TrimSpace(markers.Trigger), "\n")
	found := format{start: start, openers: []string{opener}}
	found.marked = strings.ContainsAny(opener, "<_") || strings.HasPrefix(opener, "functools")
	switch channels := f.Spec().Channels; {
	case opener != "" && !found.marked:
		found.openers = []string{opener[:1]}
	case opener != "":
	case channels == nil:
		return format{}, false
	case channels.CallHeader != "":
		found.openers, found.marked = []string{channels.CallHeader}, true
	case channels.CallRecipient == syntax.Name:
		found.openers = []string{channels.Start}
	default:
		found.openers, found.marked = []string{channels.Start, "<|channel|>", " " + channels.CallRecipient}, true
	}
	found.markers = slices.DeleteFunc(slices.Clone(markers.All), func(m string) bool {
		isTag := strings.HasPrefix(m, "<") && strings.HasSuffix(m, ">")
		return !isTag || m == markers.ReasoningOpen || m == markers.ReasoningClose
	})
	return found, true
}

// shippedFormats are those of every family.
var shippedFormats = sync.OnceValue(func() (all []format) {
	text, _ := vocab.New(1, []vocab.Token{{Text: " "}}) // the parsers are given no tokens
	for _, f := range family.All() {
		start := func(s family.Setup) (*family.Processor, error) {
			s.Vocab = text
			return f.Start(s)
		}
		if found, ok := newFormat(f, start); ok {
			all = append(all, found)
		}
	}
	return all
})

// ownFormats returns the formats that count as the model's.
func (j *Judge) ownFormats() []format {
	j.once.Do(func() {
		j.own = shippedFormats()
		if j.Model != nil && j.Model.Family() != nil {
			if found, ok := newFormat(j.Model.Family(), j.Model.Start); ok {
				j.own = []format{found}
			}
		}
	})
	return j.own
}

// reading is what our parser makes of text that begins with an opener.
type reading struct {
	calls []chat.ToolCall
	rest  string // the text beside them
	slip  string
}

func (f format) read(request chat.Request, text string) reading {
	p, err := f.start(family.Setup{Request: chat.Request{Tools: request.Tools}, AnyTool: true})
	if err != nil {
		return reading{}
	}
	reader := p.NewParser()
	reader.FeedText(text)
	reader.Finish("stop")
	m := reader.Message()
	return reading{m.ToolCalls, m.ContentText(), reader.Slip()}
}

// callLike matches how calls without a marker begin, so that other brackets need no parser.
var callLike = regexp.MustCompile(
	`^(\[\s*)?\{\s*"(name|type|parameters|arguments|args)"\s*:|^\[[\w.-]+\(|^>>>[\w.-]+\n`)

// maxOpeners bounds the places in one text at which a format is tried.
const maxOpeners = 8

// places returns where text has an opener outside Markdown's code, which only shows markup.
func (f format) places(text string) (places []int) {
	for _, opener := range f.openers {
		for at, n := 0, 0; n < maxOpeners; at += len(opener) {
			next := strings.Index(text[at:], opener)
			if next < 0 {
				break
			}
			at += next
			if f.marked || callLike.MatchString(text[at:min(len(text), at+160)]) {
				n++
				if !inCode(text[:at]) {
					places = append(places, at)
				}
			}
		}
	}
	slices.Sort(places)
	return places
}

// inCode reports whether a fence or a backtick is open at the end of a text.
func inCode(before string) bool {
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return strings.Count(before, "```")%2 == 1 || strings.Count(strings.ReplaceAll(line, "```", ""), "`")%2 == 1
}
