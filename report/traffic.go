package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

// Traffic counts what became of the answers in a log. Fill it with [Traffic.Add], in the log's order.
type Traffic struct {
	Read       int `json:"read"`       // exchanges, whether or not they could be judged
	Unreadable int `json:"unreadable"` // records
	Judged     int `json:"judged"`
	Whole      int `json:"whole"`
	// ByBlame counts each answer that is not whole once. If several are to blame, the first of blameOrder gets it.
	ByBlame map[finding.Blame]int `json:"by_blame"`
	Causes  []*TrafficCause       `json:"causes"`

	ByTool     Rates `json:"by_tool,omitempty"`
	ByModel    Rates `json:"by_model,omitempty"`
	ByServer   Rates `json:"by_server,omitempty"`
	ByDelivery Rates `json:"by_delivery,omitempty"`

	NotJudged       []*Passed `json:"not_judged,omitempty"`
	UnreadableLines []*Passed `json:"unreadable_lines,omitempty"`
	Sample          *Sample   `json:"sample,omitempty"`
}

// NewTraffic returns counts of zero.
func NewTraffic() *Traffic {
	return &Traffic{
		ByBlame: map[finding.Blame]int{finding.Server: 0, finding.Model: 0}, Causes: []*TrafficCause{},
		ByTool: Rates{}, ByModel: Rates{}, ByServer: Rates{}, ByDelivery: Rates{},
	}
}

var blameOrder = []finding.Blame{finding.Server, finding.Template, finding.Engine, finding.Format, finding.Model}

// These bound a report on a log of any size.
const (
	maxLines     = 1000
	maxExamples  = 3
	maxKinds     = 8 // examples of one cause, if each shows another trigger
	maxRates     = 2000
	maxReasons   = 50
	maxNameBytes = 100
)

// Places counts some exchanges, and says where the first 1,000 stand.
type Places struct {
	Count int   `json:"count"`
	Lines []int `json:"lines"`
	// Files has the file of each line.
	Files []string `json:"files"`

	first []string // for a reader
}

func (p *Places) add(a Answer) {
	p.Count++
	if p.Count <= maxLines {
		p.Lines = append(p.Lines, a.Line)
		p.Files = append(p.Files, a.File)
	}
	if p.Count <= maxExamples {
		p.first = append(p.first, a.Where)
	}
}

// TrafficCause is the answers that have one cause and blame.
type TrafficCause struct {
	fault
	Places
	// Preventable counts those that the model got wrong, and that a grammar would have prevented.
	Preventable int `json:"grammar_would_prevent,omitempty"`

	examples []finding.Finding
}

// Passed is the records that were passed over for one reason.
type Passed struct {
	Reason string `json:"reason"`
	Places
}

// Rates has the counts for each tool, model, server version or delivery.
type Rates map[string]*Rate

// Rate counts some of the judged answers.
type Rate struct {
	Judged int `json:"judged"`
	Whole  int `json:"whole"`
}

func (r Rates) add(name string, whole bool) {
	if name == "" {
		return
	}
	name = safetext.Head(name, maxNameBytes)
	if r[name] == nil && len(r) >= maxRates {
		name = "(others)"
	}
	if r[name] == nil {
		r[strings.Clone(name)] = &Rate{}
	}
	r[name].Judged++
	if whole {
		r[name].Whole++
	}
}

// Sample says that only some answers were played.
type Sample struct {
	Of     int `json:"of"` // the answers that could have been
	Played int `json:"played"`
	// The log calls Tools tools, of which the sample has ToolsPlayed.
	Tools       int `json:"tools"`
	ToolsPlayed int `json:"tools_played"`
	// Low and High bound the share of all answers that come through whole, at 95% confidence.
	Low  float64 `json:"whole_low"`
	High float64 `json:"whole_high"`
}

// Answer is what became of one exchange.
type Answer struct {
	File  string
	Line  int
	Where string // both, for a reader
	// Problem says why it could not be read, and Skip why it was not judged.
	Problem, Skip string

	Losses                  []Loss // none if it is whole
	Tools                   []string
	Model, Server, Delivery string
}

