package builder

import (
	"regexp"
	"slices"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
)

func TestUndeclaredKeyMatchesEveryOtherIdentifier(t *testing.T) {
	declared := []string{"a", "ab1", "b_", "not-one"}
	var properties []chat.Member
	for _, key := range declared {
		properties = append(properties, chat.Member{Key: key})
	}
	free := regexp.MustCompile("^" + undeclaredKey(properties) + "$")
	keys := []string{""}
	for i := 0; len(keys[i]) < 4; i++ {
		for _, c := range "ab1_Z-" {
			keys = append(keys, keys[i]+string(c))
		}
	}
	for _, key := range keys {
		if want := identifier.MatchString(key) && !slices.Contains(declared, key); free.MatchString(key) != want {
			t.Errorf("%s matches %q: want %v", free, key, want)
		}
	}
}

func TestOnlyAnchoredPatternsGoToXGrammar(t *testing.T) {
	for pattern, want := range map[string]bool{
		`^[a-z]+$`: true, `^(?:a|b)\d$`: true,
		``: false, `ab`: false, `^a`: false, `^a|b$`: false, `^(?!x)a$`: false, `^(?i)a$`: false, `^\p{L}+$`: false,
	} {
		if got := isWholeMatch(pattern); got != want {
			t.Errorf("%q: got %v", pattern, got)
		}
	}
}
