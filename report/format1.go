package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
)

// This file is the migration of reports and known-findings files of format 1.

// split lists the names that stood for both an error and a warning in the first release, each with the other of the
// two. Known-findings files of format 1 matched both.
var split = map[string]string{
	"escape-refused":             "escape-forbidden",
	"control-character-admitted": "control-character-unescaped",
	"stop-token-is-grammar-text": "stop-token-rejects-turn",
	"values-untyped":             "types-not-enforced",
	"valid-refused":              "valid-not-supported",
	"second-call-admitted":       "second-call-left-to-parser",
	"call-unconstrained":         "calls-unconfirmed",
	"trigger-never-fired":        "calls-unconfirmed",
	"trigger-holds-name":         "calls-unconfirmed",
}

// falseAlarms are names under which format 1 also reported what was no fault. Their entries are never stale.
var falseAlarms = []string{"whitespace-trap", "tokens-merge-differently"}

// formerTriggers are the triggers that format 1 could name, without their ending "-in-PLACE".
var formerTriggers = strings.Fields(`
additional-properties after-edit all-of answer array assistant-content-parts awkward-key awkward-name backslashes
batch big-integer blank-reasoning boolean bounded-string brackets call call-drafted callers-prompt clashing-refs const
content control-character control-characters default-thinking developer-message documented-schema dot earlier-answer
earlier-call earlier-call-without-arguments earlier-text-and-call earlier-turns earlier-typed-arguments edited-turn
empty-reasoning empty-string end-of-turn engines-prompt enum escape everything explicit-auto extreme-float first-value
hidden-reasoning huge-integer key later-call lines long-fraction loose-tool made-up-prompt map-key marker
marker-prefix marker-prefix-at-end markup-word merged-tokens messages-route name named-choice negative-zero
nested-value nesting no-arguments no-call no-description no-parameters no-reasoning non-ascii none-choice null
null-reasoning number number-spelling object object-all-of object-ref object-union omitted-reasoning optional-key
other-route outer-whitespace padded-value padding paragraphs parallel-off parameter-description partial-prompt
pattern-properties plain-type previous-response punctuation question-after-result quotes reasoning recording ref
repeated-key replacement-character required-choice response-format response-format-and-reasoning
response-format-and-tools responses-route spaced-key special-token spelled-marker split-characters split-text stop
stop-set stop-token strict string-like-json string-like-python system-content-parts system-message text-after-call
text-after-reasoning text-before-call three-calls tool-content-parts tool-description tool-result tools
trimmed-reasoning two-calls two-keys two-results two-system-messages two-tools two-user-messages unclosed-reasoning
undone-edit unfinished-call union unknown-name user-content-parts user-message user-tool xml-characters`)

// formerKinds returns what a name stood for: the kind that it names, and then its counterpart if it has one.
func formerKinds(name string) (kinds []finding.Kind, example string) {
	kind, example := cause.Former(name)
	other := split[strings.TrimSuffix(name, "-with-"+example)]
	if kind.Trigger == "spelled-marker" && kind.Delivery == finding.Streamed {
		other = "read-otherwise-when-streamed"
	}
	if other == "" {
		return []finding.Kind{kind}, example
	}
	counterpart, _ := cause.Former(other)
	return []finding.Kind{kind, counterpart}, example
}

func formerKind(name string, severity finding.Severity) finding.Kind {
	kinds, example := formerKinds(name)
	kind := kinds[0]
	if severity != "" && explain(kind).Severity != severity {
		kind = kinds[len(kinds)-1]
	}
	kind.Trigger = cmp.Or(kind.Trigger, example)
	return kind
}

// onResponses matches the cases that were played on /v1/responses, which only their names told.
var onResponses = regexp.MustCompile(`^[^/]*/(responses|responses-stream|events)/`)

// migrateReport rewrites a report of format 1. Its findings keep their severity.
func migrateReport(report chat.Value) chat.Value {
	withKind := func(v chat.Value) chat.Value {
		kind := formerKind(v.Get("cause").Text(), finding.Severity(v.Get("severity").Text()))
		if kind.Delivery == "" && onResponses.MatchString(v.Get("case").Text()) {
			kind.Delivery = finding.Responses
		} else if kind.Delivery == "" && v.Get("layer").Text() == layer.Stream {
			kind.Delivery = finding.Streamed
		}
		if kind.Cause != v.Get("cause").Text() && cause.Of(kind.Cause) != nil {
			v = v.Without("summary") // it described only a part of the merged cause
		}
		v = v.With("cause", chat.String(kind.Cause)).With("trigger", chat.String(kind.Trigger))
		return v.With("delivery", chat.String(string(kind.Delivery))).With("blame", chat.String(string(kind.Blame)))
	}
	for _, list := range []string{"causes", "findings", "known_findings"} {
		report = eachItem(report, list, withKind)
	}
	return eachItem(report, "results", func(result chat.Value) chat.Value {
		return eachItem(result, "shared_causes", func(name chat.Value) chat.Value {
			return withKind(chat.Object().With("cause", name))
		})
	})
}

// eachItem rewrites the items of a member, if that is a list of objects or names. Anything else is left to be refused.
func eachItem(object chat.Value, key string, rewrite func(chat.Value) chat.Value) chat.Value {
	items := slices.Clone(object.Get(key).Items())
	if len(items) == 0 {
		return object
	}
	for i, item := range items {
		if item.Kind() == chat.KindObject || key == "shared_causes" {
			items[i] = rewrite(item)
		}
	}
	return object.With(key, chat.Array(items...))
}

