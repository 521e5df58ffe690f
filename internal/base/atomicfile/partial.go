package atomicfile

import (
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const partialPrefix = ".tokenzero-partial-"

// IsPartial reports whether a folder's entry is a write in progress, or what is left of one that was killed.
func IsPartial(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), partialPrefix) }

// createPartial returns the file that is to become path. It is locked until it is closed or its writer
// dies, which tells the partial files that killed writes have left for the same path. Those are removed.
func createPartial(path string, mode fs.FileMode) (*os.File, error) {
	dir, name := filepath.Split(path)
	prefix := fmt.Sprintf("%s%08x-", partialPrefix, crc32.ChecksumIEEE([]byte(name)))
	entries, _ := os.ReadDir(filepath.Dir(path)) // a folder may allow writing alone
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			removeAbandoned(dir + entry.Name())
		}
	}
	file, err := os.OpenFile(dir+prefix+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err == nil {
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX) // where there are no locks, nothing is removed either
	}
	return file, err
}

func removeAbandoned(path string) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	// An empty one may be just about to be locked.
	info, err := file.Stat()
	if err == nil && info.Size() > 0 && syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		_ = os.Remove(path)
	}
}
