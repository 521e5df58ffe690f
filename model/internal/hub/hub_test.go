package hub

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

// serveHub starts a hub with org/m at two revisions. A fault may answer a request in its place. It returns the cache.
func serveHub(t *testing.T, fault func(http.ResponseWriter, *http.Request) bool) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		revision, listing := strings.CutPrefix(r.URL.Path, "/api/models/org/m/revision/")
		file, resolving := strings.CutPrefix(r.URL.Path, "/org/m/resolve/")
		switch commit := map[string]string{"main": "c2", "refs/pr/1": "c1", "c1": "c1"}[revision]; {
		case fault != nil && fault(w, r):
		case listing && commit != "":
			fmt.Fprintf(w, `{"sha": %q, "siblings": [{"rfilename": "config"}, {"rfilename": "sub/template"}, {"rfilename": "weights"}]}`, commit)
		case resolving:
			w.Header().Set("Etag", `W/"`+strings.ReplaceAll(file, "/", "-")+`"`)
			w.Header().Set("Content-Length", strconv.Itoa(len(file)))
			fmt.Fprint(w, file)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	home := t.TempDir()
	for _, name := range []string{"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE", "HF_TOKEN_PATH"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	t.Setenv("HF_HOME", "~/hf")
	t.Setenv("HF_TOKEN", "a-test-token")
	t.Setenv("HF_ENDPOINT", server.URL)
	t.Setenv("HF_HUB_ETAG_TIMEOUT", "")
	t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "")
	before := retry
	retry.Pause, retry.Tries = 0, 3
	t.Cleanup(func() { retry = before })
	return filepath.Join(home, "hf", "hub", "models--org--m")
}

func get(t *testing.T, revision string) (string, error) {
	return Snapshot(t.Context(), Request{"org/m", cmp.Or(revision, "main"), []string{"config", "sub/template", "absent"}, []string{"config"}})
}

func wantSnapshot(t *testing.T, revision, commit string) string {
	t.Helper()
	dir, err := get(t, revision)
	if data, _ := os.ReadFile(filepath.Join(dir, "sub/template")); err != nil || string(data) != commit+"/sub/template" {
		t.Fatalf("revision %q: got %q, %v", revision, data, err)
	}
	return dir
}

func wantError(t *testing.T, text string, notFound bool) {
	t.Helper()
	_, err := get(t, "")
	if _, absent := errors.AsType[*NotFoundError](err); err == nil || !strings.Contains(err.Error(), text) || absent != notFound {
		t.Fatalf("got %v; want %q, not found: %t", err, text, notFound)
	}
}

func TestRevisionsAreCachedInPythonsLayout(t *testing.T) {
	cache := serveHub(t, nil)
	for _, offline := range []string{"0", "1"} {
		t.Setenv("HF_HUB_OFFLINE", offline)
		wantSnapshot(t, "", "c2")
		wantSnapshot(t, "refs/pr/1", "c1")
		wantSnapshot(t, "c1", "c1")
	}
	ref, _ := os.ReadFile(filepath.Join(cache, "refs/main"))
	link, _ := os.Readlink(filepath.Join(cache, "snapshots/c2/config"))
	if string(ref) != "c2" || link != "../../blobs/c2-config" || exists(filepath.Join(cache, "snapshots/c2/weights")) {
		t.Errorf("refs/main is %q, and config links to %q", ref, link)
	}
}

func TestAServersRefStaysOnItsWeights(t *testing.T) {
	ref := filepath.Join(serveHub(t, nil), "refs/main")
	wantSnapshot(t, "c1", "c1")
	if err := errors.Join(os.MkdirAll(filepath.Dir(ref), 0o777), os.WriteFile(ref, []byte("c1"), 0o666)); err != nil {
		t.Fatal(err)
	}
	for _, offline := range []string{"0", "1"} {
		t.Setenv("HF_HUB_OFFLINE", offline)
		wantSnapshot(t, "", "c2")
	}
	if commit, _ := os.ReadFile(ref); string(commit) != "c1" {
		t.Errorf("refs/main has moved to %q", commit)
	}
}

