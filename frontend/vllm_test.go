package frontend_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/grammar"
	"github.com/tokenzero/tokenzero/internal/bridge/rendering"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/replay"
)

func TestWithoutAReasoningParserTheGrammarAppliesFromTokenZero(t *testing.T) {
	for arguments, want := range map[string]grammar.Coverage{"null": grammar.FromTokenZero, `{"chat_template_kwargs": {}}`: grammar.FinalOutputOnly} {
		got, err := renderOf(t, `{"token_ids": [5], "reasoning_ended": null, "reasoning_parser_kwargs": `+arguments+
			`, "sampling_params": {"structured_outputs": {"regex": "a"}}}`)
		if err != nil || got.Grammar.Coverage != want {
			t.Errorf("%s: got %+v, %v", arguments, got.Grammar, err)
		}
	}
}

func TestOnlyAStructuralTagAdmitsSpecialTokens(t *testing.T) {
	m := openTiny(t)
	compiler, err := replay.NewCompiler(m.Vocab(), m.StopIDs(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer compiler.Close()
	for outputs, want := range map[string]replay.Outcome{
		`{"json": {"type": "string"}}`:                    replay.Rejected,
		`{"regex": ".*"}`:                                 replay.Rejected,
		`{"choice": ["\"<|im_start|>\"", "\"<think>\""]}`: replay.Rejected,
		`{"structural_tag": {"type": "json_schema", "json_schema": {"type": "string"}}}`: replay.Accepted,
	} {
		rendered, err := renderOf(t, withOutputs(outputs))
		if err != nil {
			t.Fatal(err)
		}
		g, err := compiler.Compile(rendered.Grammar.Format)
		if err != nil {
			t.Fatal(err)
		}
		special, _ := m.Encode(`"<|im_start|>"<|im_end|>`)
		merelyAdded, _ := m.Encode(`"<think>"<|im_end|>`)
		if got, err := g.WalkAll([][]int{special, merelyAdded}); err != nil || got[0].Outcome != want || got[1].Outcome != replay.Accepted {
			t.Errorf("%s: got %v, %v", outputs, got, err)
		}
	}
}

func TestSomeBareSchemasNeverReachXGrammar(t *testing.T) {
	for outputs, want := range map[string]string{
		`{"json": {"anyOf": [{"type": ["null", "number"], "multipleOf": 5}]}}`:                            "multipleOf",
		`{"json": {"items": {"type": "string", "pattern": "a", "maxLength": 3}}}`:                         "pattern",
		`{"json": {"type": "string", "format": "binary"}}`:                                                `"binary"`,
		`{"json": {"type": "array", "uniqueItems": false}}`:                                               "uniqueItems",
		`{"json": {"type": "object", "properties": {}, "propertyNames": {}}}`:                             "propertyNames",
		`{"json": {"type": "object", "patternProperties": {"a": {}, "b": {}}}}`:                           "patternProperties",
		`{"json": {"allOf": [{}, {}]}}`:                                                                   "allOf",
		`{"json": {"allOf": [{"type": "string", "format": "date"}], "properties": {"multipleOf": {}}}}`:   "",
		`{"structural_tag": {"type": "json_schema", "json_schema": {"type": "number", "multipleOf": 5}}}`: "",
	} {
		rendered, err := renderOf(t, withOutputs(outputs))
		if err != nil {
			t.Fatal(err)
		}
		if got := rendering.BeyondXGrammar(rendered.Grammar.Format); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q", outputs, got)
		}
	}
}

func TestAServerReadsConfigsStopTokensOnlyWithoutAGenerationConfig(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(testenv.TinyModel())); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "config.json"), []byte(`{"eos_token_id": 612}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, want := range []bool{false, true} {
		m, err := model.Open(t.Context(), dir, model.Options{})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(m.Close)
		h, err := frontend.NewHTTP(t.Context(), m, frontend.HTTPOptions{URL: listing(t, answering(200, plainRender)).URL})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := h.Render(t.Context(), hello); err != nil || slices.Contains(got.StopIDs, 612) != want {
			t.Errorf("got %v, %v", got.StopIDs, err)
		}
		_ = os.Remove(filepath.Join(dir, "generation_config.json"))
	}
}

func TestA403IsARouteThatIsSwitchedOff(t *testing.T) {
	h := dial(t, listing(t, answering(403, `{"error": {"message": "disabled"}}`)), frontend.HTTPOptions{})
	_, err := h.Render(t.Context(), hello)
	wantError(t, err, "unsupported", "--enable-scale-out")
	_, err = h.Derender(t.Context(), frontend.Output{Request: hello, IDs: []int{1}})
	wantError(t, err, "unavailable", "--enable-scale-out")
}

func TestHTTPWaitsAsRetryAfterAsks(t *testing.T) {
	t.Parallel()
	var first atomic.Pointer[time.Time]
	h := dial(t, listing(t, func(w http.ResponseWriter, _ *http.Request) {
		first.CompareAndSwap(nil, new(time.Now()))
		if time.Since(*first.Load()) < time.Second {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		fmt.Fprint(w, plainRender)
	}), frontend.HTTPOptions{})
	if _, err := h.Render(t.Context(), hello); err != nil {
		t.Error(err)
	}
}
