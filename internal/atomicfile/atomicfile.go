// Package atomicfile writes files that are never seen half written.
package atomicfile

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"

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
