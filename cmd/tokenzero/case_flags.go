package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/replay"
)

// vocabularyFlags choose the vocabulary that case files are replayed on.
type vocabularyFlags struct {
	Full       bool       `help:"Use the model's own tokenizer, and check that it still gives each case's token IDs. A file that embeds no vocabulary always does."`
	Retokenize bool       `help:"Ignore the stored token IDs, and encode each output again. Implies --full."`
	Models     string     `env:"TOKENZERO_MODELS" placeholder:"DIR" help:"A folder of models, as ORG/NAME, to look in before the hub."`
	Family     familyFlag `placeholder:"NAME|FILE" help:"The family to parse with, by name or as a family file. The default is the one that each case file names."`
	workerFlags
}

type familyFlag struct{ family *family.Family }

// UnmarshalText loads the family, so that a bad name or file stops the command before it starts.
func (f *familyFlag) UnmarshalText(text []byte) (err error) {
	f.family, err = family.Load(string(text))
	return err
}

func (f vocabularyFlags) options(worker *replay.Worker) replay.Options {
	return replay.Options{
		Full: f.Full, Retokenize: f.Retokenize, Models: f.Models, Family: f.Family.family, Worker: worker,
	}
}

// caseFlags choose the cases of a run.
type caseFlags struct {
	Paths []string       `arg:"" optional:"" name:"file-or-dir" help:"Case files, or folders of them; - for stdin. The default is the shipped cases."`
	Match *regexp.Regexp `name:"run" placeholder:"REGEXP" help:"Take only the cases whose name matches, such as Qwen3-0.6B/required."`
	vocabularyFlags
	shardFlags
}

// partial reports whether the flags leave cases out.
func (f caseFlags) partial() bool { return f.Match != nil || f.Shard.partial() }

// A selection is a whole file, and which of its cases are to run.
type selection struct {
	file     *cases.File
	variants []string
}

// cut returns the file with only the chosen cases.
func (s selection) cut() *cases.File {
	file, chosen := *s.file, lo.Keyify(s.variants)
	file.Cases = lo.Filter(file.Cases, func(c cases.Case, _ int) bool { return lo.HasKey(chosen, c.Variant) })
	return &file
}

// readCases returns the shipped cases if there is no path.
func readCases(paths ...string) ([]*cases.File, error) {
	if len(paths) == 0 {
		return cases.Shipped()
	}
	return cases.ReadAll(paths...)
}

// read returns the files that hold a chosen case. With an error it still returns those that are good.
func (f caseFlags) read() ([]selection, error) {
	files, err := readCases(f.Paths...)
	var selections []selection
	matched := 0
	for _, file := range files {
		s := selection{file: file}
		for _, c := range file.Cases {
			if f.Match == nil || f.Match.MatchString(file.Name(c)) {
				if f.Shard.takes(matched) {
					s.variants = append(s.variants, c.Variant)
				}
				matched++
			}
		}
		if s.variants != nil {
			selections = append(selections, s)
		}
	}
	if matched == 0 && len(files) > 0 {
		err = errors.Join(err, fmt.Errorf("--run %q selects no case; a name is MODEL/VARIANT, such as %s",
			f.Match, files[0].Name(files[0].Cases[0])))
	}
	return selections, err
}

// eachFile runs work on the chosen files, on all cores, and returns the results in the files' order.
// One file's error does not stop the others.
func eachFile[T any](ctx context.Context, f caseFlags, work func(selection, replay.Options) (T, error)) ([]T, error) {
	worker, err := f.start(ctx)
	if err != nil {
		return nil, err
	}
	defer worker.Close()
	options := f.options(worker)
	if len(f.Paths) == 0 { // our own grammars need no child process
		options.Worker = nil
	}
	files, err := f.read()
	results, errs := make([]T, len(files)), make([]error, len(files))
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxFilesAtOnce))
	order := lo.Range(len(files))
	// Large vocabularies load slowest. Started last, one would leave the other cores idle.
	slices.SortStableFunc(order, func(a, b int) int { return files[b].file.VocabSize - files[a].file.VocabSize })
	for _, i := range order {
		group.Go(func() error {
			if ctx.Err() == nil {
				results[i], errs[i] = work(files[i], options)
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return results, errors.Join(err, errors.Join(errs...))
}

// maxFilesAtOnce bounds memory: each file may hold a tokenizer and a full vocabulary.
const maxFilesAtOnce = 8
