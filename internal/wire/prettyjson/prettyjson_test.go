package prettyjson_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/wire/prettyjson"
)

func TestFormat(t *testing.T) {
	want := strings.NewReplacer("LONG", strings.Repeat("x", 100), "IDS", strings.Repeat("12345, ", 40)).Replace(`{
  "z": {"short": [1.0, "<é>"], "empty": {}},
  "ids": [IDSnull],
  "list": [
    "LONG",
    {"a": 1e-07}
  ],
  "flat": {
    "member": {"a": "LONG", "b": 2}
  }
}
`)
	if diff := cmp.Diff(want, string(prettyjson.Format(chat.MustParse(want), func(path []string) bool { return len(path) == 2 && path[0] == "flat" }))); diff != "" {
		t.Error(diff)
	}
}

func TestFormatLeavesScalarsAndEmptyValues(t *testing.T) {
	for _, text := range []string{"null", `"a"`, "[]", "{}"} {
		if got := string(prettyjson.Format(chat.MustParse(text), nil)); got != text+"\n" {
			t.Errorf("got %q for %s", got, text)
		}
	}
}
