//go:build peers

package peers

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/hexops/autogold/v2"
)

// A run is check on one server and model. testdata/checks locks what it finds.
type run struct {
	server, model, tier string
	// known are errors that no update of the lock may lose: "CHECK KIND", and a part of the message.
	known map[string]string
}

// One model for each way in: a puppet, our engine, and the render route.
func TestTheCoreCases(t *testing.T) {
	lockRuns(t,
		run{"llama-cpp", qwen35, "core", map[string]string{
			"values value-changed (outer-whitespace)": "loses leading whitespace",
			"engaged no-call (named-choice)":          "a turn without a call",
			"template rejected (boolean)":             `"True"`,
		}},
		run{"vllm-rs", qwen3, "core", nil},
		run{"vllm-rs-render", qwen35, "core", nil},
	)
}

// lockRuns compares each run with its golden file. After -update, read each new error: -v prints them.
func lockRuns(t *testing.T, runs ...run) {
	t.Parallel()
	for _, r := range runs {
		name := r.server + "-" + path.Base(r.model) + "-" + r.tier
		t.Run(name, func(t *testing.T) {
			t.Parallel() // one server leaves about a core idle
			v := checked(t, r.model, []string{"--tier", r.tier}, serverCommand(t, r.server, r.model))
			found := v.errorsOf()
			for kind, part := range r.known {
				if !strings.Contains(found[kind], part) {
					t.Errorf("no error %q says %q; got %q", kind, part, found[kind])
				}
			}
			lock := "cases judged:\n" + judged(t, v) + "errors:\n"
			for _, kind := range slices.Sorted(maps.Keys(found)) {
				t.Logf("%s: %s", kind, found[kind])
				lock += kind + "\n"
			}
			autogold.ExpectFile(t, autogold.Raw(lock), autogold.Dir("testdata/checks"), autogold.Name(name))
		})
	}
}

// judged counts the cases of each check that were not skipped, so that a run which sees less cannot match its lock.
func judged(t *testing.T, v verdict) (lines string) {
	counts := map[string]int{}
	for _, result := range v.Results {
		if result.Skipped == "" {
			counts[result.Check]++
		}
	}
	if counts["template"] == 0 && counts["values"] == 0 {
		t.Fatalf("no call was judged:\n%s", v.text)
	}
	for _, check := range slices.Sorted(maps.Keys(counts)) {
		lines += fmt.Sprintln(check, counts[check])
	}
	return lines
}
