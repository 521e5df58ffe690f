package rendering

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/model"
)

// asVLLMApplies returns a grammar with what vLLM's engine adds to the front end's word.
func asVLLMApplies(g grammar.Grammar, answer chat.Value) *grammar.Grammar {
	// Without reasoning_ended, the engine asks its reasoning parser. If it has none, that parser's arguments are null.
	arguments := answer.Get("reasoning_parser_kwargs")
	if hasParser := arguments.IsZero() || arguments.Given(); hasParser && !answer.Get("reasoning_ended").Given() {
		g.Coverage = grammar.FinalOutputOnly
	}
	if !answer.Get("sampling_params").Get("structured_outputs").Get("structural_tag").Given() {
		g.Format = tokens.MaskSpecial(g.Format)
	}
	return &g
}

// VLLMStopIDs returns the tokens on which vLLM stops of itself. It reads config.json's only if there is no
// generation_config.json.
func VLLMStopIDs(m *model.Model) []int {
	if _, err := os.Stat(filepath.Join(m.Folder(), "generation_config.json")); err != nil {
		return m.StopIDs()
	}
	sets := m.StopSets()
	return slices.DeleteFunc(m.StopIDs(), func(id int) bool {
		return !slices.Contains(sets.Generation, id) && !slices.Contains(sets.Tokenizer, id)
	})
}

// BeyondXGrammar names what makes vLLM hand a bare JSON schema to llguidance, or
// returns "". A schema inside a structural tag always goes to XGrammar.
func BeyondXGrammar(f grammar.Format) string {
	if !tokens.MasksSpecial(f) {
		return ""
	}
	return unsupportedIn(f.Get("json_schema"))
}

var xgrammarFormats = []string{
	"email", "date", "time", "date-time", "duration", "ipv4", "ipv6", "hostname",
	"uuid", "uri", "uri-reference", "uri-template", "json-pointer", "relative-json-pointer",
}

// unsupportedIn looks at every object below v, as vLLM does, be it a schema or a default value.
func unsupportedIn(v chat.Value) string {
	is := func(name string) bool {
		return v.Get("type").Text() == name ||
			slices.ContainsFunc(v.Get("type").Items(), func(t chat.Value) bool { return t.Text() == name })
	}
	has := func(v chat.Value, keywords ...string) bool {
		return slices.ContainsFunc(keywords, func(keyword string) bool { return !v.Get(keyword).IsZero() })
	}
	boundsAPattern := func(v chat.Value) bool { return has(v, "pattern", "format") && has(v, "minLength", "maxLength") }
	closed := has(v, "unevaluatedProperties") && !v.Get("unevaluatedProperties").True()
	switch patterns := v.Get("patternProperties"); {
	case (is("integer") || is("number")) && has(v, "multipleOf"):
		return "multipleOf"
	case is("array") && has(v, "uniqueItems", "contains", "minContains", "maxContains"):
		return "uniqueItems or contains"
	case is("string") && has(v, "format") && !slices.Contains(xgrammarFormats, v.Get("format").Text()):
		return "the format " + v.Get("format").String()
	case is("string") && boundsAPattern(v):
		return "pattern or format beside minLength or maxLength"
	case is("object") && has(v, "propertyNames") &&
		(boundsAPattern(v.Get("propertyNames")) || has(v, "patternProperties", "properties") || closed):
		return "propertyNames beside other limits on keys"
	case is("object") && patterns.Kind() == chat.KindObject && (has(v, "properties") || len(patterns.Members()) > 1):
		return "patternProperties beside other properties"
	case len(v.Get("allOf").Items()) > 1:
		return "allOf with several schemas"
	}
	for _, m := range v.Members() {
		for _, child := range append([]chat.Value{m.Value}, m.Value.Items()...) {
			if what := unsupportedIn(child); what != "" {
				return what
			}
		}
	}
	return ""
}
