package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantMode(t *testing.T, path string, mask, want fs.FileMode) {
	t.Helper()
	info, err := os.Lstat(path)
	check(t, err)
	if info.Mode()&mask != want {
		t.Errorf("%s has the mode %v", path, info.Mode())
	}
}

func TestLinksAndFIFOsAreWrittenThrough(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.MkdirAll("a/b", 0o777), os.Symlink("a/b", "short"), os.Symlink("../target", "a/b/link"))
	for _, text := range []string{"the link dangles", "now it does not"} {
		check(t, Write("short/link", []byte(text)))
		if got, _ := os.ReadFile("a/target"); string(got) != text {
			t.Errorf("the target holds %q, want %q", got, text)
		}
		wantMode(t, "a/b/link", fs.ModeType, fs.ModeSymlink)
	}

	check(t, syscall.Mkfifo("fifo", 0o600))
	written := make(chan error)
	go func() { written <- Write("fifo", []byte("piped")) }()
	got, err := os.ReadFile("fifo")
	check(t, err, <-written)
	if string(got) != "piped" {
		t.Errorf("the reader got %q", got)
	}
	wantMode(t, "fifo", fs.ModeType, fs.ModeNamedPipe)

	check(t, os.Symlink("loop", "loop"))
	if err := Write("loop", nil); !errors.Is(err, syscall.ELOOP) {
		t.Errorf("a loop of links gives %v", err)
	}
}

func TestAPrivateFileIsItsOwnersAloneAndStaysSo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, nil, 0o644), WritePrivate(path, []byte("secret")), Write(path, []byte("more")))
	wantMode(t, path, fs.ModePerm, 0o600)
}

func TestTheNextWriteRemovesWhatAKilledOneLeft(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	other, err := createPartial(path, 0o666)
	check(t, err)
	_, err = other.WriteString("half")
	check(t, err, Write(path, []byte("whole")))
	if entries, _ := os.ReadDir(dir); len(entries) != 2 || !IsPartial(entries[0]) {
		t.Fatalf("beside a write in progress, the folder holds %v", entries)
	}
	check(t, other.Close(), Write(path, []byte("whole")))
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}
