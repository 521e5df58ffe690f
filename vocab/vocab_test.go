package vocab_test

import (
	"fmt"
	"testing"

	"github.com/tokenzero/tokenzero/vocab"
)

func TestBadVocabulariesAreRefused(t *testing.T) {
	for size, tokens := range map[int][]vocab.Token{0: nil, 1 << 31: nil, 2: {{ID: 2}}, 3: {{ID: -1}}, 4: {{ID: 1}, {ID: 1}}} {
		if _, err := vocab.New(size, tokens); err == nil {
			t.Errorf("took %v in a vocabulary of %d", tokens, size)
		}
	}
}

func Example() {
	v, _ := vocab.New(100, []vocab.Token{{ID: 90, Text: "<>", Special: true}, {ID: 3, Text: "<"}, {ID: 4, Text: ">"}})
	fmt.Println(v.Lookup("<>"))
	fmt.Println(v.SpellBytes("<>"))
	fmt.Println(v.SpellBytes("x"))
	fmt.Println(v.Decode([]int{3, 99, 90}))
	// Output:
	// 90 true
	// [3 4] <nil>
	// [] the vocabulary has no token for the byte 0x78
	// <<>
}
