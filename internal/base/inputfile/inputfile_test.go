package inputfile_test

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"testing"

	"github.com/tokenzero/tokenzero/internal/base/inputfile"
)

func number(data []byte) (int, error) { return strconv.Atoi(string(data)) }

func TestAnErrorNamesTheFileOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("bad", []byte("x"), 0o600), os.WriteFile("huge", nil, 0o600), os.Truncate("huge", 64<<20+1)); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"gone": "gone: no such file or directory",
		".":    ".: is a directory",
		"bad":  `bad: strconv.Atoi: parsing "x": invalid syntax`,
		"huge": "huge: larger than the limit of 64 MB",
	} {
		if _, err := inputfile.Decode(path, number); err == nil || err.Error() != want || errors.Is(err, fs.ErrNotExist) != (path == "gone") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestADashIsStdin(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("in", []byte("42"), 0o600); err != nil {
		t.Fatal(err)
	}
	in, err := os.Open("in")
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	stdin := os.Stdin
	os.Stdin = in
	defer func() { os.Stdin = stdin }()
	if n, err := inputfile.Decode("-", number); n != 42 || err != nil || inputfile.Name("-") != "stdin" {
		t.Errorf("got %d, %v", n, err)
	}
}

func TestAByteOrderMarkIsNoPartOfTheText(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, file := range []string{"7", "\ufeff7", "\xff\xfe7\x00", "\xfe\xff\x007"} {
		if err := os.WriteFile("n", []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
		if n, err := inputfile.Decode("n", number); n != 7 || err != nil {
			t.Errorf("%q: got %d, %v", file, n, err)
		}
	}
	if got := string(inputfile.Text([]byte("\ufeffa\xff"))); got != "a\xff" {
		t.Errorf("a byte that is no UTF-8 must reach the decoder, which names it: got %q", got)
	}
}
