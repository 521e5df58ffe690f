// Package hub fetches a model's small files from the Hugging Face hub, into the
// cache that Python's huggingface_hub shares. Nothing enters it half written.
package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/internal/base/atomicfile"
)

// NotFoundError means that neither the hub nor the cache has the model for us, as opposed to a failed download.
type NotFoundError struct{ Reason string }

func (e *NotFoundError) Error() string { return e.Reason }

// A Request names files of one model.
type Request struct {
	Name, Revision string
	// Files are fetched if the model has them.
	Files []string
	// Usual are those that nearly every model has. A cached snapshot whose list
	// of files is unknown counts as whole only with these.
	Usual []string
}

type repository struct {
	Request
	settings
	dir string // in the cache
}

// safeName matches a commit or an ETag, which become the names of files.
var safeName = regexp.MustCompile(`^\w[\w.-]*$`)

// Snapshot returns the folder that holds the files. Like Python's client, it
// makes do with the cache when the hub does not answer.
func Snapshot(ctx context.Context, request Request) (string, error) {
	r := repository{Request: request, settings: readSettings()}
	r.dir = filepath.Join(r.cache, "models--"+strings.ReplaceAll(r.Name, "/", "--"))
	cached, lacking := r.cached()
	whole := cached != "" && len(lacking) == 0

	err := error(&NotFoundError{"HF_HUB_OFFLINE is set"})
	if !r.offline {
		var dir string
		download := func() (err error) {
			dir, err = r.download(ctx)
			return err
		}
		if whole { // with a snapshot to fall back on, waiting for the hub is not worth it
			err = download()
		} else {
			err = retry.Do(ctx, download)
		}
		if err == nil {
			return dir, nil
		}
	}
	switch {
	case whole:
		return cached, nil
	case cached != "":
		return "", fmt.Errorf("%s, and the snapshot in %s lacks %s; to use it as it is, give that folder as the model",
			err.Error(), cached, strings.Join(lacking, ", "))
	}
	return "", err
}

// A listing is the hub's account of a revision.
type listing struct {
	Commit string `json:"sha"`
	Files  []struct {
		Name string `json:"rfilename"`
	} `json:"siblings"`
}

func (l listing) has(name string) bool {
	for _, file := range l.Files {
		if file.Name == name {
			return true
		}
	}
	return false
}

func (r repository) listingPath() string {
	return filepath.Join(r.dir, "info", url.PathEscape(r.Revision))
}
func (r repository) refPath() string { return filepath.Join(r.dir, "refs", r.Revision) }

func (r repository) snapshot(commit string) string { return filepath.Join(r.dir, "snapshots", commit) }

// cached returns the revision's folder in the cache, or "", and the files that it should hold and does not.
func (r repository) cached() (dir string, lacking []string) {
	commit := r.Revision
	if ref, err := os.ReadFile(r.refPath()); err == nil {
		commit = strings.TrimSpace(string(ref))
	}
	var ours listing
	listed := readJSON(r.listingPath(), &ours)
	if listed && !modified(r.refPath()).After(modified(r.listingPath())) && exists(r.snapshot(ours.Commit)) {
		commit = ours.Commit // we have seen the hub since Python's client did
	}
	dir = r.snapshot(commit)
	if !safeName.MatchString(commit) || !exists(dir) {
		return "", nil
	}
	var pythons struct{ Files map[string]any }
	expected := func(name string) bool {
		return slices.Contains(r.Usual, name) && !exists(filepath.Join(r.dir, ".no_exist", commit, name))
	}
	if listed && ours.Commit == commit {
		expected = ours.has
	} else if readJSON(filepath.Join(r.dir, "trees", commit+".json"), &pythons) {
		expected = func(name string) bool { return pythons.Files[name] != nil }
	}
	for _, name := range r.Files {
		if expected(name) && !exists(filepath.Join(dir, name)) {
			lacking = append(lacking, name)
		}
	}
	return dir, lacking
}

// download fetches what the cache lacks, and only then notes the revision's commit.
func (r repository) download(ctx context.Context) (string, error) {
	listed, err := r.send(ctx, http.MethodGet, "/api/models/"+r.Name+"/revision/"+url.PathEscape(r.Revision))
	if status, ok := errors.AsType[*statusError](err); ok && status.hidesModel() {
		return "", &NotFoundError{err.Error()}
	} else if _, ok := errors.AsType[*unreachableError](err); ok {
		return "", &NotFoundError{err.Error()}
	} else if err != nil {
		return "", err
	}
	var l listing
	if json.Unmarshal(listed.body, &l) != nil || !safeName.MatchString(l.Commit) {
		return "", fmt.Errorf("%s does not answer as the hub does; is HF_ENDPOINT right?", r.endpoint)
	}
	for _, name := range r.Files {
		if !l.has(name) {
			continue
		}
		if err := r.fetch(ctx, l.Commit, name); err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
	}
	// A cache that is whole may be read-only. Without these two files, only offline use suffers.
	// A ref that exists is never moved: a server finds its weights by it, and our snapshot has none.
	if r.Revision != l.Commit && !exists(r.refPath()) {
		_ = atomicfile.Write(r.refPath(), []byte(l.Commit))
	}
	_ = atomicfile.Write(r.listingPath(), listed.body)
	return r.snapshot(l.Commit), nil
}

// fetch puts a file in blobs/ under its ETag, and links the snapshot to it.
// It replaces a cached file of the wrong length.
func (r repository) fetch(ctx context.Context, commit, name string) error {
	route := "/" + r.Name + "/resolve/" + commit + "/" + name
	head, err := r.send(ctx, http.MethodHead, route)
	if err != nil {
		return err
	}
	etag, size := head.etag(), head.length
	if !safeName.MatchString(etag) {
		return errors.New("the hub gave no usable ETag")
	}
	isWhole := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && (size < 0 || info.Size() == size)
	}
	blob, link := filepath.Join(r.dir, "blobs", etag), filepath.Join(r.snapshot(commit), name)
	if isWhole(link) {
		return nil
	}
	if !isWhole(blob) {
		file, err := r.send(ctx, http.MethodGet, route)
		switch {
		case err != nil:
			return err
		case size >= 0 && int64(len(file.body)) != size:
			return fmt.Errorf("%w: got %d of %d bytes", errBrokeOff, len(file.body), size)
		case size < 0 && !file.framed:
			return errors.New("the hub gave no length, so a broken download could not be told from a whole one")
		}
		if err := atomicfile.Write(blob, file.body); err != nil {
			return err
		}
	}
	return atomicfile.Link(blob, link)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// modified returns the zero time for a file that is not there.
func modified(path string) time.Time {
	if info, err := os.Stat(path); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

func readJSON(path string, v any) bool {
	data, err := os.ReadFile(path)
	return err == nil && json.Unmarshal(data, v) == nil
}
