// Package corpus is the one table of examples: requests with legitimate answers, which checks and snapshots
// pick by their axes. It depends on the model alone, so a case has the same name on every server.
package corpus

import (
	"fmt"
	"slices"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/internal/corpus/usertools"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/model"
)

// Corpus holds the examples for one model.
type Corpus struct {
	Model  *model.Model
	Markup Markup

	Examples []*Example // simpler ones first
	User     *usertools.Set
	Unusable []Unusable

	callIDs probe.CallIDs
}

// Unusable is an input of the user's that gave no example.
type Unusable struct {
	Name, Reason string
	Tools        []string
}

// New returns the examples for a model.
func New(m *model.Model) (*Corpus, error) {
	c := &Corpus{Model: m, User: &usertools.Set{}, callIDs: probe.Template(m.Render).CallIDs()}
	var err error
	if c.Markup, err = c.learnMarkup(); err != nil {
		return nil, err
	}
	b := newBuilder(c)
	b.addTurns()
	b.addSettings()
	b.addHistories()
	b.addResponseFormats()
	b.addSchemas()
	b.addLayouts()
	b.addHabits()
	b.addTexts()
	b.addTypings()
	b.addNumbers()
	b.addAgentRequests()
	return c, nil
}

// Basic returns the plainest example of a choice whose answer has just these parts.
// Every choice has one for the turns that it allows, with and without reasoning.
func (c *Corpus) Basic(choice Choice, turn Turn) *Example {
	return c.Examples[slices.IndexFunc(c.Examples, func(e *Example) bool {
		return e.Choice == choice && e.Turn() == turn
	})]
}

// Where returns the examples for which keep holds.
func (c *Corpus) Where(keep func(*Example) bool) []*Example {
	return slices.DeleteFunc(slices.Clone(c.Examples), func(e *Example) bool { return !keep(e) })
}

// AddRecordings adds real generations. A template shows how a turn is written
// into history, which is not always how the model writes it.
func (c *Corpus) AddRecordings(recordings []cases.Case) {
	base, taken := c.Basic(Auto, Calls), map[string]bool{}
	for i, recording := range recordings {
		name := string(Recorded) + "/" + recording.Variant
		if taken[name] {
			name += fmt.Sprint("-", i+1)
		}
		taken[name] = true
		if recording.Request == nil {
			c.Unusable = append(c.Unusable, Unusable{Name: name, Reason: "the case holds no request"})
			continue
		}
		e := &Example{
			Name: name, Request: *recording.Request, Recorded: &recording,
			Tier: Core, Choice: Recorded, Varies: Recording, Trigger: "recording", Kind: name, Base: base,
		}
		if recording.Message != nil {
			e.Message = *recording.Message
		}
		c.Examples = append(c.Examples, e)
	}
}

// WithLogged returns the corpus with outputs from a log, each with its request and its message.
// No other example is simpler than they are: each is counted by itself.
func (c *Corpus) WithLogged(outputs []cases.Case) *Corpus {
	with := *c
	with.Examples = slices.Clip(c.Examples)
	for _, output := range outputs {
		with.Examples = append(with.Examples, &Example{
			Name: string(Recorded) + "/" + output.Variant, Request: *output.Request, Message: *output.Message,
			Recorded: &output, Tier: Core, Choice: Recorded, Varies: Logged,
		})
	}
	return &with
}
