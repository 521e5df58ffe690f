package prompts

import (
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/corpus"
)

// typesWithOtherNames are those that a prompt in TypeScript or Python spells otherwise, as number, {…}, […] or bool.
var typesWithOtherNames = []string{"integer", "object", "array", "boolean"}

// textsOf returns what a request says that the model must get to see, line by line:
// messages, earlier calls, and each tool's name, description and schema.
func textsOf(request chat.Request) (lines []string) {
	var texts []string
	for _, m := range request.Messages {
		texts = append(texts, m.ContentText())
		for _, call := range m.ToolCalls {
			texts = append(append(texts, call.Name), corpus.ArgumentTexts(call)...)
		}
	}
	for _, tool := range request.Tools {
		// Servers may leave out the tools that the model must not call.
		if named := request.ToolChoice.Name; request.Mode() != chat.None && (named == "" || named == tool.Name) {
			inSchema := lo.Without(corpus.Texts(tool.Parameters.Without("$schema")), typesWithOtherNames...)
			texts = append(append(texts, tool.Name, tool.Description), inSchema...)
		}
	}
	for _, text := range texts {
		lines = append(lines, Lines(text)...)
	}
	return lines
}

// Lines leaves out the whitespace around each line, which a prompt may change without harm.
func Lines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// Shown is a prompt as the model can read it: raw, and with JSON's escapes undone.
type Shown struct{ raw, unescaped string }

var escapes = regexp.MustCompile(`(\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+`)

// Read returns a prompt as the model can read it.
func Read(prompt string) Shown {
	return Shown{prompt, escapes.ReplaceAllStringFunc(prompt, func(run string) string {
		v, _ := chat.Parse([]byte(`"` + run + `"`))
		return v.Text()
	})}
}

// Has reports whether the prompt shows a text.
func (p Shown) Has(text string) bool {
	return strings.Contains(p.raw, text) || strings.Contains(p.unescaped, text)
}

// placeholder matches what programs print for a missing value, with the key before it if there is one.
var placeholder = regexp.MustCompile(`(?:["']?\w+["']?: ?)?\b(?:null|None|undefined|nil)\b`)

// addedPlaceholders returns those that the front end's prompt has beyond the template's, such as `"description": null`.
func addedPlaceholders(request chat.Request, want, got string) (added []string) {
	inTemplate, all := placeholder.FindAllString(want, -1), placeholder.FindAllString(got, -1)
	takesNull := func(t chat.Tool) bool { return slices.Contains(corpus.Texts(t.Parameters), "null") }
	if slices.ContainsFunc(request.Tools, takesNull) {
		// The schema has the type null, which a prompt may write as in "port: string | null".
		notJSON := func(found string) bool { return found[0] != '"' }
		inTemplate, all = slices.DeleteFunc(inTemplate, notJSON), slices.DeleteFunc(all, notJSON)
	}
	if len(all) <= len(inTemplate) { // the same ones, perhaps with other spacing
		return nil
	}
	for _, found := range all {
		if i := slices.Index(inTemplate, found); i >= 0 {
			inTemplate = slices.Delete(inTemplate, i, i+1)
		} else if !slices.Contains(added, found) {
			added = append(added, found)
		}
	}
	return added
}
