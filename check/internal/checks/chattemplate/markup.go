package chattemplate

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/model"
)

// markerShape matches what can only be meant as a special token.
var markerShape = regexp.MustCompile(`<[|｜][\w▁:]+[|｜]>`)

func markerFlaws(m *model.Model, prompt model.Prompt) (found []flaw) {
	if bos, ok := m.BOS(); ok && len(prompt.IDs) > 1 {
		// Some tokenizers name a token as their BOS that also opens or ends each turn.
		opensTurns := strings.Contains(prompt.Text, m.Vocab().Text(bos)+"user")
		again := slices.Contains(prompt.IDs[1:], bos) && !slices.Contains(m.StopIDs(), bos) && !opensTurns
		if doubled := prompt.IDs[0] == bos && prompt.IDs[1] == bos; doubled || again {
			f := flawf(MarkerWrong, "bos", "the prompt has the BOS %q a second time", m.Vocab().Text(bos))
			f.needle, f.limit = "bos_token", !doubled && !strings.Contains(sourceOf(m), "bos_token")
			found = append(found, f)
		}
	}
	// A format may have a pair of markers in place of a BOS, as [gMASK]<sop>.
	if ids := prompt.IDs; found == nil && len(ids) > 3 && slices.Equal(ids[:2], ids[2:4]) {
		found = append(found, flawf(MarkerWrong, "bos", "the prompt begins with %q twice", m.Vocab().Decode(ids[:2])))
	}
	if m.Fidelity() == "stand-in" { // such a tokenizer does not show which tokens the model has
		return found
	}
	for _, marker := range markerShape.FindAllString(prompt.Text, -1) {
		if _, ok := m.Vocab().Lookup(marker); !ok {
			f := flawf(MarkerWrong, place(marker), "the prompt has %q, for which the tokenizer has no token", marker)
			f.needle = marker
			found = append(found, f)
		}
	}
	return found
}

// afterStop returns where the first stop token in a text ends, or -1.
func afterStop(m *model.Model, text string) int {
	end := -1
	for _, id := range m.StopIDs() {
		stop := m.Vocab().Text(id)
		if at := strings.Index(text, stop); at >= 0 && (end < 0 || at+len(stop) < end) {
			end = at + len(stop)
		}
	}
	return end
}

// closingFlaws wants a stop token between what the assistant wrote and the next message.
func closingFlaws(m *model.Model, r reading) (found []flaw) {
	for i := 1; i < len(r.pieces); i++ {
		last, next := r.pieces[i-1], r.pieces[i]
		words := uniqueWord.FindAllString(last.text, -1)
		last.word = words[len(words)-1]
		from, to := r.at(last), r.at(next)
		if !last.place.byAssistant() || next.place.byAssistant() || from < 0 || to < from {
			continue
		}
		if between := r.prompt[from+len(last.word) : to]; afterStop(m, between) < 0 && !closesAsUser(m, between) {
			f := flawf(TurnUnclosed, next.place, "no stop token stands between %s and %s: %q",
				last.place, next.place, safetext.Tail(between, 80))
			f.limit = m.Fidelity() == "stand-in" // its stop set is a guess
			found = append(found, f)
		}
	}
	return found
}

// closesAsUser reports whether history ends an answer with the marker that ends a user's turn, in a format that
// keeps its stop token for the last turn. gpt-oss has <|end|> there, and <|return|> here.
func closesAsUser(m *model.Model, between string) bool {
	template := probe.Template(m.Render)
	afterUser, _ := template.AfterQuestion(false)
	_, afterLast, _ := template.Answer(probe.Question(), "")
	return afterUser != "" && strings.HasPrefix(between, afterUser) && afterStop(m, afterLast) >= 0
}

