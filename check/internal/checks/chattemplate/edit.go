package chattemplate

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/vocab"
)

// A gap is what the two templates write between the same two texts of a conversation.
type gap struct {
	before, after place // of those texts; "" at the prompt's start and end
	vendor, edit  string
}

// differences compares an edit's prompt with the vendor's. The unique words line the two up.
// With addsTools, the edit lists tools that the vendor's template leaves out, and is free in how.
func differences(m *model.Model, vendor, edit reading, addsTools bool) (found []flaw, err error) {
	if vendor.prompt == edit.prompt {
		return nil, nil
	}
	gaps, linedUp := gapsOf(vendor, edit)
	if !linedUp {
		gaps = []gap{{vendor: vendor.prompt, edit: edit.prompt}}
	}
	for i, g := range gaps {
		if g.vendor == g.edit || addsTools && strings.Contains(g.edit, "ZqTool") {
			continue
		}
		c, err := changeIn(m, g)
		if err != nil {
			return nil, err
		}
		var wording bool
		switch {
		case !linedUp: // whether a finished turn keeps its reasoning is free
			wording = strings.Count(vendor.prompt, "ZqReasoning") != strings.Count(edit.prompt, "ZqReasoning")
		case i == 0 && (isSystemText(m.Vendor(), vendor.request, g.edit) || isSystemText(m, vendor.request, g.vendor)):
			wording = true
		case g.holdsInstructions():
			wording = c.keepsMarkers(g)
		default:
			wording = c.onlyAddsWords(g)
		}
		found = append(found, c.flaw(g, wording))
	}
	return found, nil
}

// gapsOf cuts both prompts at the messages' unique words. It fails unless they have the same ones in the same order.
func gapsOf(vendor, edit reading) (gaps []gap, ok bool) {
	places := map[string]place{}
	for _, m := range vendor.request.Messages {
		places[m.ReasoningText()] = inReasoning
	}
	for _, p := range vendor.pieces {
		for _, word := range uniqueWord.FindAllString(p.text, -1) {
			places[word] = p.place
		}
	}
	wordsOf := func(prompt string) []string {
		return slices.DeleteFunc(uniqueWord.FindAllString(prompt, -1),
			func(word string) bool { return places[word] == "" })
	}
	words := wordsOf(vendor.prompt)
	if !slices.Equal(words, wordsOf(edit.prompt)) {
		return nil, false
	}
	rest := gap{vendor: vendor.prompt, edit: edit.prompt}
	for _, word := range words {
		g := gap{before: rest.before, after: places[word]}
		g.vendor, rest.vendor, _ = strings.Cut(rest.vendor, word)
		g.edit, rest.edit, _ = strings.Cut(rest.edit, word)
		gaps = append(gaps, g)
		rest.before = g.after
	}
	return append(gaps, rest), true
}

// holdsInstructions reports whether the gap is where a template speaks for itself: around the system message, or
// where it lists the tools.
func (g gap) holdsInstructions() bool {
	return g.before == "" || g.before == inSystem && g.after != inSystem || strings.Contains(g.vendor, "ZqTool")
}

// isSystemText reports whether the start of a prompt is what a template writes if the request has some system message.
// An edit that adds or removes a default one changes no more than words.
func isSystemText(m *model.Model, request chat.Request, start string) bool {
	request.Messages = slices.Concat([]chat.Message{says("system", probe.Mark)}, request.Messages)
	before, after, err := probe.Template(m.Render).Around(request)
	after, _, _ = strings.Cut(after, uniqueWord.FindString(request.Messages[1].ContentText()))
	text, opens := strings.CutPrefix(start, before)
	text, closes := strings.CutSuffix(text, after)
	return err == nil && opens && closes && twoWords.MatchString(text) && !slices.ContainsFunc(m.Vocab().Added(),
		func(t vocab.Token) bool { return t.Special && strings.Contains(text, t.Text) })
}

// A change is a gap in tokens. The two sides share their first head and their last tail tokens.
type change struct {
	model        *model.Model
	vendor, edit []int
	head, tail   int
}

func changeIn(m *model.Model, g gap) (c change, err error) {
	c.model = m
	if c.vendor, err = m.Encode(g.vendor); err != nil {
		return c, err
	}
	if c.edit, err = m.Encode(g.edit); err != nil {
		return c, err
	}
	c.head, c.tail = tokens.CommonEnds(c.vendor, c.edit)
	return c, nil
}

func (c change) changed(ids []int) []int { return ids[c.head : len(ids)-c.tail] }

func (c change) text(ids []int) string { return c.model.Vocab().Decode(ids) }

