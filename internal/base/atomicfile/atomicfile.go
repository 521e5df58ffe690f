// Package atomicfile writes files that are never seen half written.
package atomicfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/google/renameio/v2"
)

var writing sync.RWMutex

// Stop waits for the writes in progress and blocks all later ones, so that the process can exit and leave no temporary
// file.
func Stop() { writing.Lock() }

// Write replaces the file at path, and makes its folder if needed. After a failure or an interrupt, the old
// file is still whole. A symbolic link, a FIFO or a device stays what it is, and is written through.
func Write(path string, data []byte) error { return write(path, data, 0o777) }

// WritePrivate is [Write] for a file that only its owner may read, such as one that holds a user's requests.
func WritePrivate(path string, data []byte) error { return write(path, data, 0o700) }

// Vacant reports whether a write to path can lose nothing: there is no file, or an empty one.
// If path cannot be reached, the write says why.
func Vacant(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.Size() == 0 && !info.IsDir() && info.Mode().Type() != fs.ModeDevice // that is a disk
}

// write gives the file no permission outside allowed.
func write(path string, data []byte, allowed fs.FileMode) error {
	old, err := os.Stat(path)
	stdout, _ := os.Stdout.Stat()
	switch {
	case err == nil && os.SameFile(old, stdout): // /dev/stdout, where the shell has opened a file
		_, err = os.Stdout.Write(data)
	case err == nil && !old.Mode().IsRegular():
		err = os.WriteFile(path, data, 0)
	default:
		err = replace(path, data, old, allowed)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// replace keeps the permissions of old, which is nil for a new file.
func replace(path string, data []byte, old fs.FileInfo, allowed fs.FileMode) error {
	writing.RLock()
	defer writing.RUnlock()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	path, err := followLinks(path)
	if err != nil {
		return err
	}
	partial, err := createPartial(path, 0o666&allowed)
	if err != nil {
		return err
	}
	defer partial.Close()
	if old != nil {
		err = partial.Chmod(old.Mode().Perm() & allowed)
	}
	if err == nil {
		_, err = partial.Write(data)
	}
	if err = cmp.Or(err, partial.Sync()); err == nil {
		err = os.Rename(partial.Name(), path)
	}
	if err != nil {
		_ = os.Remove(partial.Name())
	}
	return err
}

// followLinks returns the file that path leads to, which need not exist yet.
func followLinks(path string) (string, error) {
	for range 40 {
		dir, name := filepath.Split(path) // not Dir, which would read LINK/.. as the system does not
		dir, err := filepath.EvalSymlinks(cmp.Or(dir, "."))
		if err != nil {
			return "", err
		}
		target, notLink := os.Readlink(path)
		if notLink != nil {
			return filepath.Join(dir, name), nil //nolint:nilerr // the end of the links
		}
		path = target
		if !filepath.IsAbs(target) {
			path = dir + string(filepath.Separator) + target
		}
	}
	return "", syscall.ELOOP
}

// Link makes path a relative symbolic link to target, in place of what was there, and makes its folder if needed.
func Link(target, path string) error {
	writing.RLock()
	defer writing.RUnlock()
	relative, err := filepath.Rel(filepath.Dir(path), target)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o777)
	}
	if err == nil {
		err = renameio.Symlink(relative, path)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// Lock makes processes take turns at reading, changing and writing the file at path.
// It locks the folder, which it makes if needed, since [Write] replaces the file itself.
func Lock(path string) (unlock func(), err error) {
	if target, err := followLinks(path); err == nil {
		path = target
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, err)
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", path, err), folder.Close())
	}
	return func() { _ = folder.Close() }, nil
}
