package repro

import (
	"fmt"
	"strings"

	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/verdict/cause"
)

const aboutPuppet = `The model is a puppet: a real one-layer Llama with this model's tokenizer and chat template, whose
weights are computed so that it writes exactly the tokens that its prompt spells out. That is the long run of short
words at the end of the request's last message. The server is unmodified, and masks, parses and streams those tokens
as it would the real model's. No GPU is needed.`

// A page is Markdown. What comes from a user, a model or a server is only ever in a block.
type page struct{ strings.Builder }

func (p *page) text(paragraph string) { p.WriteString(paragraph + "\n\n") }

func (p *page) block(lead, text string) {
	if text == "" {
		return
	}
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	fmt.Fprintf(p, "%s\n\n%s\n%s\n%[2]s\n\n", lead, fence, safetext.Lines(strings.TrimSuffix(text, "\n")))
}

// readme gives the facts, for the user to build a report on.
func (r *Run) readme(f finding.Finding, files folder, asks bool) string {
	var p page
	p.text("# " + f.Kind().String())
	if c := cause.Of(f.Cause); c != nil {
		p.text(strings.NewReplacer("<", `\<`).Replace(c.Summary))
	}
	p.block("In this case:", f.Message)
	setup := "model: " + r.Model
	if r.Server != nil {
		setup = "server: " + r.Server.About().String() + "\n" + setup
	}
	p.block("Seen with:", setup)
	var written strings.Builder
	for _, token := range f.Repro.Tokens {
		written.WriteString(token.Text)
	}
	p.block("The model's output:", written.String())
	p.block("Expected (`expected.txt`):", files["expected.txt"])
	p.block("Actual (`actual.txt`):", safetext.Head(files["actual.txt"], 4000))

	p.text("## Run it")
	if asks {
		r.explainCurl(&p, files)
	} else {
		p.text("curl alone cannot show this fault, so `run.sh` runs its one case again with tokenzero.")
		p.block("Set each of these to what was given for the flag of that name:",
			strings.Join(r.rerun(f).variables, "\n"))
	}
	p.text("`sh run.sh` exits with 1 while the fault is there, with 0 once it is gone, and with 2 if it cannot tell.")
	return strings.TrimSpace(p.String())
}

func (r *Run) explainCurl(p *page, files folder) {
	switch {
	case r.Server != nil && r.Server.Puppet != "":
		p.text(aboutPuppet + " The puppet lies in this folder.")
	case strings.Contains(files["request.json"], `\nGo `):
		p.text(aboutPuppet + " `tokenzero puppet` writes it.")
	}
	if r.Server != nil {
		p.block("Start the server from this folder:", r.Server.Steps().Lines)
	}
	p.text("`run.sh` posts `request.json` with curl. " +
		"Set `TOKENZERO_URL` if the server is at another address than in the script.")
	if files["proof.json"] != "" {
		p.text("It also posts `proof.json`, the same with `logprobs`, " +
			"and prints the tokens that the model wrote if the server gives them.")
	}
}