func TestABrokenDownloadIsNeverKept(t *testing.T) {
	for name, breakOff := range map[string]func(http.ResponseWriter, *http.Request){
		"short of its own length": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "9")
			fmt.Fprint(w, "c2")
		},
		"short of HEAD's length": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "c2") },
		"stalled": func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, "c2")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		},
	} {
		t.Run(name, func(t *testing.T) {
			var broken atomic.Int32
			cache := serveHub(t, func(w http.ResponseWriter, r *http.Request) bool {
				if r.Method != http.MethodGet || path.Base(r.URL.Path) != "config" || broken.Add(1) > 2 {
					return false
				}
				breakOff(w, r)
				return true
			})
			t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "1")
			retry.Tries = 1
			wantError(t, "config: the download broke off", false)
			_ = filepath.WalkDir(cache, func(name string, entry fs.DirEntry, _ error) error {
				if entry != nil && !entry.IsDir() {
					t.Errorf("%s was kept", name)
				}
				return nil
			})
			retry.Pause, retry.Tries = 0, 3
			wantSnapshot(t, "", "c2") // on its second try
		})
	}
}

func TestATruncatedFileInTheCacheIsReplaced(t *testing.T) {
	serveHub(t, nil)
	if err := os.Truncate(filepath.Join(wantSnapshot(t, "", "c2"), "sub/template"), 3); err != nil {
		t.Fatal(err)
	}
	wantSnapshot(t, "", "c2")
}

func TestAPartialSnapshotIsNotTakenOffline(t *testing.T) {
	cache := serveHub(t, nil)
	dir := wantSnapshot(t, "", "c2")
	t.Setenv("HF_HUB_OFFLINE", "1")
	change := func(errs ...error) {
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
	}
	write := func(name, text string) error {
		name = filepath.Join(cache, name)
		return errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600))
	}
	change(os.Remove(filepath.Join(dir, "config")))
	wantError(t, "lacks config;", false)

	// The rest are caches that Python filled.
	change(os.RemoveAll(filepath.Join(cache, "info")))
	wantError(t, "lacks config;", false)
	change(write(".no_exist/c2/config", ""))
	wantSnapshot(t, "", "c2")
	change(write("trees/c2.json", `{"files": {"absent": {"size": 1}}}`))
	wantError(t, "lacks absent;", false)
}

func TestOnlyAnAbsentModelIsNotFound(t *testing.T) {
	for _, c := range []struct {
		status, tries int
		header, want  string
		notFound      bool
	}{
		{404, 1, "", "404", true},
		{401, 1, "", "needs HF_TOKEN", true},
		{429, 3, "", "429 Too Many Requests", false},
		{429, 1, `"api";r=0;t=250`, "try again in 4m10s", false},
		{503, 3, "", "503", false},
	} {
		var tries atomic.Int32
		serveHub(t, func(w http.ResponseWriter, _ *http.Request) bool {
			tries.Add(1)
			w.Header().Set("RateLimit", c.header)
			w.WriteHeader(c.status)
			return true
		})
		wantError(t, c.want, c.notFound)
		if int(tries.Load()) != c.tries {
			t.Errorf("%+v: %d tries", c, tries.Load())
		}
	}
}

func TestASilentHubGivesWayToTheCache(t *testing.T) {
	var silent atomic.Bool
	cache := serveHub(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if silent.Load() {
			<-r.Context().Done()
		}
		return silent.Load()
	})
	wantSnapshot(t, "", "c2")
	silent.Store(true)
	t.Setenv("HF_HUB_ETAG_TIMEOUT", "1")
	wantSnapshot(t, "", "c2")
	if err := os.RemoveAll(cache); err != nil {
		t.Fatal(err)
	}
	wantError(t, "silent for 1s", false)
}

func TestALargeFileComesFromACDNThatSeesNoToken(t *testing.T) {
	cdn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "c2/sub/template", r.Header.Get("Authorization"))
	}))
	defer cdn.Close()
	serveHub(t, func(w http.ResponseWriter, r *http.Request) bool {
		if path.Base(r.URL.Path) != "template" {
			return false
		}
		if r.Header.Get("Authorization") != "Bearer a-test-token" {
			t.Error("the hub got no token")
		}
		w.Header().Set("X-Linked-Etag", `"large"`)
		w.Header().Set("X-Linked-Size", "15")
		http.Redirect(w, r, cdn.URL, http.StatusFound)
		return true
	})
	wantSnapshot(t, "", "c2")
}
