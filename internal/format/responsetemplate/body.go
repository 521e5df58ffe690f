package responsetemplate

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// bodyParser turns a region's text into a value. It returns an absent value if it cannot.
type bodyParser func(text string) chat.Value

// loadBody reads a parser's name and options from two keys of an object.
func loadBody(k keys, nameKey, argsKey string) bodyParser {
	args := k.child(argsKey)
	trim := strings.TrimSpace
	if !args.flag("strip", true) {
		trim = func(text string) string { return text }
	}
	switch name := k.word(nameKey, "text"); name {
	case "text":
		return func(text string) chat.Value { return chat.String(trim(text)) }
	case "int":
		return parseInt
	case "float":
		return parseFloat
	case "bool":
		return func(text string) chat.Value {
			return chat.Bool(strings.EqualFold(trim(text), "true") || trim(text) == "1")
		}
	case "json":
		return loadJSON(args, trim)
	case "xml-inline":
		return loadTags(args)
	case "kv-lines":
		return loadLines(args, trim)
	default:
		const known = "text, int, float, bool, json, xml-inline, kv-lines"
		k.failf(nameKey, "unknown parser %q; known parsers are %s", name, known)
		return nil
	}
}

func loadValueParser(args keys) bodyParser {
	k := args.child("value_parser")
	if k.object.IsZero() {
		return chat.String
	}
	return loadBody(k, "name", "args")
}

func loadTags(args keys) bodyParser {
	tag, parseValue, merge := args.pattern("tag_pattern"), loadValueParser(args), args.flag("merge_duplicates", false)
	if !slices.Contains(tag.names(), "key") {
		args.failf("tag_pattern", `want a pattern with the named groups "key" and "value"`)
	}
	return func(text string) chat.Value {
		var found entries
		for match := range tag.matches(text) {
			groups := tag.captured(text, match)
			key, ok := groups["key"]
			if !ok {
				return chat.Value{}
			}
			found.add(key, parseValue(groups["value"]))
		}
		return found.object(merge)
	}
}

func loadLines(args keys, trim func(string) string) bodyParser {
	lineSeparator, separator, parseValue := args.word("line_sep", "\n"), args.word("kv_sep", ":"), loadValueParser(args)
	return func(text string) chat.Value {
		var found entries
		for line := range strings.SplitSeq(text, lineSeparator) {
			if key, value, ok := strings.Cut(trim(line), separator); ok {
				found.add(trim(key), parseValue(trim(value)))
			}
		}
		return found.object(false)
	}
}

// entries gathers values by key, in order of first appearance.
type entries struct {
	keys   []string
	values map[string][]chat.Value
}

func (e *entries) add(key string, value chat.Value) {
	if e.values == nil {
		e.values = map[string][]chat.Value{}
	}
	if e.values[key] == nil {
		e.keys = append(e.keys, key)
	}
	e.values[key] = append(e.values[key], value)
}

// object gives a repeated key its last value, or with merge all of them. It is absent if any value is.
func (e *entries) object(merge bool) chat.Value {
	members := make([]chat.Member, len(e.keys))
	for i, key := range e.keys {
		values := e.values[key]
		if slices.ContainsFunc(values, chat.Value.IsZero) {
			return chat.Value{}
		}
		members[i] = chat.Member{Key: key, Value: values[len(values)-1]}
		if merge && len(values) > 1 {
			members[i].Value = chat.Array(values...)
		}
	}
	return chat.Object(members...)
}

// Python also reads a plus sign, leading zeros, underscores between digits and a bare point.
var (
	pythonInt   = regexp.MustCompile(`^(?:\+|(-))?(\d+(?:_\d+)*)$`)
	pythonFloat = regexp.MustCompile(`^[-+]?[\d_.]+(?:[eE][-+]?\d+)?$`)
)

func parseInt(text string) chat.Value {
	m := pythonInt.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return chat.Value{}
	}
	digits := strings.TrimLeft(strings.ReplaceAll(m[2], "_", ""), "0")
	if digits == "" {
		return chat.Int(0)
	}
	return parseJSON(m[1] + digits)
}

// parseFloat keeps the model's spelling wherever JSON allows it.
func parseFloat(text string) chat.Value {
	text = strings.TrimSpace(text)
	number, err := readFloat(text)
	if err != nil {
		return chat.Value{}
	}
	if v := parseJSON(text); v.Given() {
		return v
	}
	return parseJSON(strconv.FormatFloat(number, 'g', -1, 64))
}

// parseWhole reads an integer, which JSON Schema lets a model write as 3.0.
func parseWhole(text string) chat.Value {
	if v := parseInt(text); v.Given() {
		return v
	}
	if number, err := readFloat(strings.TrimSpace(text)); err == nil && number == math.Trunc(number) {
		return parseInt(strconv.FormatFloat(number, 'f', 0, 64))
	}
	return chat.Value{}
}

func readFloat(text string) (float64, error) {
	if !pythonFloat.MatchString(text) {
		return 0, errors.New("not a decimal number")
	}
	return strconv.ParseFloat(text, 64)
}
