package snapshot

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/vocab"
)

// marker is the member that tells a snapshot from any other case file. Only a snapshot is ever replaced or removed.
const marker = "snapshot"

// about is the value of that member. In format 1 it is only true.
type about struct {
	Style  style    `json:"style"`
	Faults []string `json:"faults"`
}

func isSnapshot(f *cases.File) bool {
	return f.Extra.Get(marker).True() || f.Extra.Get(marker).Kind() == chat.KindObject
}

// isRecording reports whether a case was added by `tokenzero record`, and so cannot be taken again.
func isRecording(c cases.Case) bool {
	return c.Origin == cases.Recorded && c.Extra.Get("answers").IsZero()
}

// file returns the snapshot as it is stored.
func (s *Snapshot) file(v *vocab.Vocab) *cases.File {
	f, habits := s.head, styleOf(s.entries)
	header, _ := json.Marshal(about{habits, append([]string{}, s.faults...)}) // it has only strings and booleans
	f.Condensed, f.Extra = true, chat.Object().With(marker, chat.MustParse(string(header)))
	for _, e := range s.entries {
		c := e.Case
		c.Extra = chat.Object().With("rendered", e.rendered)
		if len(c.IDs) > 0 || len(e.asked) > 0 {
			c.Extra = c.Extra.With("answers", writeAnswers(e, habits))
		}
		if len(c.IDs) == 0 {
			f.Requests = append(f.Requests, c)
		} else {
			f.Cases = append(f.Cases, c)
		}
	}
	f.Embed(v)
	return &f
}

// writeAnswers returns each distinct answer once, with the probes that get it.
func writeAnswers(e *entry, habits style) chat.Value {
	byAnswer := lo.PartitionBy(e.asked, func(a asked) string { return habits.write(a.Answer).String() })
	usual := usualAnswer(e).String()
	return chat.ArrayOf(byAnswer, func(alike []asked) chat.Value {
		line := chat.Object()
		if answer := habits.write(alike[0].Answer); answer.String() != usual {
			line = line.With("gives", answer)
		}
		return line.With("on", chat.ArrayOf(alike, func(a asked) chat.Value { return chat.String(string(a.probe)) }))
	})
}

// decode reads a snapshot of any format from its case file.
func decode(f *cases.File) (*Snapshot, error) {
	s := &Snapshot{head: *f, format1: !f.Condensed}
	var header about
	if !isSnapshot(f) {
		return nil, fmt.Errorf("%s is a case file, but no snapshot; move it, or use another folder", f.Path)
	} else if !s.format1 {
		if err := json.Unmarshal([]byte(f.Extra.Get(marker).String()), &header); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", f.Path, marker, err)
		}
	}
	s.faults = header.Faults
	for _, c := range slices.Concat(f.Cases, f.Requests) {
		e := &entry{Case: c, rendered: c.Extra.Get("rendered")}
		var err error
		switch {
		case c.Request == nil:
			err = errors.New("has no request")
		case s.format1:
			err = e.readFormat1()
		default:
			err = e.readAnswers(header.Style, f)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: the case %s: %w", f.Path, safetext.Line(c.Variant), err)
		}
		s.entries = append(s.entries, e)
	}
	return s, nil
}

func (e *entry) readAnswers(habits style, f *cases.File) error {
	for _, line := range e.Extra.Get("answers").Items() {
		answer := line.Get("gives")
		if answer.IsZero() {
			answer = usualAnswer(e)
		}
		if !answer.Given() || len(line.Get("on").Items()) == 0 {
			return errors.New(`an answer lacks "gives" or "on"`)
		}
		for _, on := range line.Get("on").Items() {
			if _, err := probe(on.Text()).question(e.Case, f); err != nil {
				return err
			}
			e.asked = append(e.asked, asked{probe(on.Text()), habits.read(answer)})
		}
	}
	return nil
}
