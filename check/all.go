package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/check/internal/checks/chattemplate"
	"github.com/tokenzero/tokenzero/check/internal/checks/chunking"
	"github.com/tokenzero/tokenzero/check/internal/checks/engaged"
	"github.com/tokenzero/tokenzero/check/internal/checks/gate"
	"github.com/tokenzero/tokenzero/check/internal/checks/handoff"
	"github.com/tokenzero/tokenzero/check/internal/checks/multiturn"
	"github.com/tokenzero/tokenzero/check/internal/checks/parity"
	"github.com/tokenzero/tokenzero/check/internal/checks/prompt"
	"github.com/tokenzero/tokenzero/check/internal/checks/promptstate"
	"github.com/tokenzero/tokenzero/check/internal/checks/responsesstream"
	"github.com/tokenzero/tokenzero/check/internal/checks/sample"
	"github.com/tokenzero/tokenzero/check/internal/checks/schema"
	"github.com/tokenzero/tokenzero/check/internal/checks/stop"
	"github.com/tokenzero/tokenzero/check/internal/checks/template"
	"github.com/tokenzero/tokenzero/check/internal/checks/tokenizations"
	"github.com/tokenzero/tokenzero/check/internal/checks/values"
	"github.com/tokenzero/tokenzero/check/internal/pass"
)

// table lists every check, in the order of the report.
var table = []*pass.Check{
	engaged.Check,
	template.Check,
	values.Check,
	sample.Check,
	chunking.Check,
	tokenizations.Check,
	stop.Check,
	schema.Check,
	gate.Check,
	chattemplate.Check,
	prompt.Check,
	handoff.Check,
	parity.Check,
	multiturn.Check,
	promptstate.Check,
	responsesstream.Check,
}

// Check is one kind of question that is put to a front end.
type Check struct {
	Name  string
	Doc   string // one sentence: what a pass shows
	Needs string // what a front end must offer, such as "parser or stream"
}

// All returns every check, in the order of the report.
func All() []Check {
	var all []Check
	for _, c := range table {
		var needs []string
		for _, anyOf := range c.Needs {
			needs = append(needs, anyOf.String())
		}
		all = append(all, Check{c.Name, c.Doc, cmp.Or(strings.Join(needs, "; "), "no server")})
	}
	return all
}

// selected returns the checks with these names, or all of them for none.
func selected(names []string) ([]*pass.Check, error) {
	known := lo.Map(table, func(c *pass.Check, _ int) string { return c.Name })
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no check is called %q; the checks are %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(table), func(c *pass.Check) bool {
		return len(names) > 0 && !slices.Contains(names, c.Name)
	}), nil
}
