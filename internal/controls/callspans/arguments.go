package callspans

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

// Member is where one argument stands. In JSON, Value holds a string's quotes and Key does not.
type Member struct {
	Key, Value Span
	Raw        Span // Value, less any markers that quote it
}

// jsonAt returns the JSON value that begins at an offset, and its end.
func jsonAt(text string, at int) (chat.Value, int, bool) {
	decoder := jsontext.NewDecoder(strings.NewReader(text[at:]))
	raw, err := decoder.ReadValue()
	if err != nil {
		return chat.Value{}, 0, false
	}
	v, err := chat.Parse(raw)
	return v, at + int(decoder.InputOffset()), err == nil
}

// readJSON reads the call's arguments from the JSON object in s.
func (c *Call) readJSON(text string, object chat.Value, s Span) {
	c.Arguments, c.JSON, c.Body = object, true, Span{s.Start + 1, s.End - 1}
	at := s.Start
	for range object.Members() {
		key := at + strings.IndexByte(text[at:], '"')
		_, keyEnd, _ := jsonAt(text, key)
		value := skipSpace(text, skipSpace(text, keyEnd)+len(":"))
		_, at, _ = jsonAt(text, value)
		c.Members = append(c.Members, Member{Span{key + 1, keyEnd - 1}, Span{value, at}, Span{value, at}})
	}
}

// readArguments finds the arguments that follow an offset, and returns where
// they end. They are those of the message if known is given, and otherwise
// those of the tag, up to limit.
func (c *Call) readArguments(text string, at, limit int, known chat.Value) int {
	if brace := strings.IndexByte(text[at:], '{'); brace >= 0 {
		start := at + brace
		bare := start <= limit && onlyMarkup(text[at:start])
		// A {} further on may belong to a later call, so it counts only if it comes next.
		if object, end, ok := jsonAt(text, start); ok && (bare && known.IsZero() || object.Equal(known) && (bare || len(known.Members()) > 0)) {
			c.readJSON(text, object, Span{start, end})
			return end
		}
		if start == at {
			if end, ok := c.readQuoted(text, start); ok {
				if quotesEveryValue(c.Arguments, known) {
					c.Arguments = known
				}
				return end
			}
		}
	}
	end := at
	if known.Kind() == chat.KindObject {
		if end = c.readKnown(text, at, known); c.Arguments.IsZero() { // some templates sort the keys
			byKey := func(a, b chat.Member) int { return strings.Compare(a.Key, b.Key) }
			end = c.readKnown(text, at, chat.Object(slices.SortedFunc(slices.Values(known.Members()), byKey)...))
		}
	} else if c.Tag != nil && c.Tag.Parameters.Given() {
		end = c.readDeclared(text[:limit], at, c.Tag.Parameters)
	}
	c.Body = Span{at, max(end, limit)}
	return end
}

func onlyMarkup(text string) bool {
	words := word.FindAllString(plainMarker.ReplaceAllString(text, " "), -1)
	return !slices.ContainsFunc(words, func(w string) bool { return !slices.Contains(markupWords, w) })
}

// readKnown finds each key and then its value, in whatever markup stands between them.
func (c *Call) readKnown(text string, start int, known chat.Value) int {
	at := start
	var members []Member
	for _, m := range known.Members() {
		key, valueAt, ok := findKey(text, at, m.Key)
		if !ok {
			return start
		}
		value, ok := findValue(text, valueAt, m.Value)
		if !ok {
			return start
		}
		quoted := withQuotes(text, value)
		members, at = append(members, Member{key, quoted, value}), quoted.End
	}
	c.Arguments, c.Members = known, members
	return at
}

