package usertools

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/schema"
)

// Scope is what a part stands for.
type Scope int

// The scopes.
const (
	Whole     Scope = iota // a tool's schema
	Outline                // which of a tool's keys are required, and whether it takes others
	Parameter              // the value of one key
)

// Part is a schema that is checked once, for all the tools that share it.
type Part struct {
	Name  string    // "search", or "search/limit" for a parameter
	Tool  chat.Tool // the smallest that has the shape; for a parameter, cut down to that one
	Scope Scope
	Tools []string // every tool that has the shape
	Alike []string // the names that the part has in the other tools
}

type piece struct {
	Part
	shape string
}

// group returns one part for each shape among the pieces of all tools.
func (s *Set) group(split func(chat.Tool) []piece) []Part {
	var parts []Part
	var sizes []int
	index := map[string]int{}
	for t := range s.Tools {
		tool := &s.Tools[t]
		tool.NewShape = !s.Split
		for _, p := range split(tool.Tool) {
			i, seen := index[p.shape]
			size := len(p.Tool.Parameters.String())
			switch {
			case !seen:
				i, index[p.shape], tool.NewShape = len(parts), len(parts), true
				parts = append(parts, p.Part)
				sizes = append(sizes, size)
			case p.Scope == Outline && size < sizes[i]:
				parts[i].Alike = append(parts[i].Alike, parts[i].Name)
				parts[i].Name, parts[i].Tool, sizes[i] = p.Name, p.Tool, size
			default:
				parts[i].Alike = append(parts[i].Alike, p.Name)
			}
			if !slices.Contains(parts[i].Tools, tool.Name) {
				parts[i].Tools = append(parts[i].Tools, tool.Name)
			}
		}
	}
	return parts
}

func wholeTool(tool chat.Tool) []piece {
	return []piece{{Part{Name: tool.Name, Tool: tool}, "whole " + schema.WithoutAnnotations(tool.Parameters).String()}}
}

var refOutsideDefinitions = regexp.MustCompile(`"\$ref":"(#"|#/[^$d]|#/de[^f]|[^#])`)

// piecesOf returns a tool's outline and parameters, or the whole if its parameters depend on each other.
func piecesOf(tool chat.Tool) []piece {
	root := schema.WithoutAnnotations(tool.Parameters)
	others := root.Without("type", "properties", "required", "additionalProperties", "$schema", "$defs", "definitions")
	if len(others.Members()) > 0 || root.Get("additionalProperties").Kind() == chat.KindObject ||
		refOutsideDefinitions.MatchString(root.String()) {
		return wholeTool(tool)
	}
	properties, required := schema.Properties(tool.Parameters, tool.Parameters)
	pieces := []piece{{Part: Part{Name: tool.Name, Tool: tool, Scope: Outline}}}
	var outline []bool
	for _, p := range properties {
		outline = append(outline, slices.Contains(required, p.Key))
		alone := chat.Object().
			With("type", chat.String("object")).
			With("properties", chat.Object(p)).
			With("required", chat.Array(chat.String(p.Key)))
		part := Part{Name: tool.Name + "/" + p.Key, Scope: Parameter, Tool: chat.Tool{
			Name: tool.Name, Description: placeholder,
			Parameters: withDefinitionsUsed(tool.Parameters, alone.With("$schema", root.Get("$schema"))),
		}}
		pieces = append(pieces, piece{
			part,
			"parameter " + keyShape(p.Key) + shapeOf(root, root.Get("properties").Get(p.Key), nil).String(),
		})
	}
	// What counts is whether there are several keys, and whether an optional one comes first or follows a required one.
	runs := slices.Compact(slices.Clone(outline))
	pieces[0].shape = fmt.Sprint("outline ", min(len(outline), 2), runs[:min(len(runs), 3)],
		len(required) > len(properties), root.Get("additionalProperties"), root.Get("properties").Given())
	return pieces
}

// withDefinitionsUsed gives s those of root's definitions that it reaches. Some servers repeat all of theirs in every
// tool.
func withDefinitionsUsed(root, s chat.Value) chat.Value {
	for grown := true; grown; {
		grown = false
		schema.Rewrite(s, func(part chat.Value, _ string) chat.Value {
			if steps := strings.Split(part.Get("$ref").Text(), "/"); len(steps) > 2 {
				target := schema.Resolve(root, strings.Join(steps[:3], "/"))
				for _, m := range root.Get(steps[1]).Members() {
					if s.Get(steps[1]).Get(m.Key).IsZero() && m.Value.Equal(target) {
						s, grown = s.With(steps[1], s.Get(steps[1]).With(m.Key, m.Value)), true
					}
				}
			}
			return part
		})
	}
	return s
}

var (
	plainWord   = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	literalWord = regexp.MustCompile(`(?i)^(null|none|true|false|nan|inf|infinity)$`)
)

// keyShape is the same for all words that no format writes or reads in a way of their own.
func keyShape(word string) string {
	if plainWord.MatchString(word) && !literalWord.MatchString(word) {
		return "word"
	}
	return "=" + word
}

// shapeOf returns s with its references filled in, and without what sets apart its plain keys and listed words.
func shapeOf(root, s chat.Value, following []string) chat.Value {
	return schema.Rewrite(s, func(s chat.Value, _ string) chat.Value {
		if ref := s.Get("$ref").Text(); ref != "" && !slices.Contains(following, ref) && len(following) < maxFollowed {
			s = s.With("$ref", shapeOf(root, schema.Resolve(root, ref), append(slices.Clip(following), ref)))
		}
		if listed := s.Get("enum"); listed.Given() {
			s = s.With("enum", distinctRuns(listed.Items(), func(v chat.Value) chat.Value {
				if v.Kind() == chat.KindString {
					return chat.String(keyShape(v.Text()))
				}
				return v
			}))
		}
		if properties := s.Get("properties"); properties.Given() {
			required := s.Get("required").Items()
			s = s.Without("required").
				With("properties", distinctRuns(properties.Members(), func(m chat.Member) chat.Value {
					return chat.Array(chat.String(keyShape(m.Key)),
						chat.Bool(slices.ContainsFunc(required, chat.String(m.Key).Equal)), m.Value)
				}))
		}
		return s.SortKeys(strings.Compare)
	})
}

// maxFollowed bounds the depth of references, whose copies could multiply at each level. Deeper ones count by their
// names.
const maxFollowed = 3

// distinctRuns converts each element, and keeps one of each run of equal results.
func distinctRuns[T any](elements []T, convert func(T) chat.Value) chat.Value {
	return chat.Array(slices.CompactFunc(chat.ArrayOf(elements, convert).Items(), chat.Value.Equal)...)
}
