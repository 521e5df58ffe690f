package chattemplate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check/internal/prompts"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/corpus"
)

// A place is where in a request a text stands, as a finding says it.
type place string

const (
	inSystem     place = "the system message"
	inUser       place = "the user's message"
	inAnswer     place = "the assistant's answer"
	besideCall   place = "the content beside a call"
	inReasoning  place = "the reasoning of the turn in progress"
	inArguments  place = "a call's argument"
	inLaterCall  place = "a turn's second or later call"
	inResult     place = "a tool's result"
	inCallName   place = "a call's name"
	inTool       place = "a tool's name or description"
	inParameters place = "a tool's parameter"
)

// byAssistant reports whether the model wrote what stands there.
func (p place) byAssistant() bool {
	return slices.Contains([]place{inAnswer, besideCall, inReasoning, inArguments, inLaterCall}, p)
}

// A piece is one text of a conversation.
type piece struct {
	place   place
	text    string
	word    string // the first unique word in text
	message int
}

var uniqueWord = regexp.MustCompile(`Zq[A-Za-z]+?Z`)

// piecesOf returns the texts of a request's messages, in order. It leaves out the reasoning of finished turns.
func piecesOf(request chat.Request) (pieces []piece) {
	for i, m := range request.Messages {
		add := func(p place, text string) {
			if word := uniqueWord.FindString(text); word != "" {
				pieces = append(pieces, piece{p, text, word, i})
			}
		}
		if !slices.ContainsFunc(request.Messages[i:], func(later chat.Message) bool { return later.Role == "user" }) {
			add(inReasoning, m.ReasoningText())
		}
		content := map[string]place{
			"system": inSystem, "developer": inSystem, "user": inUser, "assistant": inAnswer, "tool": inResult,
		}[m.Role]
		if len(m.ToolCalls) > 0 {
			content = besideCall
		}
		if parts := m.AsWritten.Get("content").Items(); parts != nil { // servers join them in their own ways
			for _, part := range parts {
				add(content, part.Get("text").Text())
			}
		} else {
			add(content, m.ContentText())
		}
		for n, call := range m.ToolCalls {
			for _, text := range corpus.ArgumentTexts(call) {
				add([]place{inArguments, inLaterCall}[min(n, 1)], text)
			}
		}
	}
	return pieces
}

// A reading is a prompt with the request that it came from.
type reading struct {
	request chat.Request
	prompt  string
	shown   prompts.Shown
	pieces  []piece
}

func read(request chat.Request, prompt string) reading {
	return reading{request, prompt, prompts.Read(prompt), piecesOf(request)}
}

func (r reading) at(p piece) int { return strings.Index(r.prompt, p.word) }

// from quotes the prompt from a text on.
func (r reading) from(text string) string {
	return safetext.Quoted(r.prompt[strings.Index(r.prompt, text):])
}

// flaws returns what is wrong with the texts in the prompt. These rules hold for a server's prompt too.
func (r reading) flaws() []flaw {
	found := slices.Concat(r.messageFlaws(), r.toolFlaws())
	if !slices.ContainsFunc(r.pieces, func(p piece) bool { return strings.Count(r.prompt, p.word) != 1 }) {
		found = slices.Concat(found, r.orderFlaws(), r.callFlaws())
	}
	return found
}

func lost(p place, text string) flaw {
	return flawf(LosesText, p, "the prompt lacks %s, %s", p, safetext.Quoted(text))
}

func (r reading) messageFlaws() (found []flaw) {
	for _, p := range r.pieces {
		switch n := strings.Count(r.prompt, p.word); {
		case n == 0:
			found = append(found, lost(p.place, p.text))
		case n > 1:
			found = append(found, flawf(MisplacesText, p.place, "the prompt has %s, %q, %d times", p.place, p.word, n))
		case !r.shown.Has(p.text):
			found = append(found, flawf(ChangesValue, p.place, "%s is %s, and the prompt has %s",
				p.place, safetext.Quoted(p.text), r.from(p.word)))
		case p.text[0] == '{' && !strings.Contains(r.prompt, p.text):
			f := flawf(ChangesValue, p.place, "%s is JSON, and the prompt has it encoded again, as a string", p.place)
			found = append(found, f.chosen())
		}
	}
	return found
}

