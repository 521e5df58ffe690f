package argumentgen

import (
	"strings"
	"unicode/utf8"

	"github.com/tokenzero/tokenzero/chat"
)

// maxText is the longest string that is built, in characters.
const maxText = 5001

// AroundMatch names the variants that have more text before or after what a pattern matches.
const AroundMatch = "text around a match of the pattern"

var words = []string{"Cork", "Brest", "Oslo", "Vigo", "Riga", "Bari", "Kiel", "Split"}

// awkwardText is shaped like a file that an agent writes: indented, of several lines, and with a final newline.
const awkwardText = "\ta \"b\" \\ <c> & é 海 🦭\n\td"

// formats holds values of each format: a plain one, then less usual ones.
var formats = map[string][]string{
	"date":          {"2024-03-09", "2024-02-29"},
	"date-time":     {"2024-03-09T08:15:00Z", "2024-03-09T08:15:00.250+05:30"},
	"time":          {"08:15:00Z", "23:59:59.5-03:00"},
	"duration":      {"P3D", "P1Y2M3DT4H5M6S"},
	"email":         {"ada@example.com", "first.last+tag@mail.example.org"},
	"hostname":      {"example.com", "a-1.Example.org"},
	"ipv4":          {"192.0.2.1", "198.51.100.255"},
	"ipv6":          {"2001:db8::1", "::ffff:192.0.2.1"},
	"uri":           {"https://example.com/a", "https://example.com:8443/a%20b?q=1&r=2#top"},
	"uri-reference": {"/a/b", "../a?q=1"},
	"uuid":          {"123e4567-e89b-42d3-a456-426614174000", "123E4567-E89B-42D3-A456-426614174000"},
	"json-pointer":  {"/a/0", "/a~1b"},
}

func (b *builder) text(branch chat.Value, nth int) string {
	least, most := min(count(branch, "minLength", 0), maxText), count(branch, "maxLength", maxText)
	samples := formats[branch.Get("format").Text()]
	pattern := branch.Get("pattern").Text()
	switch {
	case len(samples) > 0 && (pattern == "" || b.choose(2, 0) == 0):
		return samples[b.choose(len(samples), nth)]
	case pattern != "":
		return b.matching(pattern, max(least, min(1+nth, most)), most)
	case b.style == awkward && least == 0 && most == maxText:
		return awkwardText + strings.Repeat("!", nth) + "\n"
	}
	word := words[b.random.IntN(len(words))]
	if nth > 0 {
		word = string(rune('a'+nth%26)) + strings.Repeat(word, 1+nth/26)
	}
	return resize(word, max(least, min(len(word), most)))
}

// resize cuts text to a number of characters, or fills it up.
func resize(text string, length int) string {
	runes := []rune(text)
	for len(runes) < length {
		runes = append(runes, rune('a'+len(runes)%26))
	}
	return string(runes[:max(length, 0)])
}

func (b *builder) textChanges(n node) []change {
	text := n.value.Text()
	length := utf8.RuneCountInString(text)
	var changes []change
	add := func(name, keyword, text string) { changes = append(changes, change{name, keyword, chat.String(text)}) }
	sized := func(name, keyword string, length int) {
		if pattern := n.branch.Get("pattern").Text(); pattern != "" && 0 <= length && length <= maxText {
			add(name, keyword, b.matching(pattern, length, length))
		} else if 0 <= length && length <= maxText {
			add(name, keyword, resize(text, length))
		}
	}
	if least := count(n.branch, "minLength", 0); least > 0 {
		sized("the shortest string", "minLength", least)
		sized("one character too few", "minLength", least-1)
	}
	if most := count(n.branch, "maxLength", maxText); most < maxText {
		sized("the longest string", "maxLength", most)
		sized("one character too many", "maxLength", most+1)
	}
	if n.branch.Get("pattern").Given() {
		add(AroundMatch, "pattern", text+"-42")
		add(AroundMatch, "pattern", "my-"+text)
		add("a string that does not match", "pattern", resize("!~", max(length, 1)))
		add("a string that does not match", "pattern", resize("q7", max(length, 1)))
	}
	if format := n.branch.Get("format").Text(); format != "" {
		for _, sample := range formats[format] {
			add("another "+format, "format", sample)
		}
		add("a string that is no "+format, "format", `not a %\ `+format)
		return changes // any other string would fit only because a validator need not look at formats
	}
	// Keep the length, and keep the odd character inside, where no format trims it.
	with := func(odd rune) string {
		runes := []rune(resize(text, max(length, min(3, count(n.branch, "maxLength", 3)), 1)))
		runes[len(runes)/2] = odd
		return string(runes)
	}
	for _, odd := range "\n\"\\\t" {
		add(Escape, "", with(odd))
	}
	add("a string that is not ASCII", "", with('海'))
	add("a string with an emoji", "", with('🦭'))
	add("the empty string", "", "")
	return changes
}
