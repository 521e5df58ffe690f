package chattemplate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/check/internal/generation"
	"github.com/tokenzero/tokenzero/check/internal/outcome"
	"github.com/tokenzero/tokenzero/check/internal/pass"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/format/probe"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
	"github.com/tokenzero/tokenzero/internal/verdict/layer"
	"github.com/tokenzero/tokenzero/model"
)

func plan(p *pass.Pass) ([]pass.Job, error) {
	var examples []*corpus.Example
	var simpler *corpus.Example
	of := map[*corpus.Example]*conversation{}
	for _, c := range conversations(p.Corpus) {
		e := &corpus.Example{Name: "conversation/" + c.name, Request: c.request, Trigger: c.name, Base: simpler}
		examples = append(examples, e)
		simpler = e
		of[e] = c
	}
	begin := func(e *corpus.Example) (*generation.Generation, error) {
		return &generation.Generation{Example: e, Vocab: p.Vocab, Request: e.Request}, nil
	}
	jobs := p.Diagnose(examples, begin, func(p *pass.Pass, g *generation.Generation) ([]outcome.Symptom, error) {
		return examine(p, g, of[g.Example])
	})
	for i, job := range jobs {
		jobs[i].Run = func(t *pass.Trial) error {
			err := job.Run(t)
			if of[job.Example].sawServer {
				t.Detailf(layer.ServersPrompt)
			}
			if p.Model.Vendor() != nil {
				t.Notef("the chat template is not the model's own, and is compared with that")
			}
			// That is a verdict, even if the template keeps every other check from seeing a call.
			if slices.ContainsFunc(t.Result.Findings, isTemplatesError) {
				t.Result.Layers = []string{layer.Prompt}
			}
			return err
		}
	}
	return jobs, nil
}

func isTemplatesError(f finding.Finding) bool {
	return f.Severity == finding.Error && f.Blame == finding.Template
}

// A rendering is what one template makes of a conversation.
type rendering struct {
	reading
	ids     []int
	refusal error
	found   []flaw
}

// render holds a template to what any template owes its model.
func render(m *model.Model, c *conversation) (rendering, error) {
	return c.renderings.Get(m, func() (rendering, error) { return renderAnew(m, c) })
}

func renderAnew(m *model.Model, c *conversation) (rendering, error) {
	prompt, err := m.Prompt(c.request)
	if errors.Is(err, model.ErrRefused) {
		why := strings.TrimPrefix(err.Error(), model.ErrRefused.Error()+": ")
		why = strings.TrimPrefix(why, m.Folder()+"/")
		f := flawf(Refuses, place(why), "%s", why)
		f.limit = c.unusual || isDeliberate(m, why)
		return rendering{refusal: err, found: []flaw{f}}, nil
	} else if err != nil {
		return rendering{}, err
	}
	r := read(c.request, prompt.Text)
	found := slices.Concat(r.flaws(), schemaFlaws(m, r), strayFlaws(m, r), markerFlaws(m, prompt),
		closingFlaws(m, r), teachingFlaws(r))
	if !c.long { // it ends as a shorter one does
		found = append(found, openingFlaws(m, r)...)
	}
	for i, f := range found {
		found[i].limit = f.limit || c.unusual || isFormatsLimit(m, f)
		if f.Cause == LosesText.Name && slices.Contains([]place{inLaterCall, inCallName}, place(f.sign)) &&
			!m.WritesCalls() {
			found[i].sign = string(inArguments) // one fault: no call is written
		}
	}
	return rendering{reading: r, ids: prompt.IDs, found: found}, nil
}

// isDeliberate tells a template that turns a request down, in words of its own, from one that crashes on it.
func isDeliberate(m *model.Model, why string) bool {
	const enough = 16
	source := sourceOf(m)
	for _, message := range raised.FindAllStringSubmatch(source, -1) {
		if strings.Contains(why, message[1][:min(len(message[1]), enough)]) {
			return true
		}
	}
	return source == ""
}

var raised = regexp.MustCompile(`raise_exception\(\s*['"]([^'"\\]{4,})`)