func (r reading) toolFlaws() (found []flaw) {
	for _, tool := range r.request.Tools {
		switch word := uniqueWord.FindString(tool.Description); {
		case !r.shown.Has(tool.Name):
			found = append(found, lost(inTool, tool.Name))
			continue
		case !r.shown.Has(word):
			found = append(found, lost(inTool, tool.Description))
			continue
		case !r.shown.Has(tool.Description):
			found = append(found, flawf(ChangesValue, inTool, "a tool's description is %q, and the prompt has %s",
				tool.Description, r.from(word)))
		case strings.Count(r.prompt, word) > 1:
			found = append(found, flawf(MisplacesText, inTool, "the prompt has a tool's description more than once"))
		}
		if len(r.request.Messages) == 1 { // a call would spell the names too
			found = append(found, r.parameterFlaws(tool)...)
		}
	}
	return found
}

func (r reading) parameterFlaws(tool chat.Tool) (found []flaw) {
	for _, parameter := range tool.Parameters.Get("properties").Members() {
		if !r.shown.Has(parameter.Key) {
			return []flaw{lost(inParameters, parameter.Key)}
		}
		for _, keyword := range parameter.Value.Members() {
			for _, text := range corpus.Texts(keyword.Value) {
				if strings.HasPrefix(strings.ToLower(text), "zq") && !r.shown.Has(text) {
					found = append(found, lost(place("a parameter's "+keyword.Key), text).chosen())
				}
			}
		}
	}
	return found
}

// orderFlaws allows what formats differ in: where the system message goes, whether content stands before or after
// the calls, and whether each result follows its call or all of them follow the last.
func (r reading) orderFlaws() []flaw {
	var calls, results []piece // each with the questions and answers between them
	for i, p := range r.pieces {
		switch p.place {
		case inUser, inAnswer:
			calls = append(calls, p)
			results = append(results, p)
		case inArguments, inLaterCall:
			calls = append(calls, p)
		case inResult:
			if before := r.pieces[i-1]; before.place == inArguments {
				results = append(results, before)
			}
			results = append(results, p)
		}
	}
	for _, chain := range [][]piece{calls, results} {
		for i := 1; i < len(chain); i++ {
			if a, b := chain[i-1], chain[i]; r.at(b) < r.at(a) {
				return []flaw{flawf(MisplacesText, "order", "the prompt has %s, %q, before %s, %q",
					b.place, b.word, a.place, a.word)}
			}
		}
	}
	return nil
}

// around returns the part of the prompt between the texts before and after a message.
func (r reading) around(message int) string {
	from, to := 0, len(r.prompt)
	for _, p := range r.pieces {
		if p.place != inUser && p.place != inResult {
			continue
		} else if p.message < message {
			from = r.at(p)
		} else if to == len(r.prompt) {
			to = r.at(p)
		}
	}
	return r.prompt[from:max(from, to)]
}

// callFlaws looks at what no unique word stands for: names, keys, numbers, and values that count as false.
func (r reading) callFlaws() (found []flaw) {
	for i, m := range r.request.Messages {
		turn := r.around(i)
		for n, call := range m.ToolCalls {
			if n > 0 { // it may follow the first result
				turn = r.prompt[strings.Index(r.prompt, turn):]
			}
			if !strings.Contains(turn, call.Name) {
				found = append(found, lost(inCallName, call.Name))
				continue
			}
			for _, argument := range chat.MustParse(call.Arguments).Members() {
				found = append(found, argumentFlaws(turn, argument)...)
			}
		}
	}
	return found
}

func argumentFlaws(turn string, argument chat.Member) []flaw {
	key, value := argument.Key, argument.Value
	mentions := strings.Split(turn, key)[1:] // a closing tag may repeat the key
	showsValue := func(after string) bool {
		written, _, _ := strings.Cut(after, "zq_")
		return strings.Contains(strings.ToLower(written), value.String())
	}
	switch {
	case len(mentions) == 0:
		return []flaw{flawf(LosesText, inArguments, "the prompt lacks a call's argument %q: %s", key, value)}
	case strings.HasPrefix(mentions[0], `\"`):
		return []flaw{
			flawf(ChangesValue, inArguments, "a call's arguments are encoded as JSON twice: the prompt has %s",
				`\"`+key+safetext.Head(mentions[0], 18)),
		}
	case (value.Kind() == chat.KindBool || value.Kind() == chat.KindNumber) &&
		!slices.ContainsFunc(mentions, showsValue):
		return []flaw{flawf(ChangesValue, inArguments, "the argument %q is %s, and the prompt has %q",
			key, value, key+safetext.Head(mentions[0], 40))}
	}
	return nil
}