// readDeclared reads arguments in markup without the message's help. Every key
// opens as the first declared one does, and a value runs to the last closer before the next.
func (c *Call) readDeclared(text string, at int, parameters chat.Value) int {
	opener := keyOpener(text, at, parameters)
	if opener == "" {
		if strings.TrimSpace(text[at:]) == "" {
			c.Arguments = chat.Object()
		}
		return at
	}
	var values []chat.Member
	var members []Member
	end := at
	for next := at + strings.Index(text[at:], opener); next < len(text); {
		key := Span{Start: next + len(opener)}
		if next = len(text); strings.Contains(text[key.Start:], opener) {
			next = key.Start + strings.Index(text[key.Start:], opener)
		}
		key.End = key.Start + max(0, strings.IndexAny(text[key.Start:next], `"<>`))
		start := skipSpace(text[:next], key.End+len(keyTail.FindString(text[key.End:next])))
		closers := valueCloser.FindAllStringIndex(text[start:next], -1)
		if closers == nil {
			return at
		}
		raw := strings.TrimRight(text[start:start+closers[len(closers)-1][0]], space)
		name := text[key.Start:key.End]
		value, err := chat.Parse([]byte(raw))
		if err != nil || slices.Contains(schema.Types(parameters, schema.Property(parameters, parameters, name)), "string") {
			value = chat.String(raw)
		}
		end = start + len(raw)
		values, members = append(values, chat.Member{Key: name, Value: value}), append(members, Member{key, Span{start, end}, Span{start, end}})
	}
	c.Arguments, c.Members = chat.Object(values...), members
	return end
}

// keyOpener returns the markup before the first declared key, such as <arg_key>, or "".
func keyOpener(text string, at int, parameters chat.Value) string {
	properties, _ := schema.Properties(parameters, parameters)
	first := len(text)
	for _, property := range properties {
		if key, valueAt, ok := findKey(text, at, property.Key); ok && valueAt > key.End {
			first = min(first, key.Start)
		}
	}
	if open := strings.LastIndexByte(text[at:first], '<'); first < len(text) && open >= 0 {
		return text[at+open : first]
	}
	return ""
}

var (
	// keyTail is the markup between a key and its value, with any type that it names.
	keyTail     = regexp.MustCompile(`^(?:</[^<>]*>\s*)?[^>]*>(?:\w+</[^<>]*type>\s*<[^<>]*>)?`)
	valueCloser = regexp.MustCompile(`</[^<>]*>|<\|close\|>`)
)

// findKey returns where a key stands, and the least offset of its value. It
// prefers a key in markup to the same word as an attribute's name.
func findKey(text string, from int, key string) (span Span, valueAt int, ok bool) {
	first, found := findWord(text, from, key)
	for span, ok = first, found; ok; span, ok = findWord(text, span.End, key) {
		if byteIn(text, span.Start-1, "<") && byteIn(text, span.End, ">") && strings.Contains(text[span.End:], "</"+key+">") {
			return span, span.End + 1, true
		}
		if byteIn(text, span.Start-1, `=">`) && byteIn(text, span.End, `"<>`) {
			return span, span.End + len(keyTail.FindString(text[span.End:])), true
		}
	}
	return first, first.End, found
}

func findValue(text string, from int, value chat.Value) (best Span, found bool) {
	spellings := []string{value.Text()}
	if value.Kind() != chat.KindString {
		start := skipSpace(text, from)
		if spelled, end, ok := jsonAt(text, start); ok && spelled.Equal(value) {
			return Span{start, end}, true
		}
		if nested, ok := elementsAt(text, from, value); ok {
			return nested, true
		}
		spellings = []string{value.Spaced(), value.String(), syntax.Repr(value)}
	}
	for _, spelling := range spellings {
		if i := strings.Index(text[from:], spelling); i >= 0 && (!found || from+i < best.Start) {
			best, found = Span{from + i, from + i + len(spelling)}, true
		}
	}
	return best, found
}

// findWord returns the first place from an offset where w is not part of a longer word.
func findWord(text string, from int, w string) (Span, bool) {
	for w != "" {
		i := strings.Index(text[from:], w)
		if i < 0 {
			break
		}
		if span := (Span{from + i, from + i + len(w)}); !isWordByte(text, span.Start-1) && !isWordByte(text, span.End) {
			return span, true
		}
		from += i + 1
	}
	return Span{}, false
}

func isWordByte(text string, at int) bool {
	return byteIn(text, at, "_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
}

func byteIn(text string, at int, set string) bool {
	return at >= 0 && at < len(text) && strings.IndexByte(set, text[at]) >= 0
}

const space = " \t\r\n"

func skipSpace(text string, at int) int {
	for byteIn(text, at, space) {
		at++
	}
	return at
}
