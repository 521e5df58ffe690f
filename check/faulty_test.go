package check

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/model"
)

// tiny returns the committed model, which writes Qwen3's format.
func tiny(t testing.TB) *model.Model {
	return testmodel.Open(t, testenv.TinyModel(), model.Options{Family: "qwen3"})
}

// tinyAs returns the committed model as one of another family, with the template testdata/FAMILY.jinja.
func tinyAs(t testing.TB, family string) *model.Model {
	t.Helper()
	template, err := os.ReadFile(filepath.Join("testdata", family+".jinja"))
	if err != nil {
		t.Fatal(err)
	}
	return testmodel.Open(t, testenv.TinyModel(), model.Options{Family: family, Template: string(template)})
}

// realModel returns a model by its hub name, or skips the test.
func realModel(t testing.TB, name string) *model.Model {
	return testmodel.Open(t, name, model.Options{Dir: testenv.Models(t)})
}

// faulty is the built-in front end with the faults that are set. Without any it is sound.
type faulty struct {
	model *model.Model
	cases string // a pattern; if it is set, only the cases that match it run
	// node rewrites every node of every grammar, children first.
	node func(grammar.Format) grammar.Format
	// rendered changes the answer to a request, or fails it. It must replace the grammar, not change it in place.
	rendered func(chat.Request, *frontend.Rendered) error
	// output changes what the parser is given, whole and streamed. A stream of another length arrives token by token.
	output func(*frontend.Output)
	// reply changes a whole parse, and stream a streamed one.
	reply  func(frontend.Output, *frontend.Reply) error
	stream func(output frontend.Output, chunkLengths []int, stream *frontend.Stream) error
}

func (f faulty) sound() frontend.Builtin { return frontend.Builtin{Model: f.model} }

func (f faulty) Render(ctx context.Context, request chat.Request) (frontend.Rendered, error) {
	rendered, err := f.sound().Render(ctx, request)
	if g := rendered.Grammar; g != nil && f.node != nil {
		rendered.Grammar = &grammar.Grammar{Format: g.Format.Rewrite(f.node), Coverage: g.Coverage}
	}
	if err == nil && f.rendered != nil {
		err = f.rendered(request, &rendered)
	}
	return rendered, err
}

func (f faulty) Derender(ctx context.Context, output frontend.Output) (frontend.Reply, error) {
	if f.output != nil {
		f.output(&output)
	}
	reply, err := f.sound().Derender(ctx, output)
	if err == nil && f.reply != nil {
		err = f.reply(output, &reply)
	}
	return reply, err
}

func (f faulty) DerenderStream(ctx context.Context, output frontend.Output, chunkLengths []int) (frontend.Stream, error) {
	if n := len(output.IDs); f.output != nil {
		if f.output(&output); len(output.IDs) != n {
			chunkLengths = slices.Repeat([]int{1}, len(output.IDs))
		}
	}
	stream, err := f.sound().DerenderStream(ctx, output, chunkLengths)
	if err == nil && f.stream != nil {
		err = f.stream(output, chunkLengths, &stream)
	}
	return stream, err
}

// runChecks runs checks, and fails the test if they cannot run.
func runChecks(t testing.TB, options Options) []finding.Result {
	t.Helper()
	results, err := Run(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return results
}

// run runs the named checks on f.
func (f faulty) run(t testing.TB, only ...string) []finding.Result {
	t.Helper()
	return runChecks(t, Options{Model: f.model, FrontEnd: f, Only: only, Keep: matching(f.cases)})
}

func matching(pattern string) func(check, caseName string) bool {
	compiled := regexp.MustCompile(pattern)
	return func(_, caseName string) bool { return compiled.MatchString(caseName) }
}

func allFindings(results []finding.Result) (all []finding.Finding) {
	for _, r := range results {
		all = append(all, r.Findings...)
	}
	return all
}

func listFindings(findings []finding.Finding) string {
	var list strings.Builder
	for _, f := range findings {
		list.WriteString("\n\t" + strings.Join([]string{string(f.Severity), f.Check, f.Kind().String(), f.Case, f.Message}, " | "))
	}
	return list.String()
}

// hasKind reports whether f has the cause and the details that want names, as in "call-lost (two-calls, streamed)".
// A label may follow a colon.
func hasKind(f finding.Finding, want string) bool {
	want, _, _ = strings.Cut(want, ":")
	words := strings.FieldsFunc(want, func(r rune) bool { return strings.ContainsRune(" (,)", r) })
	has := []string{f.Trigger, string(f.Delivery), string(f.Blame)}
	return words[0] == f.Cause && !slices.ContainsFunc(words[1:], func(word string) bool { return !slices.Contains(has, word) })
}

// wantFinding returns the first finding with this severity and cause, and fails the test without one.
func wantFinding(t testing.TB, results []finding.Result, severity finding.Severity, cause string) finding.Finding {
	t.Helper()
	all := allFindings(results)
	i := slices.IndexFunc(all, func(f finding.Finding) bool { return f.Severity == severity && hasKind(f, cause) })
	if i < 0 {
		t.Fatalf("no %s with the cause %s among %d findings:%s", severity, cause, len(all), listFindings(all))
	}
	return all[i]
}

// wantSound fails the test if there is an error, or if a check judged no case.
func wantSound(t testing.TB, results []finding.Result) {
	t.Helper()
	judged := map[string]bool{}
	for _, r := range results {
		judged[r.Check] = judged[r.Check] || r.Skipped == ""
	}
	for check, ok := range judged {
		if !ok {
			t.Errorf("%s skipped every case", check)
		}
	}
	if errs := slices.DeleteFunc(allFindings(results), func(f finding.Finding) bool { return f.Severity != finding.Error }); len(errs) > 0 {
		t.Errorf("a sound front end has errors:%s", listFindings(errs))
	}
}

// catches runs the named checks without f's faults, where they must pass, and with them, where they must give this error.
func (f faulty) catches(t testing.TB, cause string, only ...string) finding.Finding {
	t.Helper()
	wantSound(t, faulty{model: f.model, cases: f.cases}.run(t, only...))
	return wantFinding(t, f.run(t, only...), finding.Error, cause)
}
