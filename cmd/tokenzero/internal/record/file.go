package record

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/internal/base/atomicfile"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
	"github.com/tokenzero/tokenzero/internal/traffic"
	"github.com/tokenzero/tokenzero/model"
)

// Destination returns the case file at path, or a new one if there is none or path is empty.
// It refuses a file of another kind or model.
func Destination(m *model.Model, path string) (*cases.File, error) {
	fresh := cases.New(m)
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 && !info.IsDir() {
		return fresh, nil
	}
	stored, err := cases.Read(path)
	if err == nil && stored.Fingerprint != fresh.Fingerprint {
		err = inputfile.Error(path, errors.New("holds cases of another tokenizer or template; record into a new file"))
	}
	return stored, err
}

// Update changes the case file at path as it is now: another run may have added its own since this one began.
// The file holds requests, so only its owner can read it.
func Update(m *model.Model, path string, change func(*cases.File) error) error {
	unlock, err := atomicfile.Lock(path)
	if err != nil {
		return err
	}
	defer unlock()
	file, err := Destination(m, path)
	if err != nil {
		return err
	}
	if err := change(file); err != nil {
		return inputfile.Error(path, err)
	}
	data := Encode(m, file)
	if _, err := cases.Decode(data); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return atomicfile.WritePrivate(path, data)
}

// Encode returns a file of recorded cases with what it needs to stand alone.
func Encode(m *model.Model, file *cases.File) []byte {
	parsed := func(c cases.Case) bool {
		return c.Message != nil && (len(c.Message.ToolCalls) > 0 || c.Message.ReasoningText() != "")
	}
	if m.Family() == nil { // replay can parse the cases only if they are plain text
		file.Family = syntax.Plain
		if slices.ContainsFunc(file.Cases, parsed) {
			file.Family = ""
		}
	}
	file.Embed(m.Vocab())
	return file.Encode()
}

// AddNew adds the cases that the file at path lacks, and returns their number. A name that is taken gets a number.
func AddNew(m *model.Model, path string, list []cases.Case) (added int, err error) {
	err = Update(m, path, func(file *cases.File) error {
		for _, c := range list {
			if slices.ContainsFunc(file.Cases, func(old cases.Case) bool {
				return slices.Equal(old.IDs, c.IDs) && old.Request != nil &&
					old.Request.Value().Equal(c.Request.Value())
			}) {
				continue
			}
			for n, name := 2, c.Variant; Free(file, c.Variant) != nil; n++ {
				c.Variant = fmt.Sprint(name, "-", n)
			}
			file.Cases = append(file.Cases, c)
			added++
		}
		return nil
	})
	return added, err
}

// Free returns an error if the file has a case of this name.
func Free(file *cases.File, name string) error {
	if _, taken := file.Case(name); taken {
		return fmt.Errorf("has a case called %q already; choose another --name", name)
	}
	return nil
}

// NameOf returns the name of a case from a log, such as "gateway-17".
func NameOf(place traffic.Place) string {
	stem, _, _ := strings.Cut(filepath.Base(place.File), ".")
	return fmt.Sprint(cmp.Or(stem, "log"), "-", place.Line)
}