// openingFlaws compares the generation prompt with how history opens the answer.
func openingFlaws(m *model.Model, r reading) []flaw {
	if slices.ContainsFunc(r.pieces, func(p piece) bool { return p.place == inSystem }) {
		return nil // some formats move it to the last question, so that history differs by design
	}
	reply := chat.Message{Role: "assistant", Content: new(probe.Mark)}
	_, err := m.Completion(r.request, reply)
	if errors.Is(err, model.ErrNoSplit) { // the prompt may leave no way around reasoning
		if _, again := m.Completion(r.request, reasoned(reply, 25)); !errors.Is(again, model.ErrNoSplit) {
			err = nil
		}
	}
	var f flaw
	if errors.Is(err, model.ErrNoSplit) {
		f = flawf(TurnUnopened, "", "history does not go on from the generation prompt: %s",
			strings.TrimPrefix(err.Error(), model.ErrNoSplit.Error()+": "))
	} else if header := missingHeader(m, r); header != "" {
		f = flawf(TurnUnopened, "", "there is no generation prompt, and history opens the turn with %s",
			safetext.Quoted(header))
		if shipped := shippedFamily(m); shipped != nil { // the model may write it itself
			f.limit = slices.ContainsFunc(shipped.Spec().Markup(), func(marker string) bool {
				return strings.HasPrefix(marker, header)
			})
		}
	} else {
		return nil
	}
	// A format that writes such content after the results takes it for the answer to them.
	if i := slices.IndexFunc(r.pieces, func(p piece) bool { return p.place == besideCall }); i >= 0 {
		f.limit = f.limit || r.at(r.pieces[i]) > r.at(r.pieces[len(r.pieces)-1])
	}
	f.needle = "add_generation_prompt"
	return []flaw{f}
}

// missingHeader returns what opens both an answer and a call in history, if add_generation_prompt adds nothing.
func missingHeader(m *model.Model, r reading) string {
	if without, _ := m.Render(probe.History(r.request)); without != r.prompt {
		return ""
	}
	template := probe.Template(m.Render)
	before, _, _ := template.Answer(r.request, "")
	header, ok := strings.CutPrefix(before, r.prompt)
	if !ok {
		return ""
	}
	if block, found := probe.PreambleOf(header); found {
		header = header[:block.At]
	}
	turn := template.CallIDs().Number(r.request.Messages, calling(tide, 25))
	called, _ := template(probe.History(r.request, turn))
	if call, ok := strings.CutPrefix(called, r.prompt); ok && m.WritesCalls() {
		answerIDs, _ := m.Encode(header) // the prompt was encoded, so these are
		callIDs, _ := m.Encode(call)
		header = m.Vocab().Decode(answerIDs[:tokens.CommonPrefix(answerIDs, callIDs)])
	}
	if strings.TrimSpace(header) == "" {
		return ""
	}
	return header
}

var missingValue = regexp.MustCompile(`None|\b(null|undefined)\b`)

// strayFlaws looks for what a program prints for a missing value, and that neither request nor template spells.
func strayFlaws(m *model.Model, r reading) []flaw {
	hasNull := func(c chat.ToolCall) bool { return strings.Contains(c.Arguments, "null") }
	if slices.ContainsFunc(r.request.Tools, func(t chat.Tool) bool { return !t.Parameters.Given() }) ||
		slices.ContainsFunc(r.request.Messages, func(m chat.Message) bool {
			return slices.ContainsFunc(m.ToolCalls, hasNull)
		}) {
		return nil
	}
	const context = 4
	source := strings.NewReplacer(`\n`, "\n", `\"`, `"`).Replace(sourceOf(m))
	for _, at := range missingValue.FindAllStringIndex(r.prompt, -1) {
		from, to := max(0, at[0]-context), min(len(r.prompt), at[1]+context)
		if source != "" && !strings.Contains(source, r.prompt[from:at[1]]) &&
			!strings.Contains(source, r.prompt[at[0]:to]) {
			return []flaw{flawf(ChangesValue, "stray", "the prompt has %q after %q, which the request does not have",
				r.prompt[at[0]:at[1]], safetext.Tail(r.prompt[:at[0]], 40))}
		}
	}
	return nil
}

