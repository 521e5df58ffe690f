package responsetemplate

import (
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// dialect is JSON as a model writes it.
type dialect struct {
	rawStrings   [][]string // pairs of delimiters around strings without escapes
	unquotedKeys bool
}

func loadJSON(args keys, trim func(string) string) bodyParser {
	d := dialect{unquotedKeys: args.flag("unquoted_keys", false)}
	for _, item := range args.get("string_delims", chat.KindArray).Items() {
		pair, ok := nonEmptyStrings(item)
		if !ok || len(pair) != 2 {
			args.failf("string_delims", "want pairs of non-empty strings, got %s", item)
		}
		d.rawStrings = append(d.rawStrings, pair)
	}
	allowText := args.flag("allow_non_json", false)
	return func(text string) chat.Value {
		v := parseJSON(d.standard(text))
		if v.IsZero() && allowText {
			return chat.String(trim(text))
		}
		return v
	}
}

// parseJSON returns an absent value for text that is not JSON.
func parseJSON(text string) chat.Value {
	v, _ := chat.Parse([]byte(text))
	return v
}

// standard respells text as JSON. It returns "" if a string is left open.
func (d dialect) standard(text string) string {
	var out strings.Builder
	for text != "" {
		size, spelling := d.next(text)
		if size == 0 {
			return ""
		}
		out.WriteString(spelling)
		text = text[size:]
	}
	return out.String()
}

// next returns the length of the string, key or byte that starts text, and its spelling in JSON.
func (d dialect) next(text string) (size int, spelling string) {
	for _, pair := range d.rawStrings {
		if rest, ok := strings.CutPrefix(text, pair[0]); ok {
			raw, after, closed := strings.Cut(rest, pair[1])
			if !closed {
				return 0, ""
			}
			return len(text) - len(after), chat.String(raw).String()
		}
	}
	switch {
	case text[0] == '"':
		for i := 1; i < len(text); i++ {
			switch text[i] {
			case '\\':
				i++
			case '"':
				return i + 1, text[:i+1]
			}
		}
		return 0, ""
	case d.unquotedKeys && (text[0] == '{' || text[0] == ','):
		after := strings.TrimLeftFunc(text[1:], isWord)
		if end := len(text) - len(after); end > 1 && strings.HasPrefix(after, ":") {
			return end, text[:1] + `"` + text[1:end] + `"`
		}
	}
	return 1, text[:1]
}
