package cases

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tokenzero/tokenzero/internal/base/atomicfile"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
)

// Read reads the case file at path, or stdin for "-". An error is one line that names the file and the place.
func Read(path string) (*File, error) {
	f, err := inputfile.Decode(path, Decode)
	if err == nil {
		f.Path = inputfile.Name(path)
	}
	return f, err
}

// ReadAll reads the named files, and every *.json below the named folders. It
// returns the good files even with an error, which has a line for each bad
// file and for each folder without a case file.
func ReadAll(paths ...string) ([]*File, error) {
	var files []*File
	var errs []error
	seen := map[string]bool{}
	for _, path := range paths {
		found, err := find(path)
		errs = append(errs, err)
		for _, name := range found {
			if seen[filepath.Clean(name)] {
				continue
			}
			seen[filepath.Clean(name)] = true
			if f, err := Read(name); err != nil {
				errs = append(errs, err)
			} else {
				files = append(files, f)
			}
		}
	}
	return files, errors.Join(errs...)
}

// find returns the JSON files below a folder in lexical order, hidden ones aside, or else path itself.
func find(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil
	}
	var found []string
	var errs []error
	_ = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error { // errors go to errs
		switch {
		case err != nil:
			errs = append(errs, inputfile.Error(filepath.Join(path, name), err))
		case name != "." && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case name != "." && entry.IsDir() && isReproduction(filepath.Join(path, name)):
			return fs.SkipDir
		case !entry.IsDir() && filepath.Ext(name) == ".json":
			found = append(found, filepath.Join(path, name))
		}
		return nil
	})
	err := errors.Join(errs...)
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%s: no case file (*.json) in this folder", path)
	}
	return found, err
}

// isReproduction reports whether --repro wrote the folder. Its JSON files
// are requests, and its case file lies beside it.
func isReproduction(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "run.sh"))
	name := filepath.Base(dir)
	return err == nil && (strings.HasPrefix(name, "error.") || strings.HasPrefix(name, "warning."))
}

// Write replaces the file at path atomically, and makes its folder if needed.
// It refuses a file that [Read] would refuse.
func (f *File) Write(path string) error {
	data := f.Encode()
	if _, err := Decode(data); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return atomicfile.Write(path, data)
}
