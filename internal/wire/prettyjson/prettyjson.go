// Package prettyjson lays out JSON for people who review it in a diff.
package prettyjson

import (
	"slices"

	"github.com/tokenzero/tokenzero/chat"
)

const width = 100

// Format indents v by two spaces and ends it with a newline. A short value and a list of numbers stay on one line,
// and so does a value whose path, such as ["cases", "auto", "request"], oneLine picks. That may be nil.
func Format(v chat.Value, oneLine func(path []string) bool) []byte {
	p := printer{oneLine: oneLine}
	p.value(v, "\n", nil)
	return append(p.out, '\n')
}

type printer struct {
	out     []byte
	oneLine func(path []string) bool
}

// value writes v, where newline is a line break and the current indentation.
func (p *printer) value(v chat.Value, newline string, path []string) {
	top, inner := newline == "\n", newline+"  "
	flat := len(v.Items())+len(v.Members()) == 0 || isNumbers(v) || p.oneLine != nil && p.oneLine(path)
	if flat || !top && room(v, width-len(newline)) >= 0 {
		p.out = append(p.out, v.Spaced()...)
		return
	}
	before, closer := "[", "]"
	if v.Kind() == chat.KindObject {
		before, closer = "{", "}"
	}
	for _, item := range v.Items() {
		p.out = append(p.out, before+inner...)
		before = ","
		p.value(item, inner, append(path, ""))
	}
	for _, m := range v.Members() {
		p.out = append(p.out, before+inner+chat.String(m.Key).String()+": "...)
		before = ","
		p.value(m.Value, inner, append(path, m.Key))
	}
	p.out = append(p.out, newline+closer...)
}

func isNumbers(v chat.Value) bool {
	other := func(item chat.Value) bool { return item.Kind() != chat.KindNumber && item.Given() }
	return v.Kind() == chat.KindArray && !slices.ContainsFunc(v.Items(), other)
}

// room returns about how many columns are left after v. It stops counting below zero.
func room(v chat.Value, left int) int {
	switch {
	case left < 0:
		return left
	case v.Kind() == chat.KindString:
		return left - len(v.Text()) - 2
	case v.Kind() < chat.KindString:
		return left - len(v.String())
	}
	for _, item := range v.Items() {
		left = room(item, left-2)
	}
	for _, m := range v.Members() {
		left = room(m.Value, left-len(m.Key)-6)
	}
	return left - 2
}
