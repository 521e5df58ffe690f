package hub

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// settings are huggingface_hub's environment variables, read as it reads them.
type settings struct {
	endpoint, cache, token         string
	offline                        bool
	answerTimeout, downloadTimeout time.Duration
}

func readSettings() settings {
	userCache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), "~/.cache")
	home := expand(cmp.Or(os.Getenv("HF_HOME"), filepath.Join(userCache, "huggingface")))
	tokenPath := expand(cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(home, "token")))
	saved, _ := os.ReadFile(tokenPath) // public models need none
	cache := cmp.Or(os.Getenv("HF_HUB_CACHE"), os.Getenv("HUGGINGFACE_HUB_CACHE"), filepath.Join(home, "hub"))
	token := cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"), string(saved))
	offline := cmp.Or(os.Getenv("HF_HUB_OFFLINE"), os.Getenv("TRANSFORMERS_OFFLINE"))
	return settings{
		endpoint:        strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"),
		cache:           expand(cache),
		token:           strings.TrimSpace(token),
		offline:         slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(offline)),
		answerTimeout:   timeout("HF_HUB_ETAG_TIMEOUT"),
		downloadTimeout: timeout("HF_HUB_DOWNLOAD_TIMEOUT"),
	}
}

// expand replaces a leading ~ and each $VARIABLE, which Docker and .env files leave as they are.
func expand(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, _ := os.UserHomeDir()
		path = home + path[1:]
	}
	return os.Expand(path, func(name string) string { return cmp.Or(os.Getenv(name), "$"+name) })
}

func timeout(variable string) time.Duration {
	seconds, _ := strconv.Atoi(os.Getenv(variable))
	return time.Duration(cmp.Or(max(seconds, 0), 10)) * time.Second
}
