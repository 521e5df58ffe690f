package rust

import (
	"reflect"
	"testing"
	"unsafe"

	"github.com/daulet/tokenizers"
)

// Tokenizer.native reads this field by reflection, so the compiler would not notice if an upgrade changed it.
func TestTheLibraryKeepsItsRustObjectWhereWeTakeIt(t *testing.T) {
	field, found := reflect.TypeFor[tokenizers.Tokenizer]().FieldByName("tokenizer")
	if !found || field.Type != reflect.TypeFor[unsafe.Pointer]() {
		t.Fatalf("tokenizers.Tokenizer has no field tokenizer of the type unsafe.Pointer: %+v", field)
	}
	const file = `{"version": "1.0", "added_tokens": [],
		"model": {"type": "BPE", "vocab": {"a": 0, "b": 1}, "merges": []}}`
	tokenizer, _, err := TokenizerJSON([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	defer tokenizer.Close()
	for _, throughPointer := range []bool{false, true} {
		if ids, err := tokenizer.Encode("ba", throughPointer); err != nil || !reflect.DeepEqual(ids, []int{1, 0}) {
			t.Errorf("through the pointer %t: got %v, %v", throughPointer, ids, err)
		}
	}
}
