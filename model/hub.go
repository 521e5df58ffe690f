package model

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gomlx/go-huggingface/hub"

	"github.com/tokenzero/tokenzero/internal/atomicfile"
)

// fromHub returns the model's snapshot in the hub's cache, which Python's
// client shares. Like that client, it makes do with the cache when offline.
func fromHub(ctx context.Context, name string) (folder, error) {
	home := hubHome()
	cache := cmp.Or(os.Getenv("HF_HUB_CACHE"), filepath.Join(home, "hub"))
	repo := filepath.Join(cache, "models--"+strings.ReplaceAll(name, "/", "--"))
	ref := filepath.Join(repo, "refs", "main")

	err := errors.New("HF_HUB_OFFLINE is set")
	if !slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(os.Getenv("HF_HUB_OFFLINE"))) {
		// The client takes no context. Files appear whole or not at all, so it can be left behind.
		done := make(chan error, 1)
		go func() { done <- download(name, home, cache, ref) }()
		select {
		case err = <-done:
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	commit, _ := os.ReadFile(ref) // without it, there is no snapshot either
	if f := folder(filepath.Join(repo, "snapshots", strings.TrimSpace(string(commit)))); f.tokenizerFile() != "" {
		return f, nil
	}
	return "", err
}

func hubHome() string {
	user, _ := os.UserHomeDir()
	caches := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(user, ".cache"))
	return cmp.Or(os.Getenv("HF_HOME"), filepath.Join(caches, "huggingface"))
}

// download brings the files that we read, and no weights, into the cache, and then points ref at them.
func download(name, home, cache, ref string) error {
	saved, _ := os.ReadFile(cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(home, "token"))) // public models need none
	repo := hub.New(name).WithCacheDir(cache).WithAuth(cmp.Or(os.Getenv("HF_TOKEN"), strings.TrimSpace(string(saved))))
	repo.Verbosity = 0
	if err := repo.DownloadInfo(true); err != nil {
		return briefly(err)
	}
	if !repo.HasFile(tokenizerJSON) && !repo.HasFile(tiktokenModel) {
		return errNoTokenizer
	}
	for _, file := range []string{
		tokenizerJSON, tiktokenModel, tokenizerConfig, specialTokensMap,
		modelConfig, generationConfig, templateFile, templateJSON, toolTemplateFile,
	} {
		if !repo.HasFile(file) {
			continue
		}
		if _, err := repo.DownloadFile(file); err != nil {
			return briefly(err)
		}
	}
	return atomicfile.Write(ref, []byte(repo.Info().CommitHash))
}

// briefly keeps the root cause of one of the client's long errors.
func briefly(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	if strings.Contains(line, "401") || strings.Contains(line, "403") {
		line += "; a gated or private model needs HF_TOKEN"
	}
	return errors.New(line)
}
