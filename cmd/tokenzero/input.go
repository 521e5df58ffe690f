package main

import (
	"fmt"
	"io"
	"os"

	"github.com/tokenzero/tokenzero/chat"
)

const maxInputBytes = 64 << 20

// readInput reads a file that the user named, or stdin for "-".
func readInput(path string) ([]byte, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, maxInputBytes+1))
	if len(data) > maxInputBytes {
		return nil, fmt.Errorf("%s: larger than the limit of %d MB", inputName(path), maxInputBytes>>20)
	}
	return data, err
}

func inputName(path string) string {
	if path == "-" {
		return "stdin"
	}
	return path
}

// readRequest reads an OpenAI chat request and checks that a server would take it.
func readRequest(path string) (chat.Request, error) {
	var request chat.Request
	data, err := readInput(path)
	if err != nil {
		return request, err
	}
	if err = request.UnmarshalJSON(data); err == nil {
		err = request.Validate()
	}
	if err != nil {
		return request, fmt.Errorf("%s: %w", inputName(path), err)
	}
	return request, nil
}
