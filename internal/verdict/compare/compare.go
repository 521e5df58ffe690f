// Package compare says how a message that a client got differs from the one that the model wrote.
package compare

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// part is a text field of a message, with the causes of its differences.
type part struct {
	name                 string
	lost, added, changed *cause.Cause
}

var (
	reasoning = part{"reasoning", cause.ReasoningLost, cause.ReasoningChanged, cause.ReasoningChanged}
	content   = part{"content", cause.ContentLost, cause.ContentAdded, cause.ContentChanged}
)

// Messages returns how got differs from want: the worst error alone,
// since the others follow from it, or else a warning for each kind of harmless
// difference. Call IDs, key order, JSON spacing and null for "" are legal differences.
func Messages(want, got chat.Message) []finding.Finding {
	found := slices.Concat(
		Calls(want.ToolCalls, got.ToolCalls),
		texts(reasoning, want.ReasoningText(), got.ReasoningText()),
		texts(content, want.ContentText(), got.ContentText()),
	)
	for i, f := range found {
		found[i] = Showing(f, want, got)
		if f.Severity == finding.Error {
			return one(found[i])
		}
	}
	return lo.UniqBy(found, finding.Finding.Kind)
}

// Differ reports whether a client that gets the one message in place of the other has lost anything.
func Differ(want, got chat.Message) bool {
	return finding.Result{Findings: Messages(want, got)}.Failed()
}

// Showing returns f with the message that the client should get, and the one that it got.
func Showing(f finding.Finding, want, got chat.Message) finding.Finding {
	f.Expected, f.Actual = Show(want), Show(got)
	return f
}

// RepeatedID returns a finding, and its call, if that has the id of an earlier call.
func RepeatedID(calls []chat.ToolCall) (f finding.Finding, call chat.ToolCall, found bool) {
	seen := map[string]bool{}
	for i, call := range calls {
		if seen[call.ID] && call.ID != "" {
			return cause.CallIDChanged.With("two-calls").Newf("call %d has the id of an earlier one", i+1), call, true
		}
		seen[call.ID] = true
	}
	return f, call, false
}

// Show returns what counts of a message, as JSON.
func Show(m chat.Message) string {
	shown := chat.Object()
	if text := m.ReasoningText(); text != "" {
		shown = shown.With("reasoning", chat.String(text))
	}
	if text := m.ContentText(); text != "" {
		shown = shown.With("content", chat.String(text))
	}
	if len(m.ToolCalls) > 0 {
		shown = shown.With("calls", chat.ArrayOf(m.ToolCalls, func(c chat.ToolCall) chat.Value {
			arguments, err := chat.Parse([]byte(c.Arguments))
			if err != nil {
				arguments = chat.String(c.Arguments)
			}
			return chat.Object().With("name", chat.String(c.Name)).With("arguments", arguments)
		}))
	}
	return shown.Spaced()
}

func one(f finding.Finding) []finding.Finding { return []finding.Finding{f} }

func texts(p part, want, got string) []finding.Finding {
	switch {
	case want == got:
		return nil
	case strings.TrimSpace(want) == strings.TrimSpace(got):
		return one(cause.FramingKept.Newf("the %s has other whitespace around it: %s for %s",
			p.name, safetext.Quoted(got), safetext.Quoted(want)))
	case strings.TrimSpace(got) == "":
		return one(p.lost.Newf("the %s %s is lost", p.name, safetext.Quoted(want)))
	case strings.TrimSpace(want) == "":
		return one(p.added.Newf("%s comes back as %s, where there is none", safetext.Quoted(got), p.name))
	}
	return one(p.changed.Newf("the %s %s comes back as %s", p.name, safetext.Quoted(want), safetext.Quoted(got)))
}

// SameCalls reports whether two lists hold the same calls with the same values,
// however the JSON spells them. Call IDs do not count.
func SameCalls(a, b []chat.ToolCall) bool {
	return !slices.ContainsFunc(Calls(a, b),
		func(f finding.Finding) bool { return f.Cause != cause.NumberRespelled.Name })
}

// Calls returns how the calls got differ from want, in number, name or arguments.
func Calls(want, got []chat.ToolCall) []finding.Finding {
	switch {
	case len(got) < len(want):
		return one(cause.CallLost.Newf("a call is lost: %d written, %d delivered", len(want), len(got)))
	case len(got) > len(want):
		return one(cause.CallAdded.Newf("a call is made up: %d written, %d delivered", len(want), len(got)))
	}
	var found []finding.Finding
	for i, call := range want {
		if got[i].Name != call.Name {
			return one(cause.NameChanged.Newf("the call of %s comes back as a call of %s",
				safetext.Quoted(call.Name), safetext.Quoted(got[i].Name)))
		}
		if got[i].Arguments == call.Arguments {
			continue
		}
		wanted, wantErr := chat.Parse([]byte(call.Arguments))
		arguments, err := chat.Parse([]byte(got[i].Arguments))
		if err != nil || wantErr != nil {
			return one(cause.ArgumentsBroken.Newf("the arguments %s come back as %s",
				safetext.Quoted(call.Arguments), safetext.Quoted(got[i].Arguments)))
		}
		found = append(found, Values("", wanted, arguments)...)
	}
	return found
}