// estimateCoverage serves the first release's reports, which recorded none: each layer has a check of its own.
func (doc *document) estimateCoverage() {
	layerOf := map[string]string{
		"prompt": layer.Prompt, "template": layer.Grammar, "values": layer.Parser, "chunking": layer.Stream,
	}
	var results []finding.Result
	for _, entry := range doc.Results {
		entry.Layers = []string{layerOf[entry.Check]}
		results = append(results, entry.Result)
	}
	doc.setCoverage(layer.CoverageOf(results))
	doc.Notes = append(doc.Notes, "coverage is estimated from the checks that ran")
}

// formerEntry is what an entry of format 1 meant by its cause.
type formerEntry struct {
	name    string
	kinds   []finding.Kind // none if it has no cause
	example string
}

// migrate gives the entry the fields that its cause's name stood for.
func (e *knownEntry) migrate() {
	e.former = &formerEntry{name: e.Cause}
	if e.Cause != "" {
		e.former.kinds, e.former.example = formerKinds(e.Cause)
		kind := formerKind(e.Cause, "")
		e.Cause, e.Trigger, e.Delivery, e.Blame = kind.Cause, kind.Trigger, kind.Delivery, kind.Blame
	}
}

// names reports whether the entry's name, but for its "-with-X", stood for a kind.
func (e *formerEntry) names(kind finding.Kind) bool {
	return e.kinds == nil || slices.ContainsFunc(e.kinds, func(named finding.Kind) bool {
		return named.Cause == kind.Cause &&
			cause.IsLimit(named.Blame) == cause.IsLimit(kind.Blame) &&
			(named.Trigger == "" || named.Trigger == kind.Trigger) &&
			(named.Delivery == kind.Delivery || named.Delivery == "" && !cause.HadOwnName(kind))
	})
}

// matches reports whether format 1 would have given f the entry's name. It put no trigger into a warning's.
func (e *formerEntry) matches(f finding.Finding) bool {
	if !e.names(f.Kind()) {
		return false
	}
	if e.kinds == nil || e.kinds[0].Trigger != "" || f.Severity == finding.Warning {
		return true
	}
	return f.Trigger == e.example || slices.Contains(neverWithExample, e.name) && f.Trigger != "tools"
}

// neverWithExample are the errors whose name never ended in "-with-X", and that have no trigger of their own.
// The trigger "tools" of request-refused had a name to itself.
var neverWithExample = []string{
	"cut-reasoning-as-content", "forced-calls-in-plain-json", "request-refused", "calls-not-streamed",
}

// moved returns the further findings that an entry of format 1 excuses in a run of check. That format had another
// corpus, so the same fault may now be shown by other cases, and with another trigger and message.
func (e knownEntry) moved(results []finding.Result, matched bool) func(finding.Finding) bool {
	own, judged := map[finding.Kind]bool{}, false // what the entry's own cases meet
	for _, r := range results {
		if r.Check != e.Check || !e.cases.MatchString(r.Case) {
			continue
		}
		judged = judged || r.Skipped == "" || len(r.SharedCauses) > 0
		for _, kind := range r.SharedCauses {
			own[kind] = true
		}
		for _, f := range r.Findings {
			own[f.Kind()] = true
		}
	}
	return func(f finding.Finding) bool {
		if !e.former.names(f.Kind()) || !e.models.MatchString(modelOf(f)) || e.Timing && !f.Timing {
			return false
		}
		word, _, _ := strings.Cut(f.Trigger, "-in-")
		inOwnCase := f.Check == e.Check && e.cases.MatchString(f.Case)
		switch {
		case e.Cause == "":
			return f.Trigger != "" && own[f.Kind()] && !matched
		case f.Trigger != "" && !slices.Contains(formerTriggers, word):
			return true // only the new corpus shows the fault in this way
		case e.former.example != "" && f.Trigger == e.former.example:
			return e.Message == "" || !matched || strings.Contains(f.Message, e.Message)
		case matched || f.Trigger == "" && e.former.example != "":
			return false // a plain call that fails is worse than what the entry accepted
		case e.isPattern():
			return e.Message == "" && e.former.example == "" && f.Check != e.Check && !judged
		case judged:
			return own[f.Kind()] && (inOwnCase || f.Trigger != "" || f.Check != e.Check)
		}
		// Its case is gone, and another with the same change stands in for it.
		example := cmp.Or(e.former.example, "strict")
		return f.Check == e.Check && (f.Trigger == "" || f.Trigger == example || word == example)
	}
}

// mayBeMoved reports whether an entry of format 1 may match nothing for another reason than a fix.
func (e knownEntry) mayBeMoved(results []finding.Result, findings []finding.Finding) bool {
	ran := slices.ContainsFunc(results, func(r finding.Result) bool {
		return r.Check == e.Check && e.cases.MatchString(r.Case) && r.Skipped == ""
	})
	elsewhere := e.Cause != "" && slices.ContainsFunc(findings, func(f finding.Finding) bool {
		return e.former.matches(f) && f.Check != e.Check && e.models.MatchString(modelOf(f))
	})
	name := strings.TrimSuffix(e.former.name, "-with-"+e.former.example)
	return !ran || elsewhere || e.isPattern() && e.former.example != "" || slices.Contains(falseAlarms, name)
}
