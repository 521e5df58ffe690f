package shipped

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/model"
)

// Folder is the folder of our own case files: one for each model of each family.
type Folder struct {
	Dir      string
	Families []*family.Family
	// Models is a folder of models. Without it the stored recordings stand, and only grammars are rebuilt.
	Models string
	// Templates is a folder of the models that family files name under "templates". For a family
	// that has models too, the first of these lends its template to a model that has none.
	Templates string
	// Further makes Dir the folder for the families that have only templates.
	Further bool
}

// Verify returns an error for each file that is modified, missing or stale.
func (s Folder) Verify(ctx context.Context) error {
	return s.each(ctx, func(path string, stored, fresh *cases.File) error {
		switch {
		case fresh == nil:
			return fmt.Errorf("%s is stale: no family has this model", path)
		case stored == nil:
			return fmt.Errorf("%s is missing", path)
		}
		if changes := diff.Diff(path, stored.Encode(), "what it should be", fresh.Encode()); changes != nil {
			return fmt.Errorf("%s is modified:\n%s", path, safetext.Head(string(changes), 4000))
		}
		return nil
	})
}

// Update writes every file afresh, and removes the stale ones.
func (s Folder) Update(ctx context.Context) error {
	return s.each(ctx, func(path string, _, fresh *cases.File) error {
		if fresh == nil {
			return os.Remove(path)
		}
		return fresh.Write(path)
	})
}

// each visits every file that is or should be there. A file that is not is nil.
func (s Folder) each(ctx context.Context, visit func(path string, stored, fresh *cases.File) error) error {
	unclaimed, err := filepath.Glob(filepath.Join(s.Dir, "*.json"))
	errs := []error{err}
	for _, f := range s.Families {
		for _, name := range s.names(f) {
			file := filepath.Join(s.Dir, path.Base(name)+".json")
			unclaimed = slices.DeleteFunc(unclaimed, func(other string) bool { return other == file })
			stored, fresh, err := s.load(ctx, file, f, name)
			if err == nil {
				err = visit(file, stored, fresh)
			}
			errs = append(errs, err)
		}
	}
	for _, file := range unclaimed {
		errs = append(errs, visit(file, nil, nil))
	}
	return errors.Join(errs...)
}

func (s Folder) names(f *family.Family) []string {
	switch {
	case !s.Further:
		return f.Models
	case len(f.Models) == 0:
		return f.Spec().Templates
	}
	return nil
}

func (s Folder) load(
	ctx context.Context, file string, f *family.Family, name string,
) (stored, fresh *cases.File, err error) {
	stored, err = cases.Read(file)
	options := model.Options{Dir: s.Models, Family: f.Name}
	folder := filepath.Join(s.Models, name)
	if s.Further {
		folder = filepath.Join(s.Templates, name)
		name = folder
	} else if lenders := f.Spec().Templates; lenders != nil {
		source, _ := os.ReadFile(filepath.Join(s.Templates, lenders[0], "chat_template.jinja"))
		options.Template = string(source)
		if source == nil {
			folder = "" // the stored recordings stand
		}
	}
	if _, noFolder := os.Stat(folder); s.Models != "" && noFolder == nil {
		m, err := model.Open(ctx, name, options)
		if err != nil {
			return nil, nil, err
		}
		defer m.Close()
		fresh, err = Render(m)
		return stored, fresh, err
	}
	if errors.Is(err, fs.ErrNotExist) {
		const message = "%s is missing, and recording it %w: set TOKENZERO_MODELS to a folder that holds %s"
		return nil, nil, fmt.Errorf(message, file, errNeedsModel, name)
	} else if err != nil {
		return nil, nil, err
	}
	fresh, err = rebuild(stored, f)
	return stored, fresh, err
}
