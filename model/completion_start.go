package model

import (
	"fmt"
	"strings"

	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/internal/format/tokens"
	"github.com/tokenzero/tokenzero/model/internal/encoder"
)

// afterPrompt returns what the model would write of the rendered message, with the template's ending.
func (s splitter) afterPrompt(prompt string, full encoder.Segments) (encoder.Segments, error) {
	text := full.Text()
	preamble, hasPreamble := probe.PreambleOf(prompt)
	from, ok := s.start(prompt, text)
	rest := full.Slice(from, len(text))
	switch opens := hasPreamble && !preamble.Closed; {
	case ok && opens && startsWith(rest.Text(), preamble.Close): // history shows an empty block
		return prepend(s.message.ReasoningText(), rest), nil
	// And here it never closes the block.
	case ok && opens && !strings.Contains(rest.Text(), preamble.Close) && !s.holdsReasoning(rest.Text()):
		rest, ok = s.afterPreamble(preamble, prompt[preamble.At:], rest)
	case !ok && hasPreamble && strings.HasPrefix(text, prompt[:preamble.At]):
		rest, ok = s.afterPreamble(preamble, prompt[preamble.At:], full.Slice(preamble.At, len(text)))
	}
	if ok {
		return rest, nil
	}
	at := tokens.CommonPrefix([]byte(prompt), []byte(text))
	return nil, fmt.Errorf("%w: after %q the prompt has %q and the rendered turn has %q", ErrNoSplit,
		strings.ToValidUTF8(prompt[max(0, at-24):at], ""), head(prompt[at:]), head(text[at:]))
}

func head(s string) string { return strings.ToValidUTF8(s[:min(len(s), 24)], "") }

func startsWith(text, marker string) bool { return strings.HasPrefix(strings.TrimSpace(text), marker) }

func prepend(text string, rest encoder.Segments) encoder.Segments {
	if text == "" || len(rest) == 0 {
		return rest
	}
	// One segment, since a token may span the two.
	return append(encoder.Segments{{Text: text + rest[0].Text, Ordinary: rest[0].Ordinary}}, rest[1:]...)
}

// afterPreamble continues a prompt whose final reasoning markup history does not show: the prompt
// ends in "<think>\n", for example, and the template writes the content right after the header.
func (s splitter) afterPreamble(p probe.Preamble, markup string, rest encoder.Segments) (encoder.Segments, bool) {
	reasoning := s.message.ReasoningText()
	if s.holdsReasoning(rest.Text()) || startsWith(rest.Text(), p.Close) ||
		p.Open != "" && startsWith(rest.Text(), p.Open) {
		return nil, false // history has a block of its own, and the two disagree
	}
	if p.Closed || reasoning == "" {
		return rest, p.Closed && reasoning == ""
	}
	closer := p.Close
	if s.known.Close == closer {
		closer = s.known.BeforeClose + closer + s.known.AfterClose
	} else if strings.HasSuffix(markup, "\n") { // models whose opener ends a line also put the closer on its own
		closer = "\n" + closer + "\n\n"
	}
	return prepend(reasoning+closer, rest), true
}

// start returns where the turn starts in a rendered conversation. That is after
// the prompt, or after what history holds in its stead where the two differ by design.
func (s splitter) start(prompt, text string) (int, bool) {
	if strings.HasPrefix(text, prompt) {
		return len(prompt), true
	}
	template := s.template()
	plain, _, err := template.Answer(s.request, "")
	if err != nil {
		return 0, false
	}
	// The prompt ends in an empty reasoning block that history does not show.
	if block, ok := strings.CutPrefix(prompt, plain); ok {
		reasoned, _, _ := template.Answer(s.request, probe.Mark)
		filled, ok := strings.CutPrefix(reasoned, plain)
		empty := withoutSpace(strings.Replace(filled, probe.Mark, "", 1))
		isEmptyBlock := ok && empty != "" && empty == withoutSpace(block)
		return len(plain), isEmptyBlock && s.message.ReasoningText() == "" && strings.HasPrefix(text, plain)
	}
	// The prompt's last line invites reasoning in words, and history shows the reasoning alone.
	lines := prompt[:strings.LastIndex(strings.TrimRight(prompt, "\n"), "\n")+1]
	reasoning := s.message.ReasoningText()
	if reasoning != "" && strings.HasPrefix(text, lines+reasoning) && strings.HasPrefix(plain, lines) {
		return len(lines), true
	}
	// History changes once a turn follows it: earlier reasoning goes, or instructions move to the end.
	history, err := template(probe.History(s.request))
	header, ok := strings.CutPrefix(prompt, history)
	header = strings.TrimLeft(header, "\n")
	i := strings.LastIndex(plain, header)
	if err != nil || !ok || header == "" || i < 0 {
		return 0, false
	}
	end := i + len(header)
	// A stop token would show that this header is an earlier turn's.
	return end, len(s.stopsIn(plain[end:])) == 0 && strings.HasPrefix(text, plain[:end])
}

func withoutSpace(s string) string { return strings.Join(strings.Fields(s), "") }
