package inputfile

import (
	"bufio"
	"compress/gzip"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Open returns the text of the file at path, or of stdin for "-", as a stream of any length.
// It undoes gzip, and reads a byte order mark as [Text] does. An error begins with the file's name.
func Open(path string) (io.ReadCloser, error) {
	file := io.NopCloser(os.Stdin)
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, Error(path, err)
		}
	}
	buffered := bufio.NewReader(file)
	var text io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" { // the first Read returns any error
		var err error
		if text, err = gzip.NewReader(buffered); err != nil {
			_ = file.Close()
			return nil, Error(path, err)
		}
	}
	return struct {
		io.Reader
		io.Closer
	}{transform.NewReader(text, unicode.BOMOverride(transform.Nop)), file}, nil
}
