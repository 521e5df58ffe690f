package toolfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	pier    = `{"type":"object","properties":{"pier":{"type":"integer"}}}`
	moor    = `{"name":"moor","parameters":` + pier + `}`
	request = `{"messages":[{"role":"user","content":"x"}],"tools":[{"type":"function","function":` + moor + `}]}`
)

func TestEveryFormGivesTheSameTool(t *testing.T) {
	for name, c := range map[string]struct{ file, note string }{
		"alone":     {file: moor},
		"list":      {file: "[" + moor + "]\r\n"},
		"chat":      {file: request},
		"legacy":    {file: `{"functions":[` + moor + `],"function_call":{"name":"moor"}}`},
		"Responses": {`{"input":"x","tools":[{"type":"file_search"},{"type":"namespace","name":"n","tools":[` + moor + `]}]}`, "file_search"},
		"Anthropic": {`{"tools":[{"type":"bash_20250124","name":"bash"},{"name":"moor","input_schema":` + pier + `}]}`, "bash_20250124 bash"},
		"Gemini": {`{"contents":[],"tools":[{"google_search":{}},{"functionDeclarations":[` +
			`{"name":"moor","parameters":{"type":"OBJECT","properties":{"pier":{"type":"INTEGER"}},"propertyOrdering":["pier"]}}]}]}`, "google_search"},
		"Bedrock":      {`{"toolConfig":{"tools":[{"toolSpec":{"name":"moor","inputSchema":{"json":` + pier + `}}},{"cachePoint":{}}]}}`, "cachePoint"},
		"MCP":          {file: `{"id":1,"result":{"capabilities":{"tools":{}}}}` + "\n" + `{"id":2,"result":{"tools":[{"name":"moor","inputSchema":` + pier + `}]}}`},
		"log":          {file: request + "\r\n\r\n" + `{"messages":[]}` + "\n" + request + "\n"},
		"log as array": {file: "[" + request + "," + request + "]"},
		"cut log":      {request + "\n" + request[:40], "could not be read: 1 (line 2"},
		"answers":      {`{"request":` + request + `,"response":{"choices":[{"message":{"content":"No."}}]}}`, "tokenzero audit"},
		"batch":        {file: `{"custom_id":"1","body":` + request + `}`},
		"logger":       {file: fmt.Sprintf(`{"name":"proxy","level":30,"body":%q}`, request)},
	} {
		var s Set
		if err := add(t, &s, c.file); err != nil || len(s.Tools) != 1 || s.Tools[0].Name != "moor" || s.Tools[0].Parameters.String() != pier {
			t.Errorf("%s: got %+v, %v", name, s.Tools, err)
		}
		if notes := strings.Join(s.Notes, "\n"); !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%s: the notes are %q", name, notes)
		}
	}
}

func TestAToolThatChangesInALogIsKeptEachTime(t *testing.T) {
	var s Set
	reworded := strings.Replace(request, `"integer"`, `"integer","description":"Today."`, 1)
	if err := add(t, &s, (request + "\n" + reworded + "\n" + strings.Replace(request, "integer", "string", 1))); err != nil {
		t.Fatal(err)
	}
	if len(s.Tools) != 2 || s.Tools[1].Name != "moor_2" || len(s.Notes) != 1 {
		t.Errorf("got %+v", s)
	}
}

func TestGeminisDialectBecomesJSONSchema(t *testing.T) {
	var s Set
	err := add(t, &s, (`{"name":"f","parameters":{"type":"OBJECT","properties":{"type":{"type":"ARRAY","nullable":true,"min_items":"1",` +
		`"items":{"any_of":[{"type":"INTEGER","format":"enum","enum":["1"]}]}}}}}`))
	want := `{"type":"object","properties":{"type":{"anyOf":[{"type":"array","minItems":1,"items":{"anyOf":[{"type":"integer","enum":[1]}]}},{"type":"null"}]}}}`
	if err != nil || s.Tools[0].Parameters.String() != want {
		t.Errorf("got %+v, %v", s.Tools, err)
	}
}

func TestABadFileSaysWhatIsWrong(t *testing.T) {
	for file, want := range map[string]string{
		``:                                   "the forms that are read",
		"tools:\n- name: moor":               "the forms that are read",
		`{"paths":{"/moor":{}}}`:             "there is no function tool in it; the forms that are read",
		`{"tools":[{"type":"web_search"}]}`:  "there is no function tool",
		`[` + moor + `,{"title":"x"}]`:       "tool 2: name: is missing",
		`[` + moor + `,` + moor + `]`:        "tool moor: an earlier tool has this name",
		"\n\n" + request[:40]:                "line 3: ",
		`[` + moor + `,{"name":`:             "cut short",
		`{"name":"f","args":` + pier + `}`:   "tool f: args: looks like the tool's schema",
		`{"name":"f","parameters":["pier"]}`: "tool f: parameters must be a JSON Schema object",
		`[` + moor + `,{"type":"procedure","function":{"name":"f"}}]`: `tool 2: type: only "function"`,
	} {
		if err := add(t, new(Set), file); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", file, err, want)
		}
	}
}

func add(t *testing.T, s *Set, content string) error {
	path := filepath.Join(t.TempDir(), "tools.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return s.Add(path)
}

func TestACountMayBeWrittenAsAFloat(t *testing.T) {
	var s Set
	err := add(t, &s, `{"name":"f","parameters":{"properties":{"a":{"maxLength":80.0,"minItems":1e1,"maximum":2.0}}}}`)
	if want := `{"properties":{"a":{"maxLength":80,"minItems":10,"maximum":2.0}}}`; err != nil || s.Tools[0].Parameters.String() != want {
		t.Errorf("got %+v, %v", s.Tools, err)
	}
}
