package schema

import (
	"testing"

	"github.com/tokenzero/tokenzero/chat"
)

func TestWithoutKeywordLeavesNamesAndValuesAlone(t *testing.T) {
	const given = `{"properties":{"pattern":{"pattern":"a","default":{"pattern":1}},"n":{"oneOf":[{"type":"integer","pattern":"b"},{"type":"null"}]}}}`
	for keyword, want := range map[string]string{
		"pattern": `{"properties":{"pattern":{"default":{"pattern":1}},"n":{"oneOf":[{"type":"integer"},{"type":"null"}]}}}`,
		"oneOf":   `{"properties":{"pattern":{"pattern":"a","default":{"pattern":1}},"n":{"type":"integer","pattern":"b"}}}`,
	} {
		if got := WithoutKeyword(chat.MustParse(given), keyword).String(); got != want {
			t.Errorf("without %s:\n got %s\nwant %s", keyword, got, want)
		}
	}
}
