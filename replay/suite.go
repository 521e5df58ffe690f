package replay

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/model"
)

// Options say how a case file is replayed. The zero value replays in this
// process, on the file's embedded vocabulary if it has one.
type Options struct {
	// Full uses the model's own vocabulary, and checks for tokenizer drift.
	Full bool
	// Retokenize encodes each completion afresh, in place of its recorded IDs. It implies Full.
	Retokenize bool
	// Models is a folder of models, as ORG/NAME, to look in before the hub.
	Models string
	// Family takes the place of the one that the file names.
	Family *family.Family
	Worker *Worker
}

// A Suite is a case file with the vocabulary to replay it on. It is safe for concurrent use.
type Suite struct {
	stored   *cases.File
	file     cases.File   // stored, with the vocabulary and stop set in use
	model    *model.Model // nil on the embedded vocabulary
	family   *family.Family
	compiler *Compiler
	encode   bool // the recorded IDs are not this tokenizer's
	notes    []string
}

// Open loads the vocabulary for a case file. The caller closes the suite.
func Open(ctx context.Context, f *cases.File, o Options) (*Suite, error) {
	s := &Suite{stored: f, file: *f}
	s.family, _ = family.Lookup(f.Family) // a file may be of a family that we do not know
	if o.Family != nil {
		s.family, s.file.Family = o.Family, o.Family.Name
	}
	var err error
	if o.Full || o.Retokenize || f.Vocab == nil {
		err = s.openModel(ctx, o)
	} else {
		s.notes = []string{"embedded vocabulary (" + cmp.Or(f.Fidelity, "fidelity unknown") + "), drift not checked"}
	}
	if err == nil {
		s.compiler, err = NewCompiler(s.file.Vocab, s.file.StopIDs, o.Worker)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("%s: %w", cmp.Or(f.Path, f.ModelID), err)
	}
	return s, nil
}

func (s *Suite) openModel(ctx context.Context, o Options) (err error) {
	f := s.stored
	if s.model, err = model.Open(ctx, f.ModelID, model.Options{Dir: o.Models}); err != nil {
		return err
	}
	v := s.model.Vocab()
	s.file.Vocab, s.file.VocabSize, s.file.Fidelity = v, v.Size(), s.model.Fidelity()
	if s.file.Family == "" && s.model.Family() != nil {
		s.family, s.file.Family = s.model.Family(), s.model.Family().Name
	}
	s.notes = []string{"full vocabulary (" + s.model.Fidelity() + ")"}
	switch {
	case o.Retokenize:
		s.encode = true
		s.notes = append(s.notes, "encoded afresh, drift not checked")
	case f.Fidelity == "stand-in" && tokenizerOf(f.Fingerprint) != tokenizerOf(s.model.Fingerprint()):
		s.encode = true
		s.notes = append(s.notes, "recorded on a stand-in and encoded afresh, drift not checked")
	}
	if s.encode {
		s.file.Fingerprint, s.file.StopIDs = s.model.Fingerprint(), s.translate(f.StopIDs)
	}
	if v.Size() != f.VocabSize {
		note := fmt.Sprintf("the model's vocabulary has %d tokens, and the file says %d", v.Size(), f.VocabSize)
		s.notes = append(s.notes, note)
	}
	return nil
}

// tokenizerOf returns a fingerprint without the template's half, which has no bearing on drift.
func tokenizerOf(fingerprint string) string {
	hash, _, _ := strings.Cut(fingerprint, "-")
	return hash
}

// translate gives each token the model's ID for its text, where the file says what that is.
// Where it does not, a stop token that a stand-in tokenizer lacks becomes the model's own.
func (s *Suite) translate(ids []int) []int {
	ids = slices.Clone(ids)
	for i, id := range ids {
		if s.stored.Vocab != nil {
			if other, ok := s.file.Vocab.Lookup(s.stored.Vocab.Text(id)); ok {
				ids[i] = other
			}
		} else if token, _ := s.file.Vocab.Token(id); s.model.Fidelity() == "stand-in" && !token.Added &&
			slices.Contains(s.stored.StopIDs, id) {
			ids[i] = s.model.StopIDs()[0]
		}
	}
	return ids
}

// Close releases the vocabulary and every grammar compiled on it.
func (s *Suite) Close() {
	if s.compiler != nil {
		s.compiler.Close()
	}
	if s.model != nil {
		s.model.Close()
	}
}

// File returns the case file with the vocabulary and stop set in use. Pass its cases through [Suite.Prepare].
func (s *Suite) File() *cases.File { return &s.file }

// Model returns the model, or nil on the embedded vocabulary.
func (s *Suite) Model() *model.Model { return s.model }

// Family returns the file's family, or nil if it is unknown.
func (s *Suite) Family() *family.Family { return s.family }

// Compiler returns the compiler for the vocabulary in use.
func (s *Suite) Compiler() *Compiler { return s.compiler }

// Notes say what the suite's verdicts are worth: its vocabulary tier and fidelity.
func (s *Suite) Notes() []string { return slices.Clone(s.notes) }

// Gate returns the marker after which a case's grammar applies, for [Grammar.After].
// It is not known for a final_output_only grammar of an unknown family.
func (s *Suite) Gate(c cases.Case) (closer string, known bool) {
	if c.Grammar == nil || c.Grammar.Coverage == grammar.FromTokenZero {
		return "", true
	}
	if s.family == nil {
		return "", false
	}
	p, err := s.family.Start(s.file.Setup(c))
	if err != nil {
		return "", false
	}
	closer = p.Markers().ReasoningClose
	if ended := p.ReasoningEnded(); ended == nil || *ended && len(c.PromptTail) > 0 {
		return "", true
	}
	// Without a prompt, only a closer in the output shows that there was reasoning to wait for.
	return closer, closer != "" && (len(c.PromptTail) > 0 || strings.Contains(c.Completion, closer))
}
