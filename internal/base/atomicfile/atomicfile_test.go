package atomicfile_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/internal/base/atomicfile"
)

func TestAReaderNeverSeesTheFileChange(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "folder", "file")
	if err := atomicfile.Write(path, []byte("old")); err != nil {
		t.Fatal(err)
	}
	reader, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	if err := atomicfile.Write(path, []byte("new")); err != nil {
		t.Fatal(err)
	}
	was, _ := io.ReadAll(reader)
	is, _ := os.ReadFile(path)
	if string(was) != "old" || string(is) != "new" {
		t.Errorf("the open file reads %q, and the path %q", was, is)
	}
}

func TestAFailureLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "taken")
	if err := os.Mkdir(path, 0o700); err != nil {
		t.Fatal(err)
	}
	err := atomicfile.Write(path, []byte("x"))
	if entries, _ := os.ReadDir(dir); err == nil || !strings.HasPrefix(err.Error(), "cannot write "+path) || len(entries) != 1 {
		t.Errorf("got %v, and the folder holds %v", err, entries)
	}
}
