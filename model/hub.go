package model

import (
	"cmp"
	"context"

	"github.com/tokenzero/tokenzero/model/internal/hub"
)

// fromHub returns the snapshot of a revision in the hub's cache, with the files that we read and no weights.
func fromHub(ctx context.Context, name, revision string) (folder, error) {
	usual := []string{tokenizerConfig, modelConfig, generationConfig}
	dir, err := hub.Snapshot(ctx, hub.Request{
		Name: name, Revision: cmp.Or(revision, "main"), Usual: usual,
		Files: append(usual, tokenizerJSON, tiktokenModel, specialTokensMap,
			templateFile, templateJSON, toolTemplateFile),
	})
	if err == nil && folder(dir).tokenizerFile() == "" {
		err = &hub.NotFoundError{Reason: errNoTokenizer.Error()}
	}
	return folder(dir), err
}
