package puppeteer

import (
	"slices"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/target/script"
	"github.com/tokenzero/tokenzero/vocab"
)

func TestLogprobsAreReadInEachServersStyle(t *testing.T) {
	v, err := vocab.New(6, []vocab.Token{
		{ID: 0, Text: "a"}, {ID: 1, Text: "\xc3"}, {ID: 2, Text: "\xa9"}, {ID: 3, Text: "b"}, {ID: 4, Text: "<end>", Special: true}, {ID: 5, Text: "c"},
	})
	if err != nil {
		t.Fatal(err)
	}
	s := script.Script{IDs: []int{0, 1, 2, 3, 4}}
	for name, c := range map[string]struct {
		content  string
		counted  int
		want     []int
		followed bool
	}{
		"IDs, with a character joined": {`[{"id":0,"token":"a"},{"id":2,"token":"é"},{"id":3,"token":"b"},{"id":4,"token":""}]`, 5, s.IDs, true},
		"text, without the stop token": {`[{"token":"a"},{"token":"\ufffd"},{"token":"\ufffd"},{"token":"b"}]`, 5, s.IDs, true},
		"another token":                {`[{"token":"a"},{"token":"é"},{"token":"c"},{"token":"<end>"}]`, 5, []int{0, 1, 2, 5}, false},
		"another for half a character": {`[{"token":"a"},{"token":"c"},{"token":"c"},{"token":"b"}]`, 5, []int{0, 5}, false},
		"a stop token put in":          {`[{"token":"a"},{"token":"é"}]`, 4, []int{0, 1, 2, -1}, false},
		"none, and the right count":    {`[]`, 5, nil, true},
		"none, and too many":           {`[]`, 7, nil, false},
		"only the last tokens":         {`[{"token":"b"}]`, 5, nil, true},
	} {
		played := script.Played{Events: []chat.Value{chat.MustParse(`{"choices":[{"logprobs":{"content":` + c.content + `}}]}`)}}
		played.OutputTokens = c.counted
		if got, followed := written(v, s, played); !slices.Equal(got, c.want) || followed != c.followed {
			t.Errorf("%s: got %v, %t; want %v, %t", name, got, followed, c.want, c.followed)
		}
	}
}
