package check_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/check/internal/rig"
	"github.com/tokenzero/tokenzero/check/internal/routes"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/corpus"
	"github.com/tokenzero/tokenzero/internal/server/serve"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
	"github.com/tokenzero/tokenzero/report"
)

// Each test here is of a server that must not get a PASS, or must not be blamed.

// throughGateway returns the results for our own server behind a gateway.
func throughGateway(t *testing.T, options check.Options, gateway func(http.ResponseWriter, *http.Request) (handled bool)) ([]finding.Result, error) {
	t.Helper()
	options.Model = rig.Tiny(t)
	server, err := serve.New(serve.Options{Model: options.Model, Engine: routes.ScriptedModel(rig.Pass(t, options.Model))})
	if err != nil {
		t.Fatal(err)
	}
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !gateway(w, r) {
			server.ServeHTTP(w, r)
		}
	}))
	defer listening.Close()
	if options.FrontEnd, err = frontend.NewHTTP(t.Context(), options.Model, frontend.HTTPOptions{URL: listening.URL}); err != nil {
		t.Fatal(err)
	}
	return check.Run(t.Context(), options)
}

func TestARouteThatOnceAnswers404IsNotSwitchedOff(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusNotImplemented} {
		var parses atomic.Int32
		results, err := throughGateway(t, check.Options{Only: []string{"values"}, Tier: "core"}, func(w http.ResponseWriter, r *http.Request) bool {
			if !strings.HasSuffix(r.URL.Path, "/derender") || parses.Add(1) != 60 {
				return false
			}
			http.Error(w, "no upstream", status)
			return true
		})
		if err != nil {
			t.Fatal(err)
		}
		rig.WantText(t, rig.WantFinding(t, results, finding.Error, "derender-fails").Message, "has answered other requests")
		if i := slices.IndexFunc(results, func(r finding.Result) bool { return strings.Contains(r.Skipped, "no route") }); i >= 0 {
			t.Errorf("%s is skipped: %s", results[i].Case, results[i].Skipped)
		}
	}
}

func TestAServerThatAnswersNoChatRequestIsIncomplete(t *testing.T) {
	for status, words := range map[int]string{http.StatusBadRequest: "needs a tool parser", http.StatusNotFound: "no route"} {
		results, err := throughGateway(t, check.Options{Only: []string{"entry-point-parity"}}, func(w http.ResponseWriter, r *http.Request) bool {
			switch {
			case strings.HasSuffix(r.URL.Path, "render"):
				http.NotFound(w, r)
			case r.URL.Path == openai.ChatRoute:
				http.Error(w, words, status)
			default:
				return false
			}
			return true
		})
		r := report.Report{Results: results, Err: err, Partial: true}
		if err := r.Incomplete(); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("after %d the run is incomplete for %v, want %q", status, err, words)
		}
	}
}

func TestASlowAnswerIsAskedForAgainAlone(t *testing.T) {
	m := rig.Tiny(t)
	var slow atomic.Bool
	busy := rig.FrontEnd{Model: m, Reply: func(output frontend.Output, _ *frontend.Reply) error {
		if strings.Contains(m.Vocab().Decode(output.IDs), "St Malo") && !slow.Swap(true) {
			return context.DeadlineExceeded
		}
		return nil
	}, Cases: "auto/enum$"}
	rig.WantSound(t, busy.Run(t, "values"))
	if !slow.Load() {
		t.Error("no answer was slow")
	}
}

func TestAGrammarInAnotherLanguageIsNamedAsThat(t *testing.T) {
	m := rig.Tiny(t)
	adapter, err := frontend.NewAdapter(t.Context(), m, frontend.AdapterOptions{
		Command: `read hello; echo '{"ops":["render"]}'; while read line; do echo '{"structured_outputs":{"grammar":"start: A"}}'; done`,
	})
	if err != nil {
		t.Fatal(err)
	}
	defer adapter.Close()
	_, err = check.Run(t.Context(), check.Options{Model: m, FrontEnd: adapter})
	rig.WantText(t, fmt.Sprint(err), "cannot read the language", "Lark")
}

func TestAToolsRowHoldsTheFaultsThatItsTextCanMeet(t *testing.T) {
	m := rig.TinyAs(t, "qwen3_5")
	tools := []chat.Tool{corpus.Tool("save", corpus.ObjectOf(`{"type":"string"}`)), corpus.Tool("count", corpus.ObjectOf(`{"type":"integer"}`))}
	trims := rig.FrontEnd{Model: m, Reply: rig.ChangingStrings(func(value string) string {
		return strings.ReplaceAll(strings.TrimSpace(value), "<think>", "")
	})}
	results := rig.Run(t, check.Options{Model: m, FrontEnd: trims, Tools: tools, Only: []string{"values"}, Keep: rig.Matching("auto/(tool-|string-|value-holds)")})
	trimmed := rig.WantFinding(t, results, finding.Error, "value-changed (outer-whitespace)")
	rig.WantText(t, trimmed.Message, "loses leading whitespace")
	if shared := rig.ResultOf(t, results, "values", "auto/tool-save-awkward").SharedCauses; !slices.Contains(shared, trimmed.Kind()) {
		t.Errorf("the tool's own call meets %v", shared)
	}
	marker := rig.ResultOf(t, results, "values", "auto/value-holds-think")
	if !slices.Equal(marker.Tools, []string{"save"}) || marker.Findings[0].Reach != finding.Rare || trimmed.Reach != finding.Everyday {
		t.Errorf("the marker is a %s fault of %v, and the whitespace an %s one", marker.Findings[0].Reach, marker.Tools, trimmed.Reach)
	}
}
