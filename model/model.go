// Package model reads a model's files, from a folder or the Hugging Face hub:
// its vocabulary, stop tokens, tokenizer and chat template. No code of the
// model's ever runs.
//
// The template is the independent witness of what a model writes:
// [Model.Completion] renders an assistant turn as history and cuts out what
// follows the prompt.
package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
	"github.com/tokenzero/tokenzero/model/internal/infer"
	"github.com/tokenzero/tokenzero/vocab"
)

// Errors that callers tell apart with errors.Is.
var (
	// ErrNotFound means that Open found the model nowhere.
	ErrNotFound = errors.New("model not found")
	// ErrRefused means that the template or encoder does not render this conversation.
	ErrRefused = errors.New("the template refuses the conversation")
	// ErrNoSplit means that a rendered turn does not continue its prompt in exactly one way.
	ErrNoSplit = errors.New("cannot split the completion from its prompt")
	// ErrStopToken means that the template ends a turn on a token outside the stop set.
	ErrStopToken = errors.New("the turn does not end on a stop token")
)

// Options say where a model is and override what its files say.
type Options struct {
	// Dir holds models as ORG/NAME. The default is $TOKENZERO_MODELS.
	Dir string
	// Family is the name of the model's family, or its file. The default is the shipped family that the template's
	// turns fit, or else one that is inferred from them. "infer" passes over the shipped families.
	Family string
	// Template is the source of a Jinja template to use in place of the model's, or a chat_template.json that holds it.
	// It counts as the one that the model was trained on.
	Template string
	// Edit is like Template, but only writes the prompts; see [Model.Edited].
	Edit string
}

// A Model is safe for concurrent use.
type Model struct {
	name, fidelity string
	folder         folder
	choice         func() infer.Choice
	reasoning      func() syntax.Reasoning // the family's markup
	config         config
	vocab          *vocab.Vocab
	stops          StopSets
	tokenizer      *lazyTokenizer
	renderer       *renderer
	writesCalls    func() bool // the template shows how the model writes a call
	familyOption   string
	named          *family.Family // the one that familyOption names, if it does

	vendor   *Model // for an edit: the model with its own template
	borrowed bool   // another Model owns the tokenizer and the vendor
}

// StopSets holds the stop tokens that each of a model's files declares.
type StopSets struct {
	Generation []int // generation_config.json
	Config     []int // config.json
	Tokenizer  []int // tokenizer_config.json
}

// Open reads the model that name gives: a folder, or ORG/NAME under
// Options.Dir or on the hub. The tokenizer and the template load when they are
// first needed. The caller closes the model.
func Open(ctx context.Context, name string, options Options) (*Model, error) {
	m := &Model{}
	var err error
	if m.folder, m.name, err = locate(ctx, name, options.Dir); err != nil {
		return nil, err
	}
	if err := m.load(options); err != nil {
		m.Close()
		return nil, err
	}
	if options.Edit == "" {
		return m, nil
	}
	edited, err := m.Edited(options.Edit)
	if err != nil {
		m.Close()
		return nil, err
	}
	edited.borrowed = false
	if edited.vendor == nil {
		m.renderer.close()
	}
	return edited, nil
}

func (m *Model) load(options Options) (err error) {
	if m.config, err = readConfig(m.folder); err != nil {
		return err
	}
	if m.tokenizer, err = findTokenizer(m.folder, m.config); err != nil {
		return err
	}
	tokens, err := m.tokenizer.tokens()
	if err != nil {
		return err
	}
	if m.vocab, err = m.config.vocabulary(tokens); err != nil {
		return err
	}
	if m.stops, err = m.config.stopSets(m.vocab); err != nil {
		return err
	}
	sources, err := readTemplates(m.folder, m.config, options.Template)
	if err != nil {
		return err
	}
	if options.Family != "" && options.Family != inferOnly {
		if m.named, err = family.Load(options.Family); err != nil {
			return err
		}
	}
	m.familyOption = options.Family
	m.use(newRenderer(m, m.named, sources, options.Template != ""))
	label, err := m.folder.read("FIDELITY")
	m.fidelity = cmp.Or(strings.TrimSpace(string(label)), "original")
	if m.renderer.standIn {
		m.fidelity = "stand-in"
	}
	return err
}

// use sets the renderer, and what is learned from it.
func (m *Model) use(r *renderer) {
	m.renderer = r
	m.choice = sync.OnceValue(func() infer.Choice {
		if m.vendor != nil && m.vendor.writesCalls() && m.vendor.Family() != nil {
			return m.vendor.choice()
		}
		return m.chooseFamily(m.familyOption, m.named)
	})
	m.writesCalls = sync.OnceValue(m.probeCalls)
	m.reasoning = sync.OnceValue(func() syntax.Reasoning { return m.Family().Spec().Reasoning })
}

// Close frees the tokenizer and the template. Closing twice is safe. Afterwards
// the vocabulary stays valid, while encoding and rendering are errors.
func (m *Model) Close() {
	if m.tokenizer != nil && !m.borrowed {
		m.tokenizer.native.close()
	}
	if m.vendor != nil && !m.borrowed {
		m.vendor.Close()
	}
	if m.renderer != nil {
		m.renderer.close()
	}
}

// Name returns ORG/NAME, or a lone folder's own name.
func (m *Model) Name() string { return m.name }

// Folder returns where the model's files are.
func (m *Model) Folder() string { return string(m.folder) }

// Fidelity says what the files are worth: "original", or the word in the
// folder's FIDELITY file, such as "copy", "rebuilt" or "stand-in".
func (m *Model) Fidelity() string { return m.fidelity }

// Fingerprint changes when the tokenizer or the template does.
func (m *Model) Fingerprint() string {
	return fmt.Sprintf("%016x-%016x", m.tokenizer.hash, m.renderer.hash)
}

// Vocab returns every token, in a vocabulary of the model's size.
func (m *Model) Vocab() *vocab.Vocab { return m.vocab }

// Logits returns the model's vocab_size. It is less than the vocabulary's size
// if the tokenizer has more tokens than the model.
func (m *Model) Logits() int {
	if size, ok := m.config.setting("vocab_size").Int(); ok {
		return size
	}
	return m.vocab.Size()
}

// BOS returns the ID of the tokenizer's bos_token, if it has one.
func (m *Model) BOS() (int, bool) {
	text := m.config.namedTokens().Get("bos_token").Text()
	id, ok := m.vocab.Lookup(text)
	return id, ok && text != ""
}

// StopSets returns the stop tokens file by file. The caller must not change them.
func (m *Model) StopSets() StopSets { return m.stops }

// StopIDs returns the union of the stop sets, which is never empty. The first
// ID ends a turn for which the template writes no stop token.
func (m *Model) StopIDs() []int {
	return lo.Union(m.stops.Generation, m.stops.Config, m.stops.Tokenizer)
}

// Encode returns the IDs of text, with no BOS or EOS added.
func (m *Model) Encode(text string) ([]int, error) { return m.tokenizer.encode(text, false) }

// EncodeCached is Encode for a text that later runs will encode too. The IDs
// are kept on disk, so that those runs need not load the tokenizer.
func (m *Model) EncodeCached(text string) ([]int, error) { return m.tokenizer.encodeCached(text) }
