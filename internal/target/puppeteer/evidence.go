package puppeteer

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/requests"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/model"
)

// evidence is what earlier answers have shown of the grammar. The zero value is ready.
type evidence struct {
	mu      sync.Mutex
	scripts map[string][][]int      // by request, those that came out
	tokens  map[string]map[int]bool // by kind of grammar, those that logprobs showed in a script that came out
}

// grammarKind names what decides whether a request gets a grammar, and which.
func grammarKind(r chat.Request) string {
	return fmt.Sprint(r.Mode(), slices.ContainsFunc(r.Tools, requests.IsStrict), r.ResponseFormat.Given())
}

// add records a script that came out. With shown, logprobs said so.
func (e *evidence) add(s script.Script, played script.Played, shown bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.scripts == nil {
		e.scripts, e.tokens = map[string][][]int{}, map[string]map[int]bool{}
	}
	request, kind := s.Request.Value().String(), grammarKind(s.Request)
	e.scripts[request] = append(e.scripts[request], played.Written)
	if shown && e.tokens[kind] == nil {
		e.tokens[kind] = map[int]bool{}
	}
	for _, id := range played.Written {
		if shown {
			e.tokens[kind][id] = true
		}
	}
}

// hasFollowed reports whether a script came out before, or is the beginning of one that did.
func (e *evidence) hasFollowed(s script.Script) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	begins := func(ids []int) bool { return lo.HasPrefix(ids, s.IDs) }
	return slices.ContainsFunc(e.scripts[s.Request.Value().String()], begins)
}

func (e *evidence) hasSeen(r chat.Request) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.tokens[grammarKind(r)] != nil
}

// spellsScript reports whether an answer is as long as its script, and the template writes its message as the script.
func spellsScript(m *model.Model, s script.Script, played script.Played) bool {
	if played.OutputTokens == 0 || !countFits(s, played) {
		return false
	}
	completion, err := m.Completion(s.Request, played.Message)
	return err == nil && m.Vocab().Decode(completion.IDs) == m.Vocab().Decode(s.IDs)
}

// explains reports whether an answer without logprobs shows that its script came out. A grammar could have swapped
// markup for an equivalent, such as True for true, so each token that the message does not show must have been seen
// before.
func (e *evidence) explains(m *model.Model, s script.Script, played script.Played) bool {
	if !spellsScript(m, s, played) {
		return false
	}
	visible := played.Message.ReasoningText() + played.Message.ContentText()
	for _, call := range played.Message.ToolCalls {
		visible += call.Name + call.Arguments
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	seen := e.tokens[grammarKind(s.Request)]
	return !slices.ContainsFunc(s.IDs, func(id int) bool {
		text := strings.Trim(m.Vocab().Text(id), " ")
		return !seen[id] && (text == "" || !strings.Contains(visible, text))
	})
}