// Loss is one way in which an answer is not whole.
type Loss struct {
	finding.Finding
	Tool        string // whose call it is about, if that is known
	Preventable bool
}

// Add counts an answer. It reports whether the report will show it as an example.
func (t *Traffic) Add(a Answer) (isExample bool) {
	switch {
	case a.Problem != "":
		t.Unreadable++
		t.UnreadableLines = passOver(t.UnreadableLines, a.Problem, a)
		return false
	case a.Skip != "":
		t.Read++
		t.NotJudged = passOver(t.NotJudged, a.Skip, a)
		return false
	}
	t.Read++
	t.Judged++
	whole := len(a.Losses) == 0
	t.ByModel.add(a.Model, whole)
	t.ByServer.add(a.Server, whole)
	t.ByDelivery.add(a.Delivery, whole)
	t.addTools(a)
	if whole {
		t.Whole++
		return false
	}
	worst := len(blameOrder) - 1
	for _, l := range lo.UniqBy(a.Losses, func(l Loss) fault { return faultOf(l.Finding) }) {
		worst = min(worst, slices.Index(blameOrder, l.Blame))
		isExample = t.cause(faultOf(l.Finding)).addLoss(a, l) || isExample
	}
	t.ByBlame[blameOrder[worst]]++
	return isExample
}

func (t *Traffic) addTools(a Answer) {
	tools := slices.Clone(a.Tools)
	for _, l := range a.Losses {
		tools = append(tools, l.Tool)
	}
	for _, tool := range lo.Uniq(tools) {
		t.ByTool.add(tool, !slices.ContainsFunc(a.Losses, func(l Loss) bool { return l.Tool == tool || l.Tool == "" }))
	}
}

func passOver(list []*Passed, reason string, a Answer) []*Passed {
	if len(list) >= maxReasons && !slices.ContainsFunc(list, func(p *Passed) bool { return p.Reason == reason }) {
		reason = "other reasons"
	}
	at := slices.IndexFunc(list, func(p *Passed) bool { return p.Reason == reason })
	if at < 0 {
		at = len(list)
		list = append(list, &Passed{Reason: reason})
	}
	list[at].add(a)
	return list
}

func (t *Traffic) cause(f fault) *TrafficCause {
	at := slices.IndexFunc(t.Causes, func(c *TrafficCause) bool { return c.fault == f })
	if at < 0 {
		at = len(t.Causes)
		t.Causes = append(t.Causes, &TrafficCause{fault: f})
	}
	return t.Causes[at]
}

func (c *TrafficCause) addLoss(a Answer, l Loss) (isExample bool) {
	c.add(a)
	if l.Preventable {
		c.Preventable++
	}
	known := slices.ContainsFunc(c.examples, func(f finding.Finding) bool { return f.Kind() == l.Kind() })
	if len(c.examples) >= maxExamples && (known || len(c.examples) >= maxKinds) {
		return false
	}
	f := l.Finding
	f.Message, f.Reach = a.Where+": "+f.Message, finding.Everyday
	f.Expected, f.Actual = "", "" // they hold the whole answer
	c.examples = append(c.examples, f)
	return true
}

// Results gives the examples of each cause to the result of their check, and returns those results. All of a log is
// one case, so that a known-findings file holds for the next log too. Call it once, when all answers are counted.
func (t *Traffic) Results(checks ...finding.Result) []finding.Result {
	slices.SortStableFunc(t.Causes, func(a, b *TrafficCause) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(b.Count, a.Count))
	})
	for i := range checks {
		result := &checks[i]
		result.Case, result.Private = result.Model+"/traffic", true
		for _, c := range t.Causes {
			for _, f := range c.examples {
				if f.Check == result.Check {
					f.Case = result.Case
					result.Findings = append(result.Findings, f)
				}
			}
		}
		if result.Findings != nil {
			result.Skipped, result.SkipKind = "", ""
		}
		cause.Fired(result.Findings...)
	}
	return checks
}
