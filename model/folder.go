package model

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/model/internal/hub"
)

// A folder holds one model's files.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// size returns a file's size, or an error for what must not be read, such as a pipe.
func (f folder) size(name string) (int64, error) {
	info, err := os.Stat(f.path(name))
	switch {
	case err != nil:
		return 0, err
	case !info.Mode().IsRegular():
		return 0, fmt.Errorf("%s: not a regular file", f.path(name))
	case info.Size() > hub.MaxFileSize:
		return 0, fmt.Errorf("%s: larger than the limit of %d MiB", f.path(name), hub.MaxFileSize>>20)
	}
	return info.Size(), nil
}

// read returns a file's content without a byte order mark, or nil if there is no such file.
func (f folder) read(name string) ([]byte, error) {
	if _, err := f.size(name); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(f.path(name))
	if bytes.HasPrefix(data, []byte("version https://git-lfs")) {
		return nil, fmt.Errorf("%s: only a Git LFS pointer; run git lfs pull", f.path(name))
	}
	return inputfile.Text(data), err
}

// nonFinite matches the numbers that Python writes into a config although JSON lacks them.
var nonFinite = regexp.MustCompile(`(?m)(^\s*|[:,\[]\s*)(?:-?Infinity|NaN)\b`)

// readObject returns a file's JSON object, or an absent value if there is no such file.
func (f folder) readObject(name string) (chat.Value, error) {
	data, err := f.read(name)
	if data == nil || err != nil {
		return chat.Value{}, err
	}
	v, err := chat.Parse(data)
	if err != nil {
		v, err = chat.Parse(nonFinite.ReplaceAll(data, []byte("${1}null")))
	}
	if err == nil && v.Kind() != chat.KindObject {
		err = errors.New("want a JSON object")
	}
	if err != nil {
		return chat.Value{}, fmt.Errorf("%s: %w", f.path(name), err)
	}
	return v, nil
}

// tokenizerFile returns the name of the folder's tokenizer, or "".
func (f folder) tokenizerFile() string {
	for _, name := range []string{tokenizerJSON, tiktokenModel} {
		if _, err := os.Stat(f.path(name)); err == nil {
			return name
		}
	}
	return ""
}

// hubName matches ORG/NAME or NAME, and after an @ a branch, tag or commit.
var hubName = regexp.MustCompile(`^(\w[\w.-]*/)?\w[\w.-]*(@\w[\w.-]*(/\w[\w.-]*)*)?$`)

// locate finds a model's folder and its name.
func locate(ctx context.Context, name, dir string) (folder, string, error) {
	dir = cmp.Or(dir, os.Getenv("TOKENZERO_MODELS"))
	const advice = "give a model's folder, or with --models DIR a folder that holds ORG/NAME"
	if !hubName.MatchString(name) {
		if isDir(name) {
			return folder(name), nameOf(name, dir), nil
		}
		return "", "", fmt.Errorf("%w: %q is neither a folder nor a hub name; %s", ErrNotFound, name, advice)
	}

	places := []string{name}
	repository, revision, pinned := strings.Cut(name, "@")
	if dir != "" && !pinned { // a folder does not say which revision it holds
		places = append(places, filepath.Join(dir, name), filepath.Join(dir, filepath.Base(name)))
		if filepath.Base(dir) == filepath.Base(name) {
			places = append(places, dir)
		}
		if found, _ := filepath.Glob(filepath.Join(dir, "*", name)); len(found) == 1 {
			places = append(places, found[0])
		}
	}
	for i, place := range places {
		switch {
		case !isDir(place):
		case i > 0 && strings.Contains(name, "/"):
			return folder(place), name, nil
		default:
			return folder(place), nameOf(place, dir), nil
		}
	}
	f, err := fromHub(ctx, repository, revision)
	if ctx.Err() != nil {
		return "", "", ctx.Err()
	} else if _, absent := errors.AsType[*hub.NotFoundError](err); absent {
		looked := strings.Join(places[:min(len(places), 2)], ", ")
		return "", "", fmt.Errorf("%w: %s: looked in %s and on the hub (%s); %s",
			ErrNotFound, name, looked, err.Error(), advice)
	} else if err != nil {
		return "", "", fmt.Errorf("cannot get %s from the hub: %w", name, err)
	}
	return f, repository, nil
}

// nameOf names the model in a folder: ORG/NAME if it lies so under dir.
func nameOf(path, dir string) string {
	path, _ = filepath.Abs(path)
	parent := filepath.Dir(path)
	if repo, ok := strings.CutPrefix(filepath.Base(filepath.Dir(parent)), "models--"); ok {
		return strings.Replace(repo, "--", "/", 1) // a snapshot in the hub's cache
	}
	if root, _ := filepath.Abs(dir); dir != "" && filepath.Dir(parent) == root {
		return filepath.Base(parent) + "/" + filepath.Base(path)
	}
	return filepath.Base(path)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
