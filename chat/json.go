package chat

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// maxDepth bounds nesting, so that nothing that walks a value, XGrammar
// included, can run out of stack.
const maxDepth = 256

// Parse reads one JSON value. An error names the line and column.
func Parse(data []byte) (Value, error) {
	if !utf8.Valid(data) {
		return Value{}, errorAt(data, firstInvalidByte(data), errors.New("invalid UTF-8"))
	}
	// With the bytes checked, AllowInvalidUTF8 only admits lone surrogate escapes, as Python does.
	dec := jsontext.NewDecoder(bytes.NewBuffer(data),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	v, err := decode(dec)
	offset := int(dec.InputOffset())
	if err == nil {
		rest := bytes.TrimLeft(data[offset:], " \t\r\n")
		if len(rest) == 0 {
			return v, nil
		}
		return Value{}, errorAt(data, len(data)-len(rest), errors.New("text after the JSON value"))
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = int(syntax.ByteOffset), syntax.Err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		offset, err = len(data), errors.New("unexpected end of JSON")
	}
	return Value{}, errorAt(data, offset, err)
}

// MustParse is [Parse] for JSON written in the program. It panics on an error.
func MustParse(literal string) Value {
	v, err := Parse([]byte(literal))
	if err != nil {
		panic(fmt.Sprintf("chat.MustParse(%q): %v", literal, err))
	}
	return v
}

func decode(dec *jsontext.Decoder) (Value, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return Value{}, err
	}
	if dec.StackDepth() > maxDepth {
		return Value{}, fmt.Errorf("JSON is nested deeper than the limit of %d levels", maxDepth)
	}
	switch token.Kind() {
	case 'n':
		return Null(), nil
	case 't', 'f':
		return Bool(token.Bool()), nil
	case '0':
		return Value{kind: KindNumber, text: token.String()}, nil
	case '"':
		return String(token.String()), nil
	case '[':
		return decodeArray(dec)
	}
	return decodeObject(dec)
}

func decodeArray(dec *jsontext.Decoder) (Value, error) {
	v := Value{kind: KindArray}
	for dec.PeekKind() != ']' {
		item, err := decode(dec)
		if err != nil {
			return Value{}, err
		}
		v.items = append(v.items, item)
	}
	_, err := dec.ReadToken()
	return v, err
}

func decodeObject(dec *jsontext.Decoder) (Value, error) {
	v := Value{kind: KindObject}
	for dec.PeekKind() != '}' {
		key, err := decode(dec)
		if err != nil {
			return Value{}, err
		}
		value, err := decode(dec)
		if err != nil {
			return Value{}, err
		}
		v.members = append(v.members, Member{key.text, value})
	}
	_, err := dec.ReadToken()
	return v, err
}

func firstInvalidByte(data []byte) int {
	for offset := 0; ; {
		r, size := utf8.DecodeRune(data[offset:])
		if r == utf8.RuneError && size <= 1 {
			return offset
		}
		offset += size
	}
}

func errorAt(data []byte, offset int, err error) error {
	before := data[:min(offset, len(data))]
	line := bytes.Count(before, []byte("\n")) + 1
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Errorf("line %d, column %d: %w", line, column, err)
}

// String returns compact JSON. Only what JSON requires is escaped, and an absent value is null.
func (v Value) String() string { return string(v.appendJSON(nil, ",", ":")) }

// Spaced returns JSON with the separators of Python's json.dumps, which chat templates write.
func (v Value) Spaced() string { return string(v.appendJSON(nil, ", ", ": ")) }

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) { return v.appendJSON(nil, ",", ":"), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(data []byte) (err error) {
	*v, err = Parse(data)
	return err
}

func (v Value) appendJSON(out []byte, comma, colon string) []byte {
	switch v.kind {
	case Absent:
		return append(out, "null"...)
	case KindString:
		return appendQuoted(out, v.text)
	case KindArray:
		out = append(out, '[')
		for i, item := range v.items {
			if i > 0 {
				out = append(out, comma...)
			}
			out = item.appendJSON(out, comma, colon)
		}
		return append(out, ']')
	case KindObject:
		out = append(out, '{')
		for i, m := range v.members {
			if i > 0 {
				out = append(out, comma...)
			}
			out = m.Value.appendJSON(append(appendQuoted(out, m.Key), colon...), comma, colon)
		}
		return append(out, '}')
	}
	return append(out, v.text...)
}

func appendQuoted(out []byte, s string) []byte {
	out, _ = jsontext.AppendQuote(out, s) // the only error says that invalid UTF-8 became U+FFFD
	return out
}
