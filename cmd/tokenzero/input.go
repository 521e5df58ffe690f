package main

import (
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
)

// readRequest reads an OpenAI chat request and checks that a server would take it.
func readRequest(path string) (chat.Request, error) {
	return inputfile.Decode(path, func(data []byte) (request chat.Request, err error) {
		if err = request.UnmarshalJSON(data); err != nil {
			return request, err
		}
		return request, request.Validate()
	})
}
