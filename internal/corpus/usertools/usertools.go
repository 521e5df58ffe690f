// Package usertools prepares the user's own tools for the checks. It leaves out the keywords that cannot
// be judged, and finds what the tools have in common, so that the costly checks meet each shape once.
package usertools

import (
	"errors"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/format/schema/argumentgen"
)

// maxWhole is the number of distinct schemas up to which each is checked whole.
const maxWhole = 8

// placeholder stands for the description of a tool.
const placeholder = "Looks it up."

// Set is the user's tools as the checks take them.
type Set struct {
	Tools    []Tool
	Parts    []Part
	LeftOut  []LeftOut
	Unusable []LeftOut // whole tools
	// Split says that there are too many schemas to check each whole, so that Parts are single parameters and outlines.
	Split bool

	known map[string]bool // the identities of Tools and Parts
}

// Tool is one of the user's tools, without its keywords in [Set.LeftOut].
type Tool struct {
	chat.Tool
	Arguments argumentgen.Set // without variants
	// NewShape says that no earlier tool has all its shapes. It holds for every tool unless the set is split.
	NewShape bool
	// NewTypes says that its awkward arguments hold a type, at some depth, that no earlier tool's do.
	NewTypes bool
}

// LeftOut is a keyword that the checks do without, or a tool for which they found no arguments.
type LeftOut struct {
	schema.Unjudged
	Tool chat.Tool // as the user wrote it
}

// Prepare takes the tools apart, or with whole keeps each in one piece however many they are.
// compile returns XGrammar's refusal of a schema, if it refuses.
func Prepare(tools []chat.Tool, seed uint64, whole bool, compile func(chat.Value) error) *Set {
	s := &Set{known: map[string]bool{}}
	typesSeen := map[string]bool{}
	for _, written := range tools {
		tool, leftOut, err := prepare(written, seed, compile)
		if err != nil {
			s.Unusable = append(s.Unusable, LeftOut{Tool: written, Unjudged: schema.Unjudged{Reason: err.Error()}})
			continue
		}
		before := len(typesSeen)
		noteTypes(tool.Arguments.Awkward, "", typesSeen)
		tool.NewTypes = len(typesSeen) > before
		s.Tools = append(s.Tools, tool)
		s.LeftOut = append(s.LeftOut, leftOut...)
		s.known[identityOf(tool.Tool)] = true
	}
	s.Parts = s.group(wholeTool)
	s.Split = len(s.Parts) > maxWhole && !whole
	if s.Split {
		s.Parts = s.group(piecesOf)
	}
	for _, part := range s.Parts {
		s.known[identityOf(part.Tool)] = true
	}
	return s
}

// noteTypes adds the types on the way to each value, such as "object array string".
func noteTypes(v chat.Value, around string, seen map[string]bool) {
	around += " " + v.Kind().String()
	seen[around] = true
	for _, item := range v.Items() {
		noteTypes(item, around, seen)
	}
	for _, m := range v.Members() {
		noteTypes(m.Value, around, seen)
	}
}

// Plain returns the tools as one request offers them all. Many tools go without their descriptions, which bear on
// neither grammar nor parser, and would make a prompt that takes a puppet a minute.
func (s *Set) Plain() []chat.Tool {
	tools := make([]chat.Tool, len(s.Tools))
	for i, tool := range s.Tools {
		tools[i] = tool.Tool
		if s.Split {
			tools[i].Description, tools[i].Parameters = placeholder, bare(tool.Parameters)
		}
	}
	return tools
}

// bare returns a schema without its descriptions, and without the definitions that it does not use.
func bare(s chat.Value) chat.Value {
	s = schema.WithoutAnnotations(s)
	if s.Kind() != chat.KindObject || schema.Uses(s, "$anchor", "$dynamicAnchor", "$id") { // a $ref may go by these
		return s
	}
	return withDefinitionsUsed(s, s.Without("$defs", "definitions"))
}

