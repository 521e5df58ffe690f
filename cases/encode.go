package cases

import (
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/wire/prettyjson"
)

// Encode returns the file as JSON in the current format. Equal files give equal bytes.
func (f *File) Encode() []byte {
	root := chat.Object().
		With("format_version", chat.Int(1)).
		With("model_id", chat.String(f.ModelID)).
		With("family", nonEmpty(f.Family)).
		With("fidelity", nonEmpty(f.Fidelity)).
		With("fingerprint", nonEmpty(f.Fingerprint)).
		With("vocab_size", chat.Int(f.VocabSize)).
		With("all_stop_token_ids", chat.ArrayOf(f.StopIDs, chat.Int)).
		With("cases", byVariant(f.Cases))
	if f.Condensed {
		requests := byVariant(f.Requests, "completion", "generation_token_ids")
		root = condense(root.With("format_version", chat.Int(formatVersion)).With("requests", requests))
	}
	root = withExtra(root.With("vocabulary", encodeVocab(f.Vocab)), f.Extra)
	return prettyjson.Format(root, func(path []string) bool {
		return len(path) == 2 && path[0] == "vocabulary" || f.Condensed && staysOnOneLine(path)
	})
}

func byVariant(list []Case, without ...string) chat.Value {
	entries := make([]chat.Member, len(list))
	for i, c := range list {
		entries[i] = chat.Member{Key: c.Variant, Value: c.value().Without(without...)}
	}
	return chat.Object(entries...)
}

func (c Case) value() chat.Value {
	v := chat.Object().With("origin", nonEmpty(string(c.Origin))).
		With("tool_strict_level", nonEmpty(string(c.StrictLevel)))
	if c.Request != nil {
		v = v.With("request", c.Request.Value())
	}
	if c.Message != nil {
		v = v.With("message", c.Message.Value())
	}
	if len(c.PromptTail) > 0 {
		v = v.With("prompt_tail_token_ids", chat.ArrayOf(c.PromptTail, chat.Int))
	}
	v = v.With("grammar", chat.Null())
	if g := c.Grammar; g != nil {
		known := chat.Object().With("format", g.Format.Value()).With("coverage", chat.String(string(g.Coverage)))
		v = v.With("grammar", withExtra(known, c.Extra.Get("grammar")))
	}
	v = v.With("completion", chat.String(c.Completion))
	if !utf8.ValidString(c.Completion) {
		v = v.With("completion_bytes", encodeBytes(c.Completion))
	}
	return withExtra(v.With("generation_token_ids", chat.ArrayOf(c.IDs, chat.Int)), c.Extra)
}

func withExtra(known, extra chat.Value) chat.Value {
	members := known.Members()
	for _, m := range extra.Members() {
		if known.Get(m.Key).IsZero() {
			members = append(members, m)
		}
	}
	return chat.Object(members...)
}

func nonEmpty(text string) chat.Value {
	if text == "" {
		return chat.Value{}
	}
	return chat.String(text)
}
