// Package cases reads and writes case files, and holds the cases that ship with tokenzero.
//
// A case file is one model's generations, each with the grammar that must
// accept it. The format is a superset of vLLM's "cases" layout, and vLLM's
// "grammars" layout is read too. docs/case-files.md describes every field.
package cases

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/vocab"
)

// formatVersion rises only when an older release would misread a file. Every earlier version stays readable.
// Version 2 is that of a [File.Condensed] file; any other is still written as version 1.
const formatVersion = 2

// File is the content of a case file.
type File struct {
	Path      string // where it was read from, for messages; not stored
	ModelID   string // the hub name, such as Qwen/Qwen3-0.6B
	VocabSize int    // the model's, which may be above the tokenizer's
	StopIDs   []int

	// vLLM's files have none of these.
	Family      string
	Fidelity    string       // what the tokenizer is worth, such as "stand-in"
	Fingerprint string       // of the tokenizer and template
	Vocab       *vocab.Vocab // the embedded tokens; see [File.Embed]

	// Condensed writes a value that cases share only once, as a snapshot does. Only such a file keeps Requests.
	Condensed bool
	// Requests are cases without an output: they hold what a front end made of a request alone.
	Requests []Case

	Cases []Case
	Extra chat.Value // members that this release does not know, written back as they are
}

// Model is what a case file says of its model. A *model.Model is one; this package needs no native library.
type Model interface {
	Name() string
	Vocab() *vocab.Vocab
	StopIDs() []int
	Fidelity() string
	Fingerprint() string
	Family() *family.Family
}

// New returns a case file for a model, with no case yet. Call its Embed once it has them.
func New(m Model) *File {
	f := &File{
		ModelID: m.Name(), VocabSize: m.Vocab().Size(), StopIDs: m.StopIDs(),
		Fidelity: m.Fidelity(), Fingerprint: m.Fingerprint(),
	}
	if m.Family() != nil {
		f.Family = m.Family().Name
	}
	return f
}

// Case is one generation.
type Case struct {
	Variant    string
	Grammar    *grammar.Grammar // nil if the generation was unconstrained, or the server did not show it
	Completion string           // the text of IDs, without the final stop token
	IDs        []int

	// vLLM's files have none of these.
	Origin     Origin
	Request    *chat.Request
	Message    *chat.Message // what the generation means
	PromptTail []int         // the last IDs of the prompt
	// StrictLevel is the level at which the grammar was built, if it is not "parameter".
	StrictLevel family.StrictLevel

	Extra chat.Value // as in [File]
}

// Origin says where a case's IDs came from. Without one they count as [Rendered].
type Origin string

const (
	// Rendered IDs are the tokenizer's encoding of the completion. Other IDs for that text are drift.
	Rendered Origin = "rendered"
	// Recorded IDs are as a model or a check produced them. They need only decode to the completion.
	Recorded Origin = "recorded"
)

// Model returns the short name of the file's model, such as Qwen3-0.6B.
func (f *File) Model() string {
	id := strings.TrimRight(f.ModelID, "/")
	return id[strings.LastIndexByte(id, '/')+1:]
}

// Name returns a case's name in reports, MODEL/VARIANT.
func (f *File) Name(c Case) string { return f.Model() + "/" + c.Variant }

// Case returns the case that is called name, as VARIANT or MODEL/VARIANT.
func (f *File) Case(name string) (Case, bool) {
	i := slices.IndexFunc(f.Cases, func(c Case) bool { return c.Variant == name || f.Name(c) == name })
	if i < 0 {
		return Case{}, false
	}
	return f.Cases[i], true
}

// Setup returns what a family needs to build a case's grammar or parse its output, on the embedded vocabulary.
func (f *File) Setup(c Case) family.Setup {
	s := family.Setup{
		PromptIDs: c.PromptTail, Vocab: f.Vocab, StopIDs: f.StopIDs,
		StrictLevel: c.StrictLevel, AnyTool: c.Request == nil,
	}
	if c.Request != nil {
		s.Request = *c.Request
	}
	return s
}

// Single returns a self-contained file of one case, with f's model ID, stop set
// and labels. The vocabulary may be a model's or an embedded one. If c has no
// completion, it gets the text of its IDs; if it has no origin, [Recorded].
func (f File) Single(v *vocab.Vocab, c Case) *File {
	if c.Completion == "" {
		body, _ := tokens.CutStop(c.IDs, f.StopIDs)
		c.Completion = v.Decode(body)
	}
	if c.Origin == "" {
		c.Origin = Recorded
	}
	f.Path, f.Cases = "", []Case{c}
	f.Embed(v)
	return &f
}