// Values returns how the argument got differs from want. The path is such as
// "/port/name", or empty for all the arguments of a call.
func Values(path string, want, got chat.Value) []finding.Finding {
	name := "the argument " + strings.TrimPrefix(path, "/")
	if path == "" {
		name = "the arguments object"
	}
	wanted, actual := safetext.Head(want.Spaced(), 80), safetext.Head(got.Spaced(), 80)
	var found []finding.Finding
	switch kind := want.Kind(); {
	case got.IsZero():
		return one(cause.ArgumentLost.Newf("%s, %s, is lost", name, wanted))
	case want.IsZero():
		return one(cause.ArgumentAdded.Newf("%s, %s, was never written", name, actual))
	case kind != got.Kind():
		return one(cause.TypeChanged.Newf("%s, %s, comes back as %s", name, withKind(want), withKind(got)))
	case kind == chat.KindObject:
		for _, m := range want.Members() {
			found = append(found, Values(path+"/"+m.Key, m.Value, got.Get(m.Key))...)
		}
		for _, m := range got.Members() {
			if want.Get(m.Key).IsZero() {
				found = append(found, Values(path+"/"+m.Key, chat.Value{}, m.Value)...)
			}
		}
	case kind == chat.KindArray && len(want.Items()) == len(got.Items()):
		for i, item := range want.Items() {
			found = append(found, Values(fmt.Sprint(path, "/", i), item, got.Items()[i])...)
		}
	case want.String() == got.String():
	case want.Equal(got), kind == chat.KindNumber && sameFloat(want, got):
		return one(cause.NumberRespelled.Newf("%s, %s, comes back as %s", name, wanted, actual))
	case kind == chat.KindString && framed(want.Text(), got.Text()):
		return one(cause.FramingKept.Newf("%s keeps a newline of its framing: %s for %s", name, actual, wanted))
	case kind == chat.KindString && strings.TrimSpace(want.Text()) == strings.TrimSpace(got.Text()):
		change := outerWhitespace(want.Text(), got.Text())
		return one(cause.ValueChanged.Newf("%s %s: %s comes back as %s", name, change, wanted, actual))
	default:
		return one(cause.ValueChanged.Newf("%s, %s, comes back as %s", name, wanted, actual))
	}
	return found
}

// outerWhitespace says how two texts differ that are the same but for the whitespace around them.
func outerWhitespace(want, got string) string {
	leading := func(text string) int { return len(text) - len(strings.TrimLeftFunc(text, unicode.IsSpace)) }
	switch {
	case leading(got) < leading(want):
		return "loses leading whitespace"
	case len(got) < len(want):
		return "loses trailing whitespace"
	}
	return "has other whitespace around it"
}

func withKind(v chat.Value) string {
	if v.Kind() == chat.KindNull {
		return "null"
	}
	return fmt.Sprintf("the %s %s", v.Kind(), safetext.Head(v.Spaced(), 80))
}

// framed reports whether got is want with one more newline at either end or both.
func framed(want, got string) bool {
	return got == "\n"+want || got == want+"\n" || got == "\n"+want+"\n"
}

// Finish returns a finding if a finish reason misleads the client.
// With calls, servers answer "tool_calls" or pass on the engine's "stop", and both are legal.
func Finish(engine, got string, calls int) []finding.Finding {
	var f finding.Finding
	switch {
	case got == "" || got == engine:
		return nil
	case engine == "length":
		f = cause.TruncationHidden.Newf("the output was cut off, yet the finish reason is %q", got)
	case got != "tool_calls":
		f = cause.FinishReasonChanged.Newf("the output ended on a stop token, yet the finish reason is %q", got)
	case calls == 0:
		f = cause.FinishReasonChanged.Newf("the finish reason is %q, yet there is no call", got)
	default:
		return nil
	}
	f.Expected, f.Actual = engine, got
	return one(f)
}

// sameFloat reports whether got only spells out more digits of the float that want is, as Python's
// int(1e23) gives 99999999999999991611392. An integer that is written as one must stay exact.
func sameFloat(want, got chat.Value) bool {
	f, err := strconv.ParseFloat(got.String(), 64)
	return err == nil && strings.ContainsAny(want.String(), ".eE") &&
		want.Equal(chat.MustParse(strconv.FormatFloat(f, 'g', -1, 64)))
}
