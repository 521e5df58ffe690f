package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// MoreModels returns the folder of further chat templates, each a model's folder with a stand-in
// tokenizer. It is more-models, beside the folder of real models.
func MoreModels(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(Models(t), "..", "more-models")
	if _, err := os.Stat(dir); err != nil {
		Missing(t, "needs further chat templates at "+dir)
	}
	return dir
}
