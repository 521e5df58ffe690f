package family

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
)

// Lookup returns the shipped family with a name or an alias. As on the servers, calls and
// reasoning can be chosen apart: "hermes+deepseek_r1" has the calls of the first and the reasoning of the second.
func Lookup(name string) (*Family, error) { return combined(name, byName) }

// Load is [Lookup], but also takes the path of a family file in place of either name.
// A path ends in .json or holds a slash.
func Load(nameOrPath string) (*Family, error) {
	return combined(nameOrPath, func(name string, forReasoning bool) (*Family, error) {
		if strings.HasSuffix(strings.ToLower(name), ".json") || strings.Contains(name, "/") {
			return inputfile.Decode(name, Parse)
		}
		return byName(name, forReasoning)
	})
}

func combined(name string, find func(name string, forReasoning bool) (*Family, error)) (*Family, error) {
	whole, err := find(name, false)
	at := strings.LastIndex(name, "+")
	if err == nil || at < 0 {
		return whole, err
	}
	calls, err := find(name[:at], false)
	if err != nil {
		return nil, err
	}
	reasoning, err := find(name[at+1:], true)
	if err != nil {
		return nil, err
	}
	return calls.withReasoningOf(reasoning)
}

// byName prefers the parsers of one kind, since vLLM's "granite" or "mistral" may be either.
func byName(name string, forReasoning bool) (*Family, error) {
	lower := strings.ToLower(name)
	var ofOtherKind *Family
	var names []string
	for _, f := range shipped() {
		spec := f.Spec()
		calls := spec.Name == lower || slices.Contains(spec.Aliases, lower)
		reasons := slices.Contains(spec.ReasoningAliases, lower)
		if forReasoning && reasons || !forReasoning && calls {
			return f, nil
		} else if calls || reasons {
			ofOtherKind = f
		}
		names = append(names, spec.Name)
	}
	if ofOtherKind == nil {
		return nil, fmt.Errorf("unknown family %q; choose one of %s", name, strings.Join(names, ", "))
	}
	return ofOtherKind, nil
}

// withReasoningOf returns a family with f's calls and another's reasoning.
func (f *Family) withReasoningOf(other *Family) (*Family, error) {
	calls, reasoning := *f.Spec(), other.Spec()
	if f == other {
		return f, nil
	}
	for _, spec := range []*syntax.Spec{&calls, reasoning} {
		if spec.Channels != nil || spec.Grammar.Blocks != nil || spec.ResponseTemplate {
			return nil, fmt.Errorf("in the family %s, reasoning and calls are one format and cannot be chosen apart",
				spec.Name)
		}
	}
	calls.Name += "+" + reasoning.Name
	calls.Aliases, calls.ReasoningAliases, calls.Models = nil, nil, nil
	calls.Description, calls.Match = "", syntax.Match{}
	calls.Templates = nil
	ownMarker := func(marker string) bool { return marker == calls.Reasoning.Open || marker == calls.Reasoning.Close }
	calls.Grammar.Excludes = slices.DeleteFunc(slices.Clone(calls.Grammar.Excludes), ownMarker)
	calls.Framing = slices.DeleteFunc(slices.Clone(calls.Framing), ownMarker)
	calls.Reasoning, calls.Thinking = reasoning.Reasoning, reasoning.Thinking
	for _, marker := range []string{calls.Reasoning.Open, calls.Reasoning.Close} {
		if slices.Contains(reasoning.Grammar.Excludes, marker) {
			calls.Grammar.Excludes = append(calls.Grammar.Excludes, marker)
		}
	}
	calls.Grammar.LooseWhitespace = calls.Grammar.LooseWhitespace || reasoning.Grammar.LooseWhitespace
	calls.Limits.AlwaysThinks, calls.Limits.NeverThinks = reasoning.Limits.AlwaysThinks, reasoning.Limits.NeverThinks
	if calls.MarkerSuffix == nil {
		calls.MarkerSuffix = reasoning.MarkerSuffix
	}
	calls.Variants = slices.Concat(variantsOf(calls.Variants, false), variantsOf(reasoning.Variants, true))
	return Parse(calls.Encode())
}

// variantsOf returns the variants that choose the markup of reasoning, or else the others.
func variantsOf(all []syntax.Variant, ofReasoning bool) []syntax.Variant {
	changesReasoning := func(choice chat.Member) bool { return choice.Value.Get("reasoning").Given() }
	return slices.DeleteFunc(slices.Clone(all), func(v syntax.Variant) bool {
		return slices.ContainsFunc(v.Choices.Members(), changesReasoning) != ofReasoning
	})
}
