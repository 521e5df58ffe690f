package cause

import (
	"os"
	"testing"

	"github.com/tokenzero/tokenzero/finding"
)

func TestSeverityFollowsFromCauseAndBlame(t *testing.T) {
	for blame, want := range map[finding.Blame]finding.Severity{
		finding.Server: finding.Error, finding.Template: finding.Error,
		finding.Engine: finding.Warning, finding.Format: finding.Warning, finding.Model: finding.Warning,
	} {
		f := Blame(CallLost.With("two-calls").When(finding.Streamed).Newf("lost"), blame)
		kind := finding.Kind{Cause: "call-lost", Trigger: "two-calls", Delivery: finding.Streamed, Blame: blame}
		if f.Severity != want || f.Kind() != kind || CallLost.Is(f) != (blame == finding.Server) {
			t.Errorf("%s: got %+v", blame, f)
		}
	}
	if f := CallLost.Newf(""); f.Kind() != (finding.Kind{Cause: "call-lost", Blame: finding.Server}) {
		t.Errorf("a narrower copy changed the table: %+v", f)
	}
}

func TestFormerNamesComeApart(t *testing.T) {
	for name, want := range map[string]string{
		"call-lost":                                   "call-lost/",
		"call-lost-with-two-calls":                    "call-lost/two-calls",
		"cut-leaks-markup-with-reasoning":             "content-added (cut-off)/reasoning",
		"split-text-call-lost-when-streamed":          "call-lost (split-text, streamed)/",
		"spelled-marker-call-lost-with-reasoning":     "call-lost (spelled-marker)/reasoning",
		"spelled-marker-read-otherwise-when-streamed": "format-ambiguous (spelled-marker, streamed, format)/",
		"escape-refused":                              "valid-refused (escape, engine)/",
	} {
		if kind, example := Former(name); kind.String()+"/"+example != want {
			t.Errorf("%s: got %s/%s, want %s", name, kind, example, want)
		}
	}
}

func TestOnlyFiredCausesAreRecorded(t *testing.T) {
	folder := t.TempDir()
	t.Setenv(FiredVariable, folder)
	CallAdded.Newf("built, and never returned")
	Fired(CallLost.Newf("returned"))
	if recorded, err := os.ReadDir(folder); err != nil || len(recorded) != 1 || recorded[0].Name() != "call-lost" {
		t.Errorf("got %v, %v", recorded, err)
	}
}
