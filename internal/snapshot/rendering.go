package snapshot

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strconv"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	bridge "github.com/tokenzero/tokenzero/internal/bridge/rendering"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/model"
)

// rendering is what a front end made of a request.
type rendering struct {
	request chat.Request
	grammar *grammar.Grammar
	about   chat.Value // the rest of it, or the failure
}

const (
	promptEnd     = "prompt_end"
	promptDeparts = "prompt_departs"
	// endTokens is enough of a prompt to hold any family's generation header.
	endTokens = 16
)

// describe returns what is locked of a rendered request, beside its grammar.
func describe(m *model.Model, request chat.Request, r frontend.Rendered) chat.Value {
	v := chat.Object()
	if n := len(r.PromptIDs); n > 0 {
		v = v.With(promptEnd, chat.String(m.Vocab().Decode(r.PromptIDs[max(0, n-endTokens):])))
		v = v.With(promptDeparts, departure(m, request, r.PromptIDs))
	}
	if r.ReasoningEnded != nil {
		v = v.With("reasoning_ended", chat.Bool(*r.ReasoningEnded))
	}
	stops := r.StopIDs
	if len(stops) > 0 && !slices.Equal(stops, m.StopIDs()) && !slices.Equal(stops, bridge.VLLMStopIDs(m)) {
		v = v.With("stop_token_ids", chat.ArrayOf(slices.Sorted(slices.Values(stops)), chat.Int))
	}
	if r.SkipSpecialTokens {
		v = v.With("skip_special_tokens", chat.Bool(true))
	}
	return v
}

// dates matches what templates print of the day and the time, which a snapshot must outlive.
var dates = regexp.MustCompile(`\d{4}-\d\d-\d\d|\d\d:\d\d(:\d\d)?|\b(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\b|` +
	`(\d\d? )?\b(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]* (\d\d?, )?\d{4}`)

// departure says where a prompt differs from the chat template's, or is absent. That locks the whole prompt in few
// bytes.
func departure(m *model.Model, request chat.Request, ids []int) chat.Value {
	own, err := m.Prompt(request)
	if err != nil || slices.Equal(own.IDs, ids) {
		return chat.Value{}
	}
	want, got := m.Vocab().Decode(own.IDs), m.Vocab().Decode(ids)
	if want == got {
		return chat.String("the template's text, in other tokens")
	}
	wantRunes, gotRunes := []rune(dates.ReplaceAllString(want, "DATE")), []rune(dates.ReplaceAllString(got, "DATE"))
	if slices.Equal(wantRunes, gotRunes) {
		return chat.Value{}
	}
	head, tail := tokens.CommonEnds(wantRunes, gotRunes)
	quote := func(runes []rune) string {
		const most = 60
		text := string(runes[head : len(runes)-tail])
		if len(text) > most {
			return fmt.Sprintf("%q (%08x)", safetext.Head(text, most), crc32.ChecksumIEEE([]byte(text)))
		}
		return strconv.Quote(text)
	}
	return chat.String(quote(gotRunes) + " for the template's " + quote(wantRunes))
}
