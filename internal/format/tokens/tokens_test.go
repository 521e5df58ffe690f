package tokens

import (
	"testing"

	"github.com/tokenzero/tokenzero/vocab"
)

func TestOffsetsAndIndexesAgree(t *testing.T) {
	v, err := vocab.New(3, []vocab.Token{{ID: 0, Text: "ab"}, {ID: 1, Text: "c"}, {ID: 2, Text: "def"}})
	if err != nil {
		t.Fatal(err)
	}
	s := Spell(v, []int{0, 1, 2})
	for offset, want := range []int{0, 0, 1, 2, 2, 2, 3, 3} {
		if got := s.Index(offset); got != want {
			t.Errorf("byte %d is in token %d, want %d", offset, got, want)
		}
	}
	for text, want := range map[string]int{"a": 1, "bc": 2, "cd": 3, "f": 3, "x": -1} {
		if got := s.Through(text); got != want {
			t.Errorf("%q ends after %d tokens, want %d", text, got, want)
		}
	}
}
