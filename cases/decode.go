package cases

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/vocab"
)

const (
	maxFileBytes = 64 << 20
	maxTokens    = 1 << 20 // in one generation
	maxValues    = 1 << 22 // in one file: a parsed value takes far more memory than its two bytes of JSON
)

// Decode reads a case file in our format or in one of vLLM's two. An error names the place.
func Decode(data []byte) (*File, error) {
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("larger than the limit of %d MB", maxFileBytes>>20)
	}
	if bytes.Count(data, []byte(",")) > maxValues {
		return nil, fmt.Errorf("has more values than the limit of %d; split it into several files", maxValues)
	}
	v, err := chat.Parse(inputfile.Text(data))
	if err != nil {
		return nil, err
	}
	if v.Kind() != chat.KindObject {
		return nil, fmt.Errorf("not a case file: want an object, got %s", v.Kind())
	}
	var r reader
	f := r.file(field{Value: v})
	if r.err != nil {
		return nil, r.err
	}
	return f, nil
}

func (r *reader) file(root field) *File {
	if version := root.get("format_version"); !version.IsZero() {
		if n, _ := version.Int(); n < 1 || n > formatVersion {
			r.fail(version, "unknown version %s; this release reads versions 1 and %d",
				brief(version.Value), formatVersion)
		}
	}
	condensed := root.Get("format_version").Equal(chat.Int(formatVersion))
	if condensed {
		root.Value = r.expand(root)
	}
	f := &File{
		ModelID:     r.need(root.get("model_id"), chat.KindString).Text(),
		VocabSize:   r.size(root.get("vocab_size")),
		StopIDs:     r.ids(root.get("all_stop_token_ids")),
		Family:      r.optional(root.get("family"), chat.KindString).Text(),
		Fidelity:    r.optional(root.get("fidelity"), chat.KindString).Text(),
		Fingerprint: r.optional(root.get("fingerprint"), chat.KindString).Text(),
		Vocab:       r.vocab(root.get("vocabulary")),
		Extra: root.rest("format_version", "model_id", "vocab_size", "all_stop_token_ids",
			"family", "fidelity", "fingerprint", "vocabulary", "cases", "grammars"),
	}
	if f.Model() == "" {
		r.fail(root.get("model_id"), "is empty")
	}
	if len(f.StopIDs) == 0 {
		r.fail(root.get("all_stop_token_ids"), "the stop set is empty, so no generation could end")
	}
	f.Cases, f.Condensed = r.cases(root), condensed
	if requests := root.get("requests"); condensed {
		for _, m := range r.optional(requests, chat.KindObject).Members() {
			m.Value = m.Value.With("completion", chat.String("")).With("generation_token_ids", chat.Array())
			f.Requests = append(f.Requests, r.oneCase(m.Key, requests.member(m), requests.member(m).get("grammar")))
		}
		f.Extra = f.Extra.Without("requests")
	}
	return f
}

func (r *reader) size(at field) int {
	size, ok := r.need(at, chat.KindNumber).Int()
	if !ok {
		r.fail(at, "want a whole number within the limit, got %s", brief(at.Value))
	}
	_, err := vocab.New(size, nil)
	r.check(at, err)
	r.vocabSize = size
	return size
}

// cases reads both layouts: "cases", where each has its grammar, and "grammars", where several share one.
func (r *reader) cases(root field) []Case {
	var list []Case
	seen := map[string]bool{}
	add := func(group field, grammarOf func(entry field) field) {
		for _, m := range r.need(group, chat.KindObject).Members() {
			entry := group.member(m)
			if strings.TrimSpace(m.Key) == "" {
				r.fail(group, "a case has no name")
			} else if seen[m.Key] {
				r.fail(entry, "two cases have this name")
			}
			seen[m.Key] = true
			r.need(entry, chat.KindObject)
			if r.err == nil {
				list = append(list, r.oneCase(m.Key, entry, grammarOf(entry)))
			}
		}
	}
	own, shared := root.get("cases"), r.optional(root.get("grammars"), chat.KindArray)
	if own.Given() || !shared.Given() {
		add(own, func(entry field) field { return entry.get("grammar") })
	}
	for i := range shared.Items() {
		group := r.need(shared.item(i), chat.KindObject)
		sharedGrammar := group.get("grammar")
		add(group.get("generations"), func(field) field { return sharedGrammar })
	}
	if len(list) == 0 {
		r.fail(own, "the file has no case")
	}
	return list
}

func (r *reader) oneCase(variant string, at, grammarAt field) Case {
	c := Case{
		Variant:    variant,
		Grammar:    r.grammar(grammarAt),
		Completion: r.need(at.get("completion"), chat.KindString).Text(),
		IDs:        r.ids(at.get("generation_token_ids")),
		Origin:     Origin(r.optional(at.get("origin"), chat.KindString).Text()),
		Request:    optional(r, at.get("request"), chat.DecodeRequest),
		Message:    optional(r, at.get("message"), chat.DecodeMessage),
		Extra: at.rest("grammar", "completion", "completion_bytes", "generation_token_ids",
			"origin", "tool_strict_level", "request", "message", "prompt_tail_token_ids"),
	}
	if c.Origin != "" && c.Origin != Rendered && c.Origin != Recorded {
		r.fail(at.get("origin"), "want %q or %q, got %s", Rendered, Recorded, brief(at.Get("origin")))
	}
	if level := r.optional(at.get("tool_strict_level"), chat.KindString); level.Given() {
		r.check(level, c.StrictLevel.UnmarshalText([]byte(level.Text())))
	}
	if exact := at.get("completion_bytes"); exact.Given() {
		c.Completion = r.bytes(exact)
	}
	if tail := at.get("prompt_tail_token_ids"); tail.Given() {
		c.PromptTail = r.ids(tail)
	}
	if rest := grammarAt.rest("format", "coverage"); rest.Given() {
		c.Extra = c.Extra.With("grammar", rest)
	}
	return c
}

// grammar takes null for a case without one. A missing key is an error, as it is more likely a mistake.
func (r *reader) grammar(at field) *grammar.Grammar {
	if at.Kind() == chat.KindNull {
		return nil
	}
	formatAt := r.need(r.need(at, chat.KindObject).get("format"), chat.KindObject)
	format, err := grammar.Decode(formatAt.Value)
	r.check(formatAt, err)
	coverageAt := r.need(at.get("coverage"), chat.KindString)
	coverage := grammar.Coverage(coverageAt.Text())
	if coverage != grammar.FromTokenZero && coverage != grammar.FinalOutputOnly {
		r.fail(coverageAt, "unknown coverage %s; want %q or %q",
			brief(coverageAt.Value), grammar.FromTokenZero, grammar.FinalOutputOnly)
	}
	return &grammar.Grammar{Format: format, Coverage: coverage}
}

func optional[T any](r *reader, at field, decode func(chat.Value) (T, error)) *T {
	if !at.Given() {
		return nil
	}
	value, err := decode(at.Value)
	r.check(at, err)
	return &value
}