// isFormatsLimit reports whether the model's format has no place for a text that the prompt lacks.
func isFormatsLimit(m *model.Model, f flaw) bool {
	if f.Cause != LosesText.Name {
		return false
	}
	shipped := shippedFamily(m)
	switch place(f.sign) {
	case inReasoning:
		return true
	case besideCall:
		return shipped != nil && shipped.Limits.NoContentBesideCalls || !m.WritesCalls()
	case inLaterCall:
		return shipped != nil && shipped.Limits.OneCall || knowsNoTools(m)
	case inTool, inArguments, inResult, inCallName:
		return knowsNoTools(m)
	}
	return false
}

// shippedFamily returns nil for a family that is inferred from the template, which would vouch for its own faults.
func shippedFamily(m *model.Model) *family.Family {
	if m.Family() == nil {
		return nil
	}
	shipped, _ := family.Lookup(m.Family().Name)
	return shipped
}

// knowsNoTools reports whether a template is for a model that was never meant to call any.
func knowsNoTools(m *model.Model) bool {
	prompt, _ := m.Render(probe.Question(probe.Tool))
	return !m.WritesCalls() && !strings.Contains(prompt, probe.Tool.Name)
}

func examine(p *pass.Pass, g *generation.Generation, c *conversation) ([]outcome.Symptom, error) {
	deployed, err := render(p.Model, c)
	if err != nil {
		return nil, err
	}
	flaws := slices.Clone(deployed.found)
	if p.Model.Vendor() != nil {
		if flaws, err = judgeEdit(p.Model, c, deployed); err != nil {
			return nil, err
		}
	}
	var plain rendering
	if c.plain != nil && len(flaws) > 0 {
		if plain, err = render(p.Model, c.plain); err != nil {
			return nil, err
		}
	}
	var found []outcome.Symptom
	for i, f := range flaws {
		// One changed line shows in many ways.
		line := lineOf(p.Model, f)
		if line > 1 && (f.Cause == FormatEdited.Name || f.Cause == WordingEdited.Name) {
			f.sign = fmt.Sprint("line ", line)
			flaws[i] = f
		}
		neverReasons := f.limit && place(f.sign) == inReasoning && p.Markup.Closer == ""
		if f.among(flaws[:i]) || f.limit && f.among(plain.found) || neverReasons {
			continue
		}
		if f.limit {
			f.Finding = cause.Blame(f.Finding, finding.Format)
		} else if line > 0 {
			f.Message += fmt.Sprintf(" (line %d of the template)", line)
		}
		found = append(found, outcome.Symptom{Finding: f.Finding, Generation: g, Signs: []string{f.sign}})
	}
	if deployed.refusal != nil {
		return found, outcome.Skipf("the template refuses this conversation")
	}
	more, err := examineServer(p, g, c, deployed)
	return append(found, more...), err
}

// breaksRule reports whether an edit has a flaw in a conversation that the vendor's template lacks.
func breaksRule(m *model.Model, c *conversation) (bool, error) {
	edit, editErr := render(m, c)
	vendor, err := render(m.Vendor(), c)
	isNew := func(f flaw) bool { return !f.among(vendor.found) }
	return slices.ContainsFunc(edit.found, isNew), errors.Join(editErr, err)
}

// judgeEdit holds against an edit all that the vendor's template does better, and nothing that it does too.
func judgeEdit(m *model.Model, c *conversation, edit rendering) ([]flaw, error) {
	vendor, err := render(m.Vendor(), c)
	if err != nil {
		return nil, err
	}
	flaws := slices.Clone(edit.found)
	if vendor.refusal != nil { // the edit accepts more, or refuses in other words
		for i := range flaws {
			flaws[i].limit = flaws[i].limit || edit.refusal != nil
		}
		return flaws, nil
	}
	isNew := false
	for i, f := range flaws {
		flaws[i].limit = f.among(vendor.found)
		isNew = isNew || !flaws[i].limit
	}
	mended := slices.DeleteFunc(slices.Clone(vendor.found), func(f flaw) bool { return f.among(edit.found) })
	inMessages := func(f flaw) bool { return place(f.sign) != inTool }
	if isNew || slices.ContainsFunc(mended, inMessages) { // that explains why the prompts differ
		return flaws, nil
	}
	if c.plain != nil {
		if explained, err := breaksRule(m, c.plain); explained || err != nil {
			return flaws, err
		}
	}
	changes, err := differences(m, vendor.reading, edit.reading, len(mended) > 0)
	return append(flaws, changes...), err
}
