// Package jinja renders chat templates as transformers does, on minijinja.
//
// A template cannot read files, run code, run for ever or exhaust the stack.
package jinja

import (
	"bytes"
	"fmt"
	"runtime"
	"time"

	"github.com/tokenzero/tokenzero/cgo/internal/rust"
)

const (
	maxSource = 1 << 20
	maxOutput = 64 << 20
	// One unit of fuel pays for one instruction or 64 bytes of data. A render gets baseFuel,
	// and more for a long conversation: templates such as Gemma's look at every pair of messages.
	baseFuel    = 10_000_000
	fuelPerPair = 24
	maxFuel     = 4_000_000_000
)

// ErrLimit is wrapped by the error of a render that ran too long or wrote too much.
var ErrLimit = rust.ErrLimit

// A Template is compiled and safe for concurrent use.
type Template struct {
	handle *rust.Handle
	// slots bounds the renders in progress, each of which holds a thread and a large stack.
	slots chan struct{}
}

// Compile parses a template. The caller closes it.
func Compile(source string) (*Template, error) {
	if len(source) > maxSource {
		return nil, fmt.Errorf("the template is larger than %d MiB", maxSource>>20)
	}
	handle, err := rust.Compile([]byte(source))
	if err != nil {
		return nil, err
	}
	return &Template{handle, make(chan struct{}, runtime.GOMAXPROCS(0))}, nil
}

// Render runs the template. Its variables are the members of a JSON object,
// and strftime_now formats now.
func (t *Template) Render(variables []byte, now time.Time) (string, error) {
	t.slots <- struct{}{}
	defer func() { <-t.slots }()
	_, offset := now.Zone()
	messages := bytes.Count(variables, []byte(`"role":`))
	fuel := min(baseFuel+2*len(variables)+fuelPerPair*messages*messages, maxFuel)
	text, err := t.handle.Render(variables, now.Unix()+int64(offset), fuel, maxOutput)
	return string(text), err
}

// Close frees the template. Closing twice is safe, and a later Render is an error.
func (t *Template) Close() { t.handle.Close() }
