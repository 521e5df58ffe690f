// Package witness finds a short output that one of two grammars admits and the other refuses.
// A matcher does not name its states, so the search guesses which are alike, and finding none proves nothing.
package witness

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/bridge/grammarwalk"
	"github.com/tokenzero/tokenzero/internal/format/schema/argumentgen"
	"github.com/tokenzero/tokenzero/replay"
	"github.com/tokenzero/tokenzero/vocab"
)

// Witness is an output that was checked on both grammars.
type Witness struct {
	IDs []int // with the stop token
	// Admitted says that the new grammar admits it, and the old one refuses it. Otherwise it is the other way round.
	Admitted bool
}

// Finder searches on the 256 bytes and the markers of a vocabulary. It is not safe for concurrent use.
type Finder struct {
	vocab    *vocab.Vocab
	stops    []int
	compiler *replay.Compiler
	bytes    [256]int // the token of each, or -1
}

// NewFinder returns a finder, which the caller closes. With a nil worker, XGrammar runs in this process.
func NewFinder(v *vocab.Vocab, stopIDs []int, worker *replay.Worker) (*Finder, error) {
	small := &cases.File{StopIDs: stopIDs}
	small.Embed(v)
	f := &Finder{vocab: small.Vocab, stops: stopIDs}
	for b := range f.bytes {
		f.bytes[b] = -1
		if ids, err := v.SpellBytes(string([]byte{byte(b)})); err == nil {
			f.bytes[b] = ids[0]
		}
	}
	var err error
	f.compiler, err = replay.NewCompiler(f.vocab, stopIDs, worker)
	return f, err
}

// Close frees the grammars.
func (f *Finder) Close() { f.compiler.Close() }

// Between returns a witness for each direction in which it finds one.
// An error that is a [replay.Failure] says that XGrammar cannot run one of the grammars.
func (f *Finder) Between(ctx context.Context, was, now grammar.Format) ([]Witness, error) {
	return f.find(ctx, was, now, sorted(was).Value(), sorted(now).Value())
}

// Of is Between for one of the edits between two formats, so that another edit cannot hide it.
func (f *Finder) Of(ctx context.Context, was, now grammar.Format, edit Edit) ([]Witness, error) {
	old := sorted(was).Value()
	return f.find(ctx, was, now, old, edit.apply(old))
}

// find searches where the formats a and b differ, and keeps what tells was from now.
func (f *Finder) find(ctx context.Context, was, now grammar.Format, a, b chat.Value) ([]Witness, error) {
	a, b = withoutSharedTags(a, b)
	var cursors []*grammarwalk.Cursor
	for _, v := range []chat.Value{a, b, was.Value(), now.Value()} {
		format, err := grammar.Decode(v)
		if err != nil {
			return nil, nil //nolint:nilerr // an edit alone need not give a format
		}
		compiled, err := f.compiler.Compile(format)
		if err != nil {
			return nil, err
		}
		defer compiled.Close()
		cursor, err := grammarwalk.NewCursor(compiled, f.vocab, f.stops)
		if err != nil {
			return nil, err
		}
		defer cursor.Close()
		cursors = append(cursors, cursor)
	}
	s := &search{Finder: f, ctx: ctx, hints: f.hintsOf(a, b), guides: cursors[:2], judges: cursors[2:]}
	return s.run()
}

// hints are the moves that a search byte by byte would be slow to find.
type hints struct {
	markers  [][]int // in free text, a mask shows a marker only at its last byte
	values   [][]int // bounds, whose digits no mask gives away, and strings that fit a format or a pattern
	keys     [][]int // on the way to an edit, with their closing quote; an object that takes any key does not show them
	anyDigit bool    // GBNF does not say what its bounds are, so each digit is tried
	bound    int     // the largest count that the two formats do not share
}

func (h hints) isValue(move []int) bool {
	return slices.ContainsFunc(h.values, func(value []int) bool { return slices.Equal(value, move) })
}

func (f *Finder) hintsOf(a, b chat.Value) (h hints) {
	add := func(list *[][]int, text string) {
		ids := f.spell(text)
		if len(ids) > 0 && !slices.ContainsFunc(*list, func(other []int) bool { return slices.Equal(other, ids) }) {
			*list = append(*list, ids)
		}
	}
	var visit func(key string, v chat.Value)
	visit = func(key string, v chat.Value) {
		switch key {
		case "triggers", "excludes", "end", "value", "separator":
			add(&h.markers, v.Text())
		case "grammar": // GBNF hides its markers among other literals
			h.anyDigit = true
			for _, literal := range gbnfMarker.FindAllString(v.Text(), -1) {
				text, _ := strconv.Unquote(literal)
				add(&h.markers, text)
			}
		case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
			add(&h.values, v.String())
		case "style":
			for _, closer := range closersOfStyles {
				if v.Text() != "json" {
					add(&h.markers, closer)
				}
			}
		}
		if v.Get("format").Kind() == chat.KindString || v.Get("pattern").Kind() == chat.KindString {
			if examples, err := argumentgen.Examples(v, 1); err == nil {
				add(&h.values, examples.Minimal.Text())
			}
		}
		for _, item := range v.Items() {
			visit(key, item)
		}
		for _, m := range v.Members() {
			visit(m.Key, m.Value)
		}
	}
	visit("", chat.Array(a, b))
	for _, token := range f.vocab.Added() {
		if mentions(a, token) || mentions(b, token) {
			h.markers = append(h.markers, []int{token.ID})
		}
	}
	for _, edit := range edits(nil, a, b) {
		for _, v := range []chat.Value{edit.Was, edit.Now} {
			if n, isCount := v.Int(); isCount && !strings.HasSuffix(strings.ToLower(edit.Place()), "imum") {
				h.bound = max(h.bound, n)
			}
		}
		for i, step := range edit.path {
			if i > 0 && edit.path[i-1] == "properties" && strings.Contains(a.String(), `"additionalProperties":true`) {
				add(&h.keys, step+`"`)
			}
		}
	}
	return h
}

// closersOfStyles end a raw value in the styles of XGrammar's json_schema, which do not spell them out.
var closersOfStyles = []string{"</parameter>", "</arg_value>", "</arg_key>", "</｜DSML｜parameter>", `<|"|>`, ">"}

var gbnfMarker = regexp.MustCompile(`"(?:\\n)*</?[^"\s]{2,40}"`)

// mentions reports whether a format may name a token by its ID.
func mentions(format chat.Value, token vocab.Token) bool {
	if id, isNumber := format.Int(); isNumber {
		return id == token.ID
	}
	return slices.ContainsFunc(format.Items(), func(item chat.Value) bool { return mentions(item, token) }) ||
		slices.ContainsFunc(format.Members(),
			func(m chat.Member) bool { return m.Key != "json_schema" && mentions(m.Value, token) })
}

// spell returns text in bytes, or nil if the vocabulary lacks one.
func (f *Finder) spell(text string) []int {
	ids, _ := f.vocab.SpellBytes(text)
	return ids
}
