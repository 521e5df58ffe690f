package layer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
)

// Coverage says how much of each layer a run saw.
type Coverage []Seen

// Seen is the coverage of one layer.
type Seen struct {
	Name  string
	Tried bool   // the run has a case for it
	Cases int    // those in which a tool call was judged
	Why   string // the reason, if there are none
}

const maxReasonBytes = 300

// CoverageOf counts, for each layer, the cases whose result names it and is not skipped.
func CoverageOf(results []finding.Result) Coverage {
	c := make(Coverage, len(All))
	for i, name := range All {
		seen, judged := Seen{Name: name}, map[string]bool{}
		for _, result := range results {
			if !slices.Contains(result.Layers, name) {
				continue
			}
			// The simplest case comes first, and its reason is the one that holds for the rest.
			seen.Tried, seen.Why = true, cmp.Or(seen.Why, result.Skipped)
			if result.Skipped == "" {
				judged[result.Case] = true
			}
		}
		seen.Cases, seen.Why = len(judged), cmp.Or(seen.Why, "this run includes no case for it")
		c[i] = seen
	}
	return c
}

func (c Coverage) where(keep func(Seen) bool) Coverage {
	return slices.DeleteFunc(slices.Clone(c), func(s Seen) bool { return !keep(s) })
}

// Tried returns the layers for which the run has a case.
func (c Coverage) Tried() Coverage { return c.where(func(s Seen) bool { return s.Tried }) }

// Missing returns the layers on which no call was judged.
func (c Coverage) Missing() Coverage { return c.where(func(s Seen) bool { return s.Cases == 0 }) }

// Checked returns the layers on which a call was judged.
func (c Coverage) Checked() Coverage { return c.where(func(s Seen) bool { return s.Cases > 0 }) }

// Among returns the layers that have one of these names.
func (c Coverage) Among(names []string) Coverage {
	return c.where(func(s Seen) bool { return slices.Contains(names, s.Name) })
}

// Names returns the layers' names.
func (c Coverage) Names() (names []string) {
	for _, s := range c {
		names = append(names, s.Name)
	}
	return names
}

// Reasons returns each reason once, after its layers: "parser, stream: the front end does not derender".
func (c Coverage) Reasons() (lines []string) {
	for _, s := range c {
		if alike := c.where(func(other Seen) bool { return other.Why == s.Why }); alike[0] == s {
			why := safetext.Head(strings.ReplaceAll(s.Why, "\n", " "), maxReasonBytes)
			lines = append(lines, strings.Join(alike.Names(), ", ")+": "+why)
		}
	}
	return lines
}

// Lines says what was checked, and why the rest was not.
func (c Coverage) Lines() []string {
	if c == nil {
		return nil
	}
	var checked []string
	for _, s := range c.Checked() {
		checked = append(checked, fmt.Sprintf("%s (%d)", s.Name, s.Cases))
	}
	lines := []string{"cases checked on a tool call: " + cmp.Or(strings.Join(checked, ", "), "none")}
	for _, reason := range c.Missing().Reasons() {
		lines = append(lines, "not checked: "+reason)
	}
	return lines
}

const howToCheckACall = "To check one, use a chat template that writes tool_calls (--chat-template), " +
	"name the model's format (--family), " +
	"pass recorded calls (--cases), or check a server that has vLLM's render routes or runs a puppet (--url)"

// Shortfall returns why the run saw too little to pass. A selection that holds no tool call,
// such as --only responses-stream, is judged on what it does hold.
func (c Coverage) Shortfall(required []string) error {
	for _, name := range required {
		if !slices.Contains(All, name) {
			return fmt.Errorf("%q is required, and is no layer; the layers are %s", name, strings.Join(All, ", "))
		}
	}
	if tried := c.Tried(); len(tried) > 0 && len(c.Checked()) == 0 {
		return fmt.Errorf("no tool call was checked (%s). %s", strings.Join(tried.Reasons(), "; "), howToCheckACall)
	}
	if lacking := c.Missing().Among(required); len(lacking) > 0 {
		return fmt.Errorf("a required layer was not checked on a tool call (%s)", strings.Join(lacking.Reasons(), "; "))
	}
	return nil
}
