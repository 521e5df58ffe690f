package corpus

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
)

// builder adds the rows of the table to a corpus.
type builder struct {
	*Corpus
	copies map[form]map[*Example]*Example
	latest map[string]*Example // of each trigger
	bases
}

// bases are the examples that rows in several files vary.
type bases struct {
	twoCalls, withSystemMessage, afterAnswer, afterResult *Example
	twoKeys, object, nested, fraction, textAfterCall      *Example
}

// form is a way to repeat an example: under another tool choice, or with strict tools.
type form struct {
	choice Choice
	strict bool
}

func newBuilder(c *Corpus) *builder {
	return &builder{Corpus: c, copies: map[form]map[*Example]*Example{}, latest: map[string]*Example{}}
}

// row says how an example differs from its base.
type row struct {
	tier          Tier
	name, trigger string
	choice        Choice // the base's, if it is not set
}

// vary returns base with one change. It is not yet in the corpus.
func vary(base *Example, aspect Aspect, r row, change func(*Example)) *Example {
	e := *base
	e.Tier, e.Varies, e.Choice = r.tier, aspect, cmp.Or(r.choice, base.Choice)
	e.Name, e.Trigger = string(e.Choice)+"/"+r.name, r.trigger
	e.Base, e.simpler, e.StrictCopy, e.Kind, e.Repeats = base, nil, nil, "", false
	change(&e)
	return &e
}

// add puts an example into the corpus once. Its tools are not strict, as most agents send them.
func (b *builder) add(e *Example) *Example {
	if e.Kind == "" && e.HasPlainValues() {
		e.Kind = fmt.Sprint(e.Choice, e.Trigger, e.Turn())
	}
	e.Kind = cmp.Or(e.Kind, e.Trigger)
	b.Examples = append(b.Examples, e)
	return e
}

// addAfterItsLike is add for an example that is no simpler than the earlier ones of its trigger.
func (b *builder) addAfterItsLike(e *Example) *Example {
	e.also(b.latest[e.Trigger])
	b.latest[e.Trigger] = e
	return b.add(e)
}

// repeat adds copies of an example: under each further choice, and with strict tools. Many servers build a grammar
// only for those. How a value is written does not depend on the choice, so only its strict copy is forced.
func (b *builder) repeat(e *Example, choices ...Choice) *Example {
	forms := []*Example{e}
	if e.HasPlainValues() {
		forms = append(forms, b.addForced(e, choices)...)
	}
	for _, loose := range forms {
		loose.StrictCopy = b.addCopy(loose, form{strict: true}, "strict", func(c *Example) {
			c.Request.Tools = slices.Clone(c.Request.Tools)
			for i := range c.Request.Tools {
				c.Request.Tools[i].Strict = new(true)
			}
		})
	}
	if !e.HasPlainValues() {
		b.addForced(e.StrictCopy, choices)
	}
	return e
}

func (b *builder) addForced(e *Example, choices []Choice) (forced []*Example) {
	previous := e
	for _, choice := range choices {
		previous = b.addCopy(e, form{choice: choice}, string(choice)+"-choice", func(c *Example) {
			c.Request = Forcing(c.Request, chat.Mode(choice), c.Message.ToolCalls[0].Name)
		}).also(previous)
		if e.Varies == TurnShape {
			previous.Tier = e.Tier
		}
		if e.Varies == TurnShape || e.Varies == Setting {
			previous.Kind += string(choice)
		}
		forced = append(forced, previous)
	}
	return forced
}

// addCopy adds e in another form. The copies of its simpler examples are simpler than its own.
func (b *builder) addCopy(e *Example, f form, trigger string, change func(*Example)) *Example {
	_, name, _ := strings.Cut(e.Name, "/")
	if f.strict {
		name = "strict-" + name
	}
	c := vary(e, e.Varies, row{max(e.Tier, Default), name, cmp.Or(e.Trigger, trigger), f.choice}, change)
	c.Kind, c.Repeats = e.Kind, e.Repeats || !e.HasPlainValues()
	for _, ancestor := range e.Ancestors() {
		c.also(b.copies[f][ancestor])
	}
	if b.copies[f] == nil {
		b.copies[f] = map[*Example]*Example{}
	}
	b.copies[f][e] = c
	return b.add(c)
}
