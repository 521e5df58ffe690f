package syntax

import "github.com/tokenzero/tokenzero/chat"

// Version is the format_version of the family files that this release writes, and the latest that it reads.
const Version = 1

// Plain names the family without markup, which stands in for one that is unknown.
const Plain = "plain"

// Spec is a family file.
type Spec struct {
	FormatVersion int    `json:"format_version"`
	Name          string `json:"name"`
	Description   string `json:"description,omitzero"`
	// Extends names a shipped family. The file then holds only what differs, as a JSON merge patch.
	Extends string `json:"extends,omitzero"`
	// DialectOf names the family whose parser serves this one too, on the servers.
	DialectOf string `json:"dialect_of,omitzero"`
	// FromParser means that the format is known from a server's parser alone, and no template has confirmed it.
	FromParser bool `json:"from_parser,omitzero"`
	// Aliases are the servers' names for the tool parser, and ReasoningAliases for the reasoning parser.
	Aliases          []string `json:"aliases,omitempty"`
	ReasoningAliases []string `json:"reasoning_aliases,omitempty"`
	Models           []string `json:"models,omitempty"`
	// Templates are further chat templates that have snapshots, which are not built in.
	Templates []string `json:"templates,omitempty"`
	Encoder   string   `json:"encoder,omitzero"`
	Match     Match    `json:"match,omitzero"`
	Limits    Limits   `json:"limits,omitzero"`
	// Thinking is set if the template arguments that switch reasoning are not the usual two.
	Thinking *Thinking `json:"thinking,omitzero"`

	Format
	// ResponseTemplate leaves the format to the response_template in the model's tokenizer_config.json.
	ResponseTemplate bool    `json:"response_template,omitzero"`
	Grammar          Grammar `json:"grammar,omitzero"`

	Variants     []Variant     `json:"variants,omitempty"`
	MarkerSuffix *MarkerSuffix `json:"marker_suffix,omitzero"`
}

// Match names the models whose family this is, for when their turns cannot be rendered.
type Match struct {
	ModelTypes []string `json:"model_types,omitempty"`
}

// Limits is family.Limits as a file spells it.
type Limits struct {
	AlwaysThinks           bool `json:"always_thinks,omitzero"`
	NeverThinks            bool `json:"never_thinks,omitzero"`
	OneCall                bool `json:"one_call,omitzero"`
	NoContentBesideCalls   bool `json:"no_content_beside_calls,omitzero"`
	ReasoningOnlyWithCalls bool `json:"reasoning_only_with_calls,omitzero"`
	SortsKeys              bool `json:"sorts_keys,omitzero"`
	UntypedValues          bool `json:"untyped_values,omitzero"`
}

// Thinking holds the chat_template_kwargs that turn reasoning on and off.
type Thinking struct {
	On  chat.Value `json:"on"`
	Off chat.Value `json:"off"`
}

// Grammar chooses among the builder's shapes.
type Grammar struct {
	// Arguments is one of XGrammar's styles, or one of ours. A family without it has no builder.
	Arguments      string   `json:"arguments,omitzero"`
	SchemaRewrites []string `json:"schema_rewrites,omitempty"`
	// Excludes is markup that the grammar forbids in content.
	Excludes []string `json:"excludes,omitempty"`
	// BareCallEnd, if set, ends a call that has no arguments.
	BareCallEnd string `json:"bare_call_end,omitzero"`
	// OneSection ends the turn with its first section of calls.
	OneSection bool `json:"one_section,omitzero"`
	// LooseWhitespace makes the whitespace around reasoning and before a forced call optional.
	LooseWhitespace bool `json:"loose_whitespace,omitzero"`
	// Blocks is set if content is a block of its own, which closes before any call.
	Blocks *Blocks `json:"blocks,omitzero"`
}

// Our own values of [Grammar.Arguments].
const (
	SpelledPairs = "pairs"         // [Calls.Pairs], with each value held to its schema
	UntypedPairs = "untyped_pairs" // [Calls.Pairs], with any text as a value
	// [Calls.Python], [Calls.StringQuote] with QuoteAll, or a dict in place of a JSON object.
	PythonLiterals = "python"
	NestedElements = "elements" // [Calls.Elements]
)

// The values of [Grammar.SchemaRewrites].
const (
	ObjectOnly    = "object_only"    // merges a top-level union, for which XGrammar would take any value
	FreeMapKeys   = "free_map_keys"  // lets a map's bare keys be more than identifiers
	SortKeys      = "sort_keys"      // orders properties by name, in any case
	PythonScalars = "python_scalars" // also admits True, False and None as arguments
)

// Blocks is a turn of reasoning, content and calls that each have an opener and a closer.
type Blocks struct {
	// TurnEnd may follow the last block.
	TurnEnd string `json:"turn_end,omitzero"`
	// ReasoningExcludes is markup that the grammar forbids in reasoning, beside what ends it.
	ReasoningExcludes []string `json:"reasoning_excludes,omitempty"`
}

// A Variant lets a request choose markup, by one of its chat_template_kwargs or by reasoning_effort.
type Variant struct {
	Argument string `json:"argument"`
	// Choices maps each value to a JSON merge patch of the file. The first is the default.
	Choices chat.Value `json:"choices"`
	// Snapshots asks for shipped cases of every choice.
	Snapshots bool `json:"snapshots,omitzero"`
}

// MarkerSuffix is for markers whose ending differs between a family's models. Placeholder stands
// for what follows After in the added token that starts with it, or else for Default.
type MarkerSuffix struct {
	Placeholder string `json:"placeholder"`
	After       string `json:"after"`
	Default     string `json:"default"`
}
