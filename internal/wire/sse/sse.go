// Package sse reads and writes server-sent events.
package sse

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
)

// Done is the data of the event that closes a chat or generate stream.
const Done = "[DONE]"

const maxEventBytes = 64 << 20

// Event is one event. Name is empty unless it had an "event" line.
type Event struct {
	Name string
	Data []byte
}

// Read yields the events of a stream, and at most one error, last. It skips
// keep-alives and lines that are not part of an event, and takes a last event that lacks its blank line.
func Read(r io.Reader) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		lines := bufio.NewScanner(r)
		lines.Buffer(nil, maxEventBytes)
		var event Event
		for lines.Scan() && len(event.Data) <= maxEventBytes {
			if len(lines.Bytes()) > 0 {
				event.add(lines.Bytes())
				continue
			}
			if !event.keepAlive() && !yield(event, nil) {
				return
			}
			event = Event{}
		}
		switch err := lines.Err(); {
		case errors.Is(err, bufio.ErrTooLong) || len(event.Data) > maxEventBytes:
			yield(Event{}, fmt.Errorf("an event is larger than the limit of %d MB", maxEventBytes>>20))
		case err != nil:
			yield(Event{}, err)
		case !event.keepAlive():
			yield(event, nil)
		}
	}
}

// keepAlive reports whether the event only keeps a proxy from closing the connection.
func (e *Event) keepAlive() bool {
	switch string(bytes.TrimSpace(e.Data)) {
	case "", "ping", `{"type":"ping"}`, `{"type": "ping"}`:
		return true
	}
	return e.Name == "ping"
}

func (e *Event) add(line []byte) {
	field, value, _ := bytes.Cut(bytes.TrimPrefix(line, []byte("\ufeff")), []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch {
	case string(field) == "event":
		e.Name = string(value)
	case string(field) == "data" && e.Data == nil:
		e.Data = append([]byte{}, value...)
	case string(field) == "data":
		e.Data = append(append(e.Data, '\n'), value...)
	}
}

// Write writes an event whose data is one line.
func Write(w io.Writer, event Event) error {
	var name string
	if event.Name != "" {
		name = "event: " + event.Name + "\n"
	}
	_, err := fmt.Fprintf(w, "%sdata: %s\n\n", name, event.Data)
	return err
}