// OffersAny reports whether a request begins its tools with one of the user's, or with a part of one.
func (s *Set) OffersAny(request chat.Request) bool {
	return len(request.Tools) > 0 && s.known[identityOf(request.Tools[0])]
}

func identityOf(t chat.Tool) string { return t.Name + " " + bare(t.Parameters).String() }

func prepare(written chat.Tool, seed uint64, compile func(chat.Value) error) (tool Tool, leftOut []LeftOut, err error) {
	tool.Tool = written
	leave := func(keywords []schema.Unjudged) {
		for _, u := range keywords {
			leftOut = append(leftOut, LeftOut{u, written})
		}
	}
	var keywords []schema.Unjudged
	tool.Parameters, keywords = schema.Judgeable(tool.Parameters)
	leave(keywords)
	if tool.Arguments, err = argumentgen.Examples(tool.Parameters, seed); err != nil {
		tool.Parameters, keywords = withoutUnmatchedPatterns(tool.Parameters, seed)
		leave(keywords)
		tool.Arguments, err = argumentgen.Examples(tool.Parameters, seed)
	}
	// Only now, or a schema that nothing satisfies would pass once the keyword that says so had gone.
	if err == nil {
		tool.Parameters, keywords = compilable(tool.Parameters, compile)
		if len(keywords) > 0 {
			leave(keywords)
			tool.Arguments, err = argumentgen.Examples(tool.Parameters, seed)
		}
	}
	if err == nil && tool.Arguments.Minimal.Kind() != chat.KindObject {
		err = errors.New("its parameters describe no object")
	}
	return tool, leftOut, err
}

// compilable returns s without the keywords that keep XGrammar from compiling it.
func compilable(s chat.Value, compile func(chat.Value) error) (chat.Value, []schema.Unjudged) {
	if s.IsZero() || compile(s) == nil {
		return s, nil
	}
	// Inner schemas are mended first, and a definition is mended where it stands and not where it is used.
	alone := func(part chat.Value, pointer string) error {
		if pointer != "" {
			part = chat.MustParse(`{"type":"object"}`).With("properties", chat.Object().With("value", part))
		}
		return compile(schema.Rewrite(part, func(s chat.Value, _ string) chat.Value { return s.Without("$ref") }))
	}
	var refused []schema.Unjudged
	return schema.Rewrite(s, func(part chat.Value, pointer string) chat.Value {
		err := alone(part, pointer)
		if err == nil {
			return part
		}
		// Without "type" or "properties" most schemas compile, so those come last.
		byStructure := func(a, b string) int { return slices.Index(structure, a) - slices.Index(structure, b) }
		for _, m := range part.SortKeys(byStructure).Members() {
			mended := part.Without(m.Key)
			if m.Key == "items" { // without it, XGrammar admits only the empty array
				mended = part.With("items", chat.Bool(true)).Without("additionalItems")
			}
			if alone(mended, pointer) == nil {
				refused = append(refused, schema.Unjudged{
					Keyword: m.Key, Pointer: pointer, Reason: "XGrammar cannot compile it: " + err.Error(),
				})
				return mended
			}
		}
		return part
	}), refused
}

var structure = []string{"items", "properties", "type"}

func withoutUnmatchedPatterns(s chat.Value, seed uint64) (chat.Value, []schema.Unjudged) {
	var unmatched []schema.Unjudged
	return schema.Rewrite(s, func(part chat.Value, pointer string) chat.Value {
		if !part.Get("pattern").Given() {
			return part
		}
		asString := schema.Detach(s, part).With("type", chat.String("string"))
		if _, err := argumentgen.Examples(asString, seed); err == nil {
			return part
		}
		unmatched = append(unmatched,
			schema.Unjudged{Keyword: "pattern", Pointer: pointer, Reason: "found no string that matches it"})
		return part.Without("pattern")
	}), unmatched
}
