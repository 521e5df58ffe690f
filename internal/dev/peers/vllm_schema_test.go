//go:build peers && peers_full

package peers

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/check"
	"github.com/tokenzero/tokenzero/finding"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/model"
)

func TestSchemaProbesFindTheFaultsOfVLLMRust(t *testing.T) {
	t.Parallel()
	for _, want := range []struct{ model, variant, cause, message string }{
		{"Qwen/Qwen3-0.6B", "keyword/maxLength", "valid-refused (escape, engine)", `maxLength on a string forbids the escape \n`},
		{"tencent/Hy3", "keyword/integer", "untyped-values (format)", "type at /port is not enforced"},
		{"Qwen/Qwen3.5-4B", "whitespace/no-arguments", "endless-whitespace (engine)", `takes "\n" 2000 times`},
	} {
		t.Run(filepath.Base(want.model), func(t *testing.T) {
			m, err := model.Open(t.Context(), want.model, model.Options{Dir: testenv.Models(t)})
			if err != nil {
				t.Fatal(err)
			}
			defer m.Close()
			server, err := frontend.NewHTTP(t.Context(), m, frontend.HTTPOptions{URL: VLLMRust(t, m, "parameter")})
			if err != nil {
				t.Fatal(err)
			}
			results, err := check.Run(t.Context(), check.Options{
				Model: m, FrontEnd: server, Only: []string{"schema"},
				Keep: func(_, name string) bool { return strings.HasSuffix(name, "/"+want.variant) },
			})
			if err != nil {
				t.Fatal(err)
			}
			if !slices.ContainsFunc(results[0].Findings, func(f finding.Finding) bool {
				return f.Kind().String() == want.cause && strings.Contains(f.Message, want.message)
			}) {
				t.Errorf("no %s that says %q in %+v", want.cause, want.message, results[0])
			}
		})
	}
}
