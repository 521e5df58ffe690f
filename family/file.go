package family

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

//go:embed data/*.json
var shippedFiles embed.FS

var shipped = sync.OnceValue(func() []*Family {
	var families []*Family
	paths, _ := fs.Glob(shippedFiles, "data/*.json")
	for _, path := range paths {
		data, _ := shippedFiles.ReadFile(path)
		f, err := Parse(data)
		if err != nil {
			panic(fmt.Sprintf("family/%s: %v", path, err))
		}
		families = append(families, f)
	}
	slices.SortFunc(families, func(a, b *Family) int { return cmp.Compare(a.Name, b.Name) })
	return families
})

// A definition is a family's file with what it inherits. No caller can change it.
type definition struct {
	file chat.Value
	spec *syntax.Spec
	// adapted holds the spec for each choice of variants and marker suffix that a request has needed.
	adapted sync.Map
}

// Parse returns the family that the text of a family file describes. An error names the field at fault.
func Parse(data []byte) (*Family, error) {
	file, err := chat.Parse(inputfile.Text(data))
	if err == nil {
		file, err = inherit(file)
	}
	if err != nil {
		return nil, err
	}
	return fromFile(file)
}

func fromFile(file chat.Value) (*Family, error) {
	spec, err := syntax.FromValue(file)
	if err != nil {
		return nil, err
	}
	for i, variant := range spec.Variants {
		for _, choice := range variant.Choices.Members() {
			if _, err := syntax.FromValue(syntax.Patch(file.Without("variants"), choice.Value)); err != nil {
				return nil, fmt.Errorf("variants[%d].choices.%s: %w", i, choice.Key, err)
			}
		}
	}
	return &Family{
		Name: spec.Name, Aliases: slices.Clone(spec.Aliases), Models: slices.Clone(spec.Models), Encoder: spec.Encoder,
		Limits: Limits(spec.Limits), definition: &definition{file: file, spec: spec},
	}, nil
}

// inherit fills in what a file takes from the shipped family that it extends: the format, and not its names or models.
func inherit(file chat.Value) (chat.Value, error) {
	name := file.Get("extends").Text()
	if name == "" {
		return file, nil
	}
	data, err := shippedFiles.ReadFile("data/" + name + ".json")
	if err != nil {
		return file, fmt.Errorf("extends: no shipped family has the name %q", name)
	}
	base, err := inherit(chat.MustParse(string(data)))
	base = base.Without("format_version", "name", "description", "dialect_of", "from_parser",
		"aliases", "reasoning_aliases", "models", "templates", "encoder", "match")
	return syntax.Patch(base, file.Without("extends")), err
}

// File returns the text of the family's file, with all that it inherits.
func (f *Family) File() []byte { return f.Spec().Encode() }

// Spec returns the family's file as a value, which callers must not change.
// It describes no markup for nil, or for a Family that a caller made as a literal.
func (f *Family) Spec() *syntax.Spec {
	if f == nil {
		return &syntax.Spec{}
	}
	if f.definition == nil {
		return &syntax.Spec{FormatVersion: syntax.Version, Name: f.Name}
	}
	return f.definition.spec
}

// specFor returns the spec with the variants that a request chooses, and the marker suffix of its vocabulary.
func (f *Family) specFor(s Setup) (*syntax.Spec, error) {
	spec := f.Spec()
	if spec.Variants == nil && spec.MarkerSuffix == nil {
		return spec, nil
	}
	choices := make([]string, len(spec.Variants))
	for i, variant := range spec.Variants {
		var err error
		if choices[i], err = choose(variant, s.Request); err != nil {
			return nil, err
		}
	}
	var suffix string
	if m := spec.MarkerSuffix; m != nil {
		suffix = m.Default
		for _, token := range s.Vocab.Added() {
			if rest, ok := strings.CutPrefix(token.Text, m.After); ok {
				suffix = rest
			}
		}
	}
	key := strings.Join(append(choices, suffix), "\x00")
	if known, ok := f.definition.adapted.Load(key); ok {
		return known.(*syntax.Spec), nil
	}
	file := f.definition.file
	for i, variant := range spec.Variants {
		file = syntax.Patch(file, variant.Choices.Get(choices[i]))
	}
	text := file.Without("variants", "marker_suffix").String()
	if m := spec.MarkerSuffix; m != nil {
		text = strings.ReplaceAll(text, inJSONString(m.Placeholder), inJSONString(suffix))
	}
	adapted, err := syntax.Decode([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("the family %s: %w", f.Name, err)
	}
	f.definition.adapted.Store(key, adapted)
	return adapted, nil
}

func inJSONString(text string) string {
	quoted := chat.String(text).String()
	return quoted[1 : len(quoted)-1]
}

// choose returns the choice of a variant that a request makes.
func choose(variant syntax.Variant, request chat.Request) (string, error) {
	var names []string
	for _, choice := range variant.Choices.Members() {
		names = append(names, choice.Key)
	}
	given := request.TemplateArgs.Get(variant.Argument)
	if variant.Argument == "reasoning_effort" {
		given = chat.String(cmp.Or(reasoningEffort(request), names[0]))
	}
	switch last := len(names) - 1; {
	case !given.Given():
		return names[0], nil
	case !slices.Contains(names, given.Text()):
		return "", fmt.Errorf("%s: want %s or %s, got %s",
			variant.Argument, strings.Join(names[:last], ", "), names[last], given)
	}
	return given.Text(), nil
}
