// Package atomicfile writes files that are never seen half written.
package atomicfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/google/renameio/v2"
)

var writing sync.RWMutex

// Stop waits for the writes in progress and blocks all later ones, so that the process can exit and leave no temporary file.
func Stop() { writing.Lock() }

// Write replaces the file at path, and makes its folder if needed. After a
// failure or an interrupt, the old file is still whole.
func Write(path string, data []byte) error {
	writing.RLock()
	defer writing.RUnlock()
	dir := filepath.Dir(path)
	err := os.MkdirAll(dir, 0o777)
	if err == nil {
		err = renameio.WriteFile(path, data, 0o666, renameio.WithTempDir(dir))
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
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
