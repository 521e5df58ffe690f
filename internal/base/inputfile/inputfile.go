// Package inputfile reads the files that users name, within a size limit.
package inputfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxBytes = 64 << 20

// Decode reads the file at path, or stdin for "-", and decodes it. Any error begins with the file's name.
func Decode[T any](path string, decode func([]byte) (T, error)) (T, error) {
	var value T
	data, err := read(path)
	if err == nil {
		value, err = decode(data)
	}
	if err != nil {
		err = Error(path, err)
	}
	return value, err
}

// Read is [Decode] for a file whose text is all that is wanted.
func Read(path string) (string, error) {
	return Decode(path, func(data []byte) (string, error) { return string(data), nil })
}

// IsPath reports whether a word of a command line names a place on this machine.
func IsPath(word string) bool {
	_, err := os.Stat(word)
	return err == nil || filepath.IsAbs(word)
}

func read(path string) ([]byte, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if len(data) > maxBytes {
		return nil, fmt.Errorf("larger than the limit of %d MB", maxBytes>>20)
	}
	return Text(data), err
}

// Text returns a file's content without its byte order mark, and as UTF-8 if that mark is UTF-16's.
func Text(file []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), file) // what cannot be decoded becomes U+FFFD
	return text
}

// Name returns path as messages show it.
func Name(path string) string {
	if path == "-" {
		return "stdin"
	}
	return path
}

// Error puts the file's name before err, once.
func Error(path string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("%s: %w", Name(path), err)
}