var (
	// callTag matches the start of a tag that is named like a part of a call, such as <tool_call or </parameter.
	callTag = regexp.MustCompile(`(?i)</?[\w|:｜▁]*(call|function|invoke|param|arg)[\w|:｜▁]*[>= ]`)
	// twoKeys matches an object's first two keys, such as {"name": <function-name>, "arguments":
	twoKeys = regexp.MustCompile(`\{\s*"(\w+)"\s*:[^{},\n]*,\s*"(\w+)"\s*:`)
)

// teachingFlaws compares the instructions in a prompt with the call that follows them.
func teachingFlaws(r reading) []flaw {
	if len(r.request.Messages) != 3 || len(r.request.Messages[1].ToolCalls) != 1 || r.at(r.pieces[0]) < 0 {
		return nil
	}
	taught, written := r.prompt[:r.at(r.pieces[0])], r.around(1)
	name := r.request.Messages[1].ToolCalls[0].Name
	differs := func(teaches, writes string) []flaw {
		f := flawf(TeachesOtherFormat, "", "the prompt teaches calls with %s, and the template writes %s",
			teaches, writes)
		f.needle = strings.Trim(teaches, `"`)
		return []flaw{f}
	}
	if call := twoKeys.FindStringSubmatch(written); call != nil && strings.Contains(call[0], name) {
		for _, example := range twoKeys.FindAllStringSubmatch(taught, -1) {
			for i, key := range example[1:] {
				other := example[2-i]
				isListing := strings.Contains(example[0], name) || key == "description" || key == "type"
				if !isListing && slices.Contains(call[1:], other) && !strings.Contains(written, `"`+key+`"`) {
					return differs(`"`+key+`"`, `"`+call[2-slices.Index(call[1:], other)]+`"`)
				}
			}
		}
	}
	untaught, unwritten := tagsOnlyIn(written, taught), tagsOnlyIn(taught, r.prompt[len(taught):])
	// Tags around the list of tools teach nothing, nor do placeholders such as <function-name>, which have no closer.
	unwritten = slices.DeleteFunc(unwritten, func(tag string) bool {
		inside, closed := probe.Between(taught[strings.LastIndex(taught, tag):], tag, "</"+strings.Trim(tag, "<>= "))
		return !closed || wrapsListing(taught, tag, inside, name)
	})
	if len(untaught) > 0 && len(unwritten) > 0 {
		return differs(unwritten[0], untaught[0])
	}
	for _, tag := range unwritten { // the right tag is named too, but the example stands in another
		if example, _ := probe.Between(taught, tag, "</"); twoKeys.MatchString(example) &&
			callTag.MatchString(written) {
			return differs(tag, callTag.FindString(written))
		}
	}
	return nil
}

// wrapsListing reports whether a tag belongs to the list of tools: it holds a unique word or a name of the request.
func wrapsListing(taught, tag, inside, name string) bool {
	first, _ := probe.Between(taught, tag, "</"+strings.Trim(tag, "<>= "))
	both := first + inside
	return strings.Contains(both, name) || strings.Contains(strings.ToLower(both), "zq")
}

func tagsOnlyIn(text, other string) []string {
	return slices.DeleteFunc(callTag.FindAllString(text, -1), func(tag string) bool {
		return strings.Contains(other, tag)
	})
}

// schemaFlaws changes what no unique word stands for in a tool's schema. The prompt must change with it.
func schemaFlaws(m *model.Model, r reading) (found []flaw) {
	if len(r.request.Messages) != 1 || len(r.request.Tools) != 1 || r.request.Tools[0].Name != typed.Name {
		return nil
	}
	for _, change := range []struct{ what, old, changed string }{
		{"which parameters are required", `"required":["zq_area"]`, `"required":["zq_note"]`},
		{"a parameter's type", `"integer"`, `"string"`},
	} {
		other, tool := r.request, typed
		tool.Parameters = chat.MustParse(strings.Replace(typed.Parameters.String(), change.old, change.changed, 1))
		other.Tools = []chat.Tool{tool}
		if prompt, _ := m.Render(other); prompt == r.prompt && r.shown.Has("zq_area") {
			found = append(found,
				flawf(LosesText, place(change.what), "the prompt does not show %s", change.what).chosen())
		}
	}
	return found
}
