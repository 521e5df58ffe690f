//go:build peers && peers_full

package peers

import "testing"

func TestPuppetsOnSGLang(t *testing.T) {
	runPuppets(t, puppetRun{"sglang", startSGLangPython, "Qwen/Qwen3-0.6B", map[string]string{
		"template rejected-with-reasoning": `"\n\n"`,
		"chunking cut-call-closed":         "as if it were whole",
	}, nil}, puppetRun{"sglang-rust", startSGLangRust, "Qwen/Qwen3-0.6B", nil, nil})
}
