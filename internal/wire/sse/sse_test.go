package sse

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

func TestRead(t *testing.T) {
	for stream, want := range map[string][]string{
		"data: a\n\ndata: b\n\n":                  {"|a", "|b"},
		"event: x\r\ndata:a\r\n\r\ndata:  b":      {"x|a", "| b"},
		"\ufeffdata: a\ndata: b\n\n":              {"|a\nb"},
		"HTTP/1.1 200 OK\n\n: ping\n\ndata: a\n":  {"|a"},
		"event: lost\n\ndata:\n\n{\"data\": 1}\n": nil,
		"event: ping\ndata: {}\n\ndata: ping\n\ndata: \n\ndata: {\"type\": \"ping\"}\n\ndata: a\n\ndata:": {"|a"},
	} {
		var got []string
		for event, err := range Read(iotest.OneByteReader(strings.NewReader(stream))) {
			if err != nil {
				t.Fatalf("%q: %v", stream, err)
			}
			got = append(got, event.Name+"|"+string(event.Data))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", stream, diff)
		}
	}
}

func TestBrokenConnectionIsAnErrorAndNotAnEvent(t *testing.T) {
	var errs []error
	for _, err := range Read(io.MultiReader(strings.NewReader("data: a\n\ndata: b"), iotest.ErrReader(io.ErrUnexpectedEOF))) {
		errs = append(errs, err)
	}
	if len(errs) != 2 || errs[0] != nil || !errors.Is(errs[1], io.ErrUnexpectedEOF) {
		t.Errorf("got %v, want one event and then the error", errs)
	}
}
