package check

import (
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/replay"
	"github.com/tokenzero/tokenzero/vocab"
)

func init() {
	register(Check{
		Name: "tokenizations",
		Doc:  "Grammar and parser agree on the same bytes in other tokens: text split otherwise, and markers spelled out.",
		plan: func(s *session) ([]job, error) {
			examples := s.pick("auto/one-call", "required/one-call", "named/one-call", "auto/reasoning-and-answer",
				"auto/reasoning", "required/reasoning", "auto/two-calls")
			if s.effort > 1 {
				examples = s.where(func(e *example) bool { return !e.detail && e.recorded == nil })
			}
			return diagnose(examples, s.judgeTokenizations), nil
		},
	})
}

// spelling is a generation in other tokens.
type spelling struct {
	*generation
	what   string
	marker *vocab.Token // that is spelled from ordinary tokens, if one is
}

func (s *session) judgeTokenizations(e *example) ([]symptom, error) {
	g, err := s.parsable(e)
	if err != nil {
		return nil, err
	}
	// Only what the other tokens change is a finding here.
	already, parserErr := s.parseBothWays(g, true)
	if parserErr != nil && (!isSkip(parserErr) || g.rendered.Grammar == nil) {
		return nil, parserErr
	}
	spellings, err := s.spellings(g, s.randomFor("tokenizations "+e.name))
	if err != nil {
		return nil, err
	}
	var found []symptom
	for _, sp := range spellings {
		more, err := s.judgeSpelling(g, sp, parserErr == nil && len(already) == 0)
		if err != nil {
			return nil, err
		}
		for _, m := range more {
			prefix := "split-text-"
			if sp.marker != nil {
				prefix = "spelled-marker-"
			}
			m.Cause, m.Message = prefix+m.Cause, "with "+sp.what+", "+m.Message
			if !slices.ContainsFunc(found, func(earlier symptom) bool { return earlier.Cause == m.Cause }) {
				found = append(found, m)
			}
		}
	}
	switch {
	case parserErr != nil:
		return found, skipf("only the grammar was asked: %v", parserErr)
	case len(already) > 0:
		return found, skipf("the tokenizer's own tokens do not parse, which another check reports")
	}
	return found, nil
}

func (s *session) judgeSpelling(original *generation, sp spelling, askParser bool) ([]symptom, error) {
	meant := sp.marker == nil
	if sp.rendered.Grammar != nil {
		verdict, err := s.walk(sp.generation)
		if err != nil {
			return nil, err
		}
		switch refused := verdict.Outcome != replay.Accepted && verdict.Outcome != replay.Unconstrained; {
		case refused && sp.marker != nil:
			return nil, nil // the grammar insists on the marker's own token, so the model cannot write this
		case refused:
			f, err := s.explain(sp.generation, verdict)
			return symptoms(sp.generation, f), err
		case verdict.Outcome == replay.Accepted && sp.marker != nil:
			if meant, err = s.readsAsMarker(original, *sp.marker); err != nil {
				return nil, err
			}
		}
	}
	if !askParser {
		return nil, nil
	}
	return s.parseBothWays(sp.generation, meant)
}

// readsAsMarker reports whether the grammar takes a marker's bytes for the
// marker. If it does not, a parser is free to take them for text.
func (s *session) readsAsMarker(g *generation, marker vocab.Token) (bool, error) {
	compiled, err := s.grammar(g)
	if err != nil {
		return false, err
	}
	if start, _ := compiled.Start(g.ids); slices.Index(g.ids, marker.ID) < start {
		return false, nil
	}
	if format := g.rendered.Grammar.Format; !namesTokens(format) &&
		strings.Contains(format.Value().String(), strings.Trim(chat.String(marker.Text).String(), `"`)) {
		return true, nil
	}
	verdict, err := s.walk(g.with(slices.DeleteFunc(slices.Clone(g.ids), func(id int) bool { return id == marker.ID })))
	return verdict.Outcome == replay.Rejected && !namesTokens(g.rendered.Grammar.Format), err
}

func namesTokens(format grammar.Format) bool {
	for node := range format.All() {
		if strings.Contains(node.Type(), "token") {
			return true
		}
	}
	return false
}

// parseBothWays returns the errors of g's whole parse, or else of its stream.
// Unless g is known to mean its message, the two only have to agree.
func (s *session) parseBothWays(g *generation, meant bool) ([]symptom, error) {
	whole, parsed, err := s.parse(g)
	if err != nil {
		return nil, err
	}
	if found := compareMessages(g.expected(), whole.Message); meant && hasError(found) {
		return symptoms(parsed, found...), nil
	}
	stream, err := s.stream(g, perToken(g))
	if isSkip(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	found := compareMessages(whole.Message, stream.Reply().Message)
	if !hasError(found) {
		return nil, nil
	}
	f := found[0]
	f.Cause, f.Message = f.Cause+"-when-streamed", "the stream differs from the whole parse: "+f.Message
	if !meant {
		f.Severity = finding.Warning // no grammar leads the model to this spelling
	}
	return symptoms(g.streamed(perToken(g)), f), nil
}