var (
	// label matches what belongs to the marker before it: a role, or the whitespace that ends a header.
	label    = regexp.MustCompile(`^[ \n]*\w*\n+|^\s*\w*\s*$|^\s+`)
	twoWords = regexp.MustCompile(`\pL{2,}[,:]? \pL{2,}`)
	toolTag  = regexp.MustCompile(`(?i)</?[\w:]*(tool|call|function|invoke|param|arg)[\w:]*[>=]`)
	// quotedName matches a tool's or parameter's name with the quote before it, which tells JSON from Python.
	quotedName = regexp.MustCompile(`\\?["']zq_`)
)

// keepsMarkers reports whether the turns are parted as before. Prose may mention a call's markers freely.
func (c change) keepsMarkers(g gap) bool {
	return slices.Equal(c.frame(c.vendor), c.frame(c.edit)) && slices.Equal(c.named(g.vendor), c.named(g.edit))
}

// frame returns the markers that part turns, each with its label.
func (c change) frame(ids []int) (frame []string) {
	ofTurns, err := c.model.Vendor().Render(chat.Request{Messages: []chat.Message{system(0), user(0)}})
	if err != nil { // it takes no system message
		ofTurns, _ = c.model.Vendor().Render(probe.Question())
	}
	isMarker := func(id int) bool {
		t, _ := c.model.Vocab().Token(id)
		return t.Added && strings.TrimSpace(t.Text) != "" && strings.Contains(ofTurns, t.Text)
	}
	for i, id := range ids {
		if !isMarker(id) {
			continue
		}
		rest := ids[i+1:]
		if next := slices.IndexFunc(rest, isMarker); next >= 0 {
			rest = rest[:next]
		}
		frame = append(frame, c.model.Vocab().Text(id)+label.FindString(c.text(rest)))
	}
	return frame
}

// named returns the markers and the tags of tools and calls that a text mentions, and its ways to quote a name.
func (c change) named(text string) []string {
	names := slices.Concat(toolTag.FindAllString(text, -1), quotedName.FindAllString(text, -1))
	for _, t := range c.model.Vocab().Added() {
		if strings.TrimSpace(t.Text) != "" && strings.Contains(text, t.Text) {
			names = append(names, t.Text)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// onlyAddsWords reports whether a change between two messages is prose, outside what the model writes itself.
func (c change) onlyAddsWords(g gap) bool {
	lead := c.text(c.vendor[:c.head])
	afterTurn := !g.before.byAssistant() || !g.after.byAssistant() && afterStop(c.model, lead) >= 0
	beforeTurn := g.after != "" && !g.after.byAssistant() || len(c.frame(c.vendor[len(c.vendor)-c.tail:])) > 0
	isProse := twoWords.MatchString(c.text(c.changed(c.vendor))) || twoWords.MatchString(c.text(c.changed(c.edit)))
	if strings.Contains(g.vendor, clock.Name) { // a call that has no argument to cut the gap at
		_, afterName, _ := strings.Cut(lead, clock.Name)
		afterTurn = afterStop(c.model, afterName) >= 0
	}
	return afterTurn && beforeTurn && isProse && c.keepsMarkers(g)
}

func (c change) flaw(g gap, wording bool) flaw {
	show := func(ids []int) string {
		const most = 12
		if len(ids) == 0 {
			return "nothing"
		}
		var texts []string
		for _, id := range ids[:min(len(ids), most)] {
			texts = append(texts, c.model.Vocab().Text(id))
		}
		if len(ids) > most {
			return fmt.Sprintf("%q and %d more tokens", texts, len(ids)-most)
		}
		return fmt.Sprintf("%q", texts)
	}
	where := fmt.Sprintf("after %q", safetext.Tail(c.text(c.vendor[:c.head]), 40))
	if c.head == 0 {
		where = "after " + string(cmp.Or(g.before, "nothing, at the prompt's start,"))
	}
	was, is := c.changed(c.vendor), c.changed(c.edit)
	f := flawf(FormatEdited, "", "%s the edit writes %s, and the vendor's template %s", where, show(is), show(was))
	if wording {
		f.Finding = WordingEdited.Recast(f.Finding)
	}
	f.Expected = safetext.Head(c.text(c.vendor[max(0, c.head-8):]), 160)
	f.Actual = safetext.Head(c.text(c.edit[max(0, c.head-8):]), 160)
	f.sign, f.needle = signOf(c.text(was), c.text(is)), strings.TrimSpace(c.text(is))
	return f
}

// signOf is the same for one edit wherever it shows: the start of what differs, once shared characters are gone.
func signOf(was, is string) string {
	head, tail := tokens.CommonEnds([]byte(was), []byte(is))
	was, is = was[head:len(was)-tail], is[head:len(is)-tail]
	const enough = 12
	return was[:min(len(was), enough)] + "\x00" + is[:min(len(is), enough)]
}
