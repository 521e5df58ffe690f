package responsetemplate

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/tokenzero/tokenzero/chat"
)

func TestLoadErrors(t *testing.T) {
	calls := func(keys string) string { return `{"start_anchor": "a", "fields": {"tool_calls": {` + keys + `}}}` }
	fields := func(members string) string { return `{"start_anchor": "a", "fields": {` + members + `}}` }
	for source, want := range map[string]string{
		`[]`:                           "response_template: want object, got array",
		`{"version": 2}`:               "response_template.version: only 1 is supported, got 2",
		`{"anchor": "a"}`:              `response_template: unknown key "anchor"`,
		`{"defaults": {"content": 1}}`: `response_template.defaults: unknown key "content"`,
		`{"fields": {"content": {}}}`:  "needs start_anchor or start_anchor_pattern",
		`{"start_anchor": "a", "start_anchor_pattern": "a"}`: "has both start_anchor and start_anchor_pattern",

		fields(``):                                                   "fields: is missing or empty",
		fields(`"score": {}`):                                        `fields: unknown key "score"`,
		fields(`"content": null`):                                    "fields.content: want object, got null",
		fields(`"content": {}, "thinking": {}`):                      "only one field may lack an opener",
		fields(`"content": {"content": "json"}`):                     "fields.content: must be plain text",
		fields(`"thinking": {"transform": "{content}"}`):             "fields.thinking: must be plain text",
		fields(`"thinking": {"join": " "}`):                          `join: needs "repeats": true`,
		fields(`"thinking": {}, "reasoning_content": {"open": "a"}`): "name the same field",

		calls(`"opener": "a"`):                        `fields.tool_calls: unknown key "opener"`,
		calls(`"open": ["a", ""]`):                    "open: want a non-empty string",
		calls(`"close": []`):                          "close: want a non-empty string",
		calls(`"close": "a", "close_pattern": "a"`):   "has both close and close_pattern",
		calls(`"repeats": "yes"`):                     "repeats: want boolean, got string",
		calls(`"repeats": true, "join": ""`):          "join: joins strings",
		calls(`"content": "yaml"`):                    `content: unknown parser "yaml"`,
		calls(`"content": "xml-inline"`):              "content_args.tag_pattern: want a pattern",
		calls(`"transform_each": true`):               "transform_each: needs a transform",
		calls(`"transform": ["x{content}"]`):          "mixes a placeholder with other text",
		calls(`"transform": "{name}"`):                "{name} is not defined",
		calls(`"open_pattern": "(?P<name>a)"`):        `the named group "name" needs a transform`,
		calls(`"open_pattern": "a(?!b)"`):             "open_pattern: lookaround is not supported",
		calls(`"open_pattern": "(a)\\1"`):             "a backreference is not supported",
		calls(`"open_pattern": "a*+"`):                "a possessive quantifier is not supported",
		calls(`"open_pattern": "(a"`):                 "missing closing )",
		calls(`"open_pattern": "(?:abcdefgh){1000}"`): "over the limit",

		calls(`"content": "json", "content_args": {"string_delims": [["a"]]}`):             "string_delims: want pairs",
		calls(`"content": "kv-lines", "content_args": {"kv_sep": ""}`):                     "kv_sep: is empty",
		calls(`"content": "kv-lines", "content_args": {"value_parser": {"name": "date"}}`): "value_parser.name: unknown parser",
	} {
		if _, err := Load(chat.MustParse(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*.json")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data, strings.Join(fragments, ""))
	}
	f.Fuzz(func(t *testing.T, data []byte, output string) {
		template, err := Load(parseJSON(string(data)))
		if err != nil || !utf8.ValidString(output) {
			return
		}
		template.ReasoningEnded(output, false)
		if err := sameInChunks(template, "", output, 0x9249249249249249); err != nil {
			t.Fatal(err)
		}
	})
}

func TestPythonDialect(t *testing.T) {
	for _, test := range []struct{ pattern, text, want string }{
		{`\w+`, "-né_٣-", "né_٣"},
		{`[^\W\d]+`, "1é潮2", "é潮"},
		{`\d\s\S`, "٣\u00a0x", "٣\u00a0x"},
		{`[]\s]+`, "a] b", "] "},
		{`[(?=*+]+`, "a?=*+", "?=*+"},
		{`\\w`, `a\w`, `\w`},
		{`a.{,2}\Z`, "abbba\nb", "a\nb"},
		{`\u00e9\b.`, "éé é!", "é "},
		{`\*+`, "a**", "**"},
	} {
		p, err := compilePython(test.pattern)
		if err != nil {
			t.Fatalf("%s: %v", test.pattern, err)
		}
		if m := slices.Collect(p.matches(test.text)); len(m) == 0 || test.text[m[0][0]:m[0][1]] != test.want {
			t.Errorf("%s in %q: got %v, want %q", test.pattern, test.text, m, test.want)
		}
	}
}

func TestSearchAgreesWithRegexp(t *testing.T) {
	atoms := []string{"a", "b", "ab", ".", "[ab]", "(a)", "(a|ab)", "(b*)", "(?:a|b)+?", "*", "+", "?", "|", "^", "$", `\b`, "(?i:A)", "(x){0}"}
	rapid.Check(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOfN(rapid.SampledFrom(atoms), 1, 6).Draw(t, "pattern"), "")
		reference, err := regexp.Compile("(?s)" + source)
		p, ourErr := compilePython(source)
		if err != nil || ourErr != nil {
			return
		}
		text := rapid.StringOfN(rapid.SampledFrom([]rune("ab \n")), 0, 12, -1).Draw(t, "text")
		var got []int
		for got = range p.matches(text) {
			break
		}
		if want := reference.FindStringSubmatchIndex(text); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
