package schema

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// Unjudged is a keyword of which we cannot tell what values it admits.
type Unjudged struct {
	Keyword string
	Pointer string // to the schema that holds it
	Reason  string
}

// Judgeable returns s without the keywords that no validator here can apply, and lists them.
func Judgeable(s chat.Value) (chat.Value, []Unjudged) {
	var all []Unjudged
	return Rewrite(s, func(part chat.Value, pointer string) chat.Value {
		drop := func(keyword, reason string) {
			part = part.Without(keyword)
			all = append(all, Unjudged{keyword, pointer, reason})
		}
		if source := part.Get("pattern"); source.Kind() == chat.KindString {
			if _, err := CompilePattern(source.Text()); err != nil {
				drop("pattern", fmt.Sprintf("it is no ECMA-262 regular expression: %v", err))
			}
		}
		for _, m := range part.Get("patternProperties").Members() {
			if _, err := CompilePattern(m.Key); err != nil {
				drop("patternProperties", fmt.Sprintf("a key is no ECMA-262 regular expression: %v", err))
				part = part.Without("additionalProperties") // it would now apply to the keys that matched
				break
			}
		}
		// A user's schema must not make us read files or the network.
		if ref := part.Get("$ref").Text(); ref != "" && ref[0] != '#' && !Uses(s, "$id", "id") {
			drop("$ref", fmt.Sprintf("it points to another document, %q, which is never fetched", ref))
		}
		return part
	}), all
}

var knownDraft = regexp.MustCompile(`^https?://json-schema\.org/(draft-0[467]|draft/2019-09|draft/2020-12)/schema#?$`)

// Modern returns s without annotations, and with the keywords of older drafts as later ones spell them.
// Tools mostly come without $schema, or with one that their generator does not keep to.
func Modern(s chat.Value) chat.Value {
	tuples := false
	declared := s.Get("$schema").Text()
	// Draft 6 only adds to draft 4, but for the bounds below.
	if strings.Contains(declared, "draft-04") && knownDraft.MatchString(declared) {
		s = s.With("$schema", chat.String("http://json-schema.org/draft-06/schema#"))
	}
	s = Rewrite(s, func(s chat.Value, pointer string) chat.Value {
		if pointer != "" || !knownDraft.MatchString(declared) {
			s = s.Without("$schema")
		}
		if s.Get("items").Kind() == chat.KindArray { // a tuple, as drafts up to 2019-09 write it
			tuples = true
		}
		for exclusive, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
			if flag := s.Get(exclusive); flag.True() { // draft 4 and OpenAPI 3.0
				s = s.With(exclusive, s.Get(bound))
			} else if flag.Kind() == chat.KindBool {
				s = s.Without(exclusive)
			}
		}
		return withoutNotes(withRequiredListed(s, pointer))
	})
	if tuples && (s.Get("$schema").IsZero() || strings.Contains(declared, "2020-12")) {
		s = s.With("$schema", chat.String("https://json-schema.org/draft/2019-09/schema"))
	}
	return s
}

// withRequiredListed moves draft 3's "required": true from each property to the list of the object around it.
func withRequiredListed(s chat.Value, pointer string) chat.Value {
	for _, m := range s.Get("properties").Members() {
		if flag := m.Value.Get("required"); flag.Kind() == chat.KindBool {
			s = s.With("properties", s.Get("properties").With(m.Key, m.Value.Without("required")))
			listed := s.Get("required").Items()
			if flag.True() && !slices.ContainsFunc(listed, chat.String(m.Key).Equal) {
				s = s.With("required", chat.Array(append(slices.Clone(listed), chat.String(m.Key))...))
			}
		}
	}
	steps := strings.Split(pointer, "/")
	isProperty := len(steps) > 2 && steps[len(steps)-2] == "properties"
	if !isProperty && s.Get("required").Kind() == chat.KindBool {
		return s.Without("required")
	}
	return s
}

// withoutNotes drops what says nothing about values, and so need not be well formed: "examples" that
// are no list, or the nulls that SDKs write for keywords that are not set.
func withoutNotes(s chat.Value) chat.Value {
	return chat.Object(slices.DeleteFunc(slices.Clone(s.Members()), func(m chat.Member) bool {
		return slices.Contains(annotations, m.Key) || m.Value.Kind() == chat.KindNull && m.Key != "const"
	})...)
}

// annotations are the keywords that describe values and do not constrain them.
var annotations = []string{
	"title", "description", "default", "examples", "example", "deprecated", "readOnly", "writeOnly", "$comment",
}

// WithoutAnnotations returns s without descriptions, defaults and the like, at every depth.
func WithoutAnnotations(s chat.Value) chat.Value {
	return Rewrite(s, func(s chat.Value, _ string) chat.Value { return s.Without(annotations...) })
}

// countKeywords take an integer, which JSON Schema lets be written as 200.0 or 2e2.
var countKeywords = []string{
	"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains",
}

// WithWholeCounts returns s with each such count spelled as an integer.
func WithWholeCounts(s chat.Value) chat.Value {
	return Rewrite(s, func(s chat.Value, _ string) chat.Value {
		for _, keyword := range countKeywords {
			n, err := strconv.ParseFloat(s.Get(keyword).String(), 64)
			if err == nil && 0 <= n && n < 1<<53 && n == float64(int(n)) {
				s = s.With(keyword, chat.Int(int(n)))
			}
		}
		return s
	})
}
