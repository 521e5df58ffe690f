package parser

import (
	"strings"

	"github.com/tokenzero/tokenzero/internal/format/syntax"
	"github.com/tokenzero/tokenzero/parser/internal/values"
)

// readElements reads arguments that are nested elements, and returns them as a JSON object.
func (t *turn) readElements(tool string) (string, bool) {
	raw, ok := t.readChildren(0)
	if !ok {
		return "", false
	}
	return t.typed(tool, raw)
}

// readChildren reads elements up to the closer of their parent or of the call.
func (t *turn) readChildren(depth int) (children []values.Raw, ok bool) {
	for t.skipSpace(); t.atElement(); t.skipSpace() {
		child, ok := t.readElement(depth)
		if !ok {
			return nil, false
		}
		children = append(children, child)
	}
	return children, true
}

// fixedStart returns a literal up to its first placeholder.
func fixedStart(literal string) string {
	start, _, _ := strings.Cut(literal, "$")
	return start
}

func (t *turn) atElement() bool {
	e := t.calls.Elements
	return !t.at(fixedStart(e.Close)) && (t.at(fixedStart(e.Open)) || t.at(fixedStart(e.ItemOpen)))
}

func (t *turn) readElement(depth int) (element values.Raw, ok bool) {
	e := t.calls.Elements
	open := e.Open
	if !t.at(fixedStart(open)) {
		open = e.ItemOpen
	}
	opener := t.pos
	if depth > maxValueDepth || !t.acceptFilled(open, &element) {
		return element, false
	}
	start := t.pos
	isText := element.Type != "" && (element.Type == e.Types.String || element.Type == e.Types.JSON)
	t.skipSpace()
	if !isText && t.atElement() {
		if element.Children, ok = t.readChildren(depth + 1); !ok {
			return element, false
		}
	} else {
		t.pos = start
		element.Text, _ = t.readUntil(newMarkers(fixedStart(e.Close)))
		keyOpen, afterKey, _ := strings.Cut(e.Open, syntax.Key)
		if _, at := lastOpener(element.Text, keyOpen, fixedStart(afterKey)); at >= 0 { // its own closer is missing
			return element, false
		}
	}
	if depth == 0 {
		key := t.find(opener+len(fixedStart(open)), element.Key)
		t.members = append(t.members, MemberSpans{key, Span{start, t.pos}, Span{start, t.pos}})
	}
	// The closer may have any key, since no grammar can make it repeat a free one.
	return element, t.acceptFilled(e.Close, &values.Raw{})
}

// acceptFilled skips a literal, and notes the key and the type that stand in place of its placeholders.
func (t *turn) acceptFilled(literal string, element *values.Raw) bool {
	for {
		fixed := fixedStart(literal)
		if !t.accept(fixed) {
			return false
		}
		field := &element.Key
		rest, isKey := strings.CutPrefix(literal[len(fixed):], syntax.Key)
		if !isKey {
			field, rest = &element.Type, strings.TrimPrefix(rest, syntax.Type)
		}
		if rest == "" {
			return true
		}
		*field, _ = t.readUntil(newMarkers(fixedStart(rest), "\n"))
		literal = rest
	}
}
