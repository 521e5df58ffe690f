// Package grammar holds XGrammar structural tags: constructors for every node,
// their JSON, their outline, and comparison.
package grammar

import (
	"fmt"

	"github.com/tokenzero/tokenzero/chat"
)

// Coverage says which part of a generation a grammar describes.
type Coverage string

const (
	// FromTokenZero covers reasoning too, so the engine masks from the first token.
	FromTokenZero Coverage = "from_token_zero"
	// FinalOutputOnly covers what follows reasoning. The engine holds it back until reasoning closes.
	FinalOutputOnly Coverage = "final_output_only"
)

// Grammar constrains one generation. A server's bare JSON schema, regex or
// EBNF is the format made by [Schema], [Regex] or [EBNF].
type Grammar struct {
	Format   Format   `json:"format"`
	Coverage Coverage `json:"coverage"`
}

// StructuralTag returns the document that XGrammar compiles.
func (g Grammar) StructuralTag() chat.Value {
	return node("structural_tag").With("format", g.Format.v).v
}

// Format is one node of a structural tag. It is the node's JSON and nothing
// more, so fields and node types that this package does not know reach
// XGrammar untouched.
type Format struct{ v chat.Value }

// Decode returns the node that v spells, or the one inside a whole structural tag.
// It checks only that v is a node: XGrammar is the judge of the rest.
func Decode(v chat.Value) (Format, error) {
	if v.Get("type").Text() == "structural_tag" {
		v = v.Get("format")
	}
	if v.Kind() != chat.KindObject {
		return Format{}, fmt.Errorf("a grammar format must be an object, got %s", v.Kind())
	}
	return Format{v}, nil
}

// Value returns the node's JSON.
func (f Format) Value() chat.Value { return f.v }

// IsZero reports whether f is no node at all.
func (f Format) IsZero() bool { return f.v.IsZero() }

// Type returns the node's type, such as "tag".
func (f Format) Type() string {
	if f.v.Get("type").IsZero() && f.v.Get("begin").Given() { // XGrammar lets a tag leave it out
		return "tag"
	}
	return f.v.Get("type").Text()
}

// Get returns one of the node's fields.
func (f Format) Get(field string) chat.Value { return f.v.Get(field) }

// With returns the node with a field set, such as any_order or max_whitespace_cnt.
func (f Format) With(field string, value chat.Value) Format { return Format{f.v.With(field, value)} }

// MarshalJSON implements json.Marshaler.
func (f Format) MarshalJSON() ([]byte, error) { return f.v.MarshalJSON() }

// UnmarshalJSON implements json.Unmarshaler with [Decode].
func (f *Format) UnmarshalJSON(data []byte) error {
	v, err := chat.Parse(data)
	if err == nil {
		*f, err = Decode(v)
	}
	return err
}
