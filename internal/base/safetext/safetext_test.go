package safetext_test

import (
	"encoding/json"
	"testing"

	"github.com/tokenzero/tokenzero/internal/base/safetext"
)

func TestEscapes(t *testing.T) {
	for _, test := range []struct{ text, line, lines string }{
		{`é 漢 😀 "\`, `é 漢 😀 "\`, `é 漢 😀 "\`},
		{"a\n\tb\r", `a\n\tb\r`, "a\n\tb" + `\r`},
		{"\x1b[2J\a\x00\x7f", `\x1b[2J\a\x00\x7f`, `\x1b[2J\a\x00\x7f`},
		{"\u009b\u202e\u2028", `\u009b\u202e\u2028`, `\u009b\u202e\u2028`},
		{"\xc3\ufffd", `\xc3` + "\ufffd", `\xc3` + "\ufffd"},
	} {
		if line, lines := safetext.Line(test.text), safetext.Lines(test.text); line != test.line || lines != test.lines {
			t.Errorf("%q: got %q and %q", test.text, line, lines)
		}
	}
}

func TestJSONKeepsTheValue(t *testing.T) {
	const value = "é\x7f\u009b\u202e"
	escaped := safetext.JSON(`"` + value + `"`)
	var got string
	if err := json.Unmarshal([]byte(escaped), &got); err != nil || got != value || escaped != `"é\u007f\u009b\u202e"` {
		t.Errorf("got %s, which reads %q, %v", escaped, got, err)
	}
}

func TestHeadAndTailCutBetweenCharacters(t *testing.T) {
	for limit, want := range map[int][2]string{0: {"…", "…"}, 2: {"a…", "…b"}, 4: {"a漢…", "…漢b"}, 5: {"a漢b", "a漢b"}} {
		if got := [2]string{safetext.Head("a漢b", limit), safetext.Tail("a漢b", limit)}; got != want {
			t.Errorf("limit %d: got %q, want %q", limit, got, want)
		}
	}
}
