package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/target/puppet/puppetfile"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
	"github.com/tokenzero/tokenzero/model"
)

// TestMain is also a server, under any other name than the test's own. It dies of a request that holds "poison".
func TestMain(m *testing.M) {
	if strings.HasSuffix(os.Args[0], ".test") {
		m.Run()
		return
	}
	flags := splitFlags(os.Args[1:])
	if _, err := os.Stat(valueOf(flags, "-m")); err != nil || valueOf(flags, "--typo") != "" {
		fmt.Println("error: unknown argument")
		os.Exit(1)
	}
	http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "poison") {
			fmt.Println("assertion failed")
			os.Exit(134)
		} else if len(body) > 0 {
			time.Sleep(200 * time.Millisecond)
		}
		fmt.Fprintf(w, `{"data": [{"id": "m"}], "build_info": "b7", "pid": %d}`, os.Getpid())
	})
	panic(http.ListenAndServe(valueOf(flags, "--host")+":"+valueOf(flags, "--port"), nil))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path, text string) string {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
		t.Fatal(err)
	}
	return path
}

func start(t *testing.T, program string, args ...string) (*Server, error) {
	path := filepath.Join(t.TempDir(), program)
	if err := os.Symlink(must(os.Executable()), path); err != nil {
		t.Fatal(err)
	}
	s, err := must(Parse(append([]string{path}, args...))).Start(t.Context(), testmodel.Tiny(t), Options{})
	if err == nil {
		t.Cleanup(s.Close)
	}
	return s, err
}

func TestFlagsForParsingStayAndThoseForHardwareGo(t *testing.T) {
	for line, want := range map[string]string{
		"llama-server -ngl 99 --jinja -fa on --host 0.0.0.0 --reasoning-budget -1 --api-key k --new-flag=2": "" +
			"|--jinja --reasoning-budget -1 --new-flag=2",
		"env A=1 uv run vllm serve org/m --revision v2 -tp 8 --gpu_memory_utilization=0.9 --tool-call-parser hermes " +
			"--speculative-config.model x --enable-auto-tool-choice --max-logprobs 5 --tool-strict-level function": "" +
			"org/m@v2|--tool-call-parser hermes --enable-auto-tool-choice --max-logprobs 5 --tool-strict-level function",
		"vllm-rs serve org/m --tokenizer org/t --served-model-name a b -- --python-flag": "org/t|",
		"SGLANG_TOOL_STRICT_LEVEL=2 python3 -m sglang.launch_server --model-path org/m --tp 4 --attention-backend fa3 " +
			"--grammar-backend llguidance --tokenizer-mode slow": "org/m|--grammar-backend llguidance --tokenizer-mode slow",
		"docker run -p {port}:8080 image llama-server --host 0.0.0.0": "|run -p 127.0.0.1:{port}:8080 image llama-server --host 0.0.0.0",
		"other --host 0.0.0.0 --port {port}":                          "|--host 127.0.0.1 --port {port}",
	} {
		c := must(Parse(strings.Fields(line)))
		if got := fmt.Sprint(c.Model, "|", strings.Join(wordsOf(c.kept), " ")); got != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestAConfigFileCountsAsFlags(t *testing.T) {
	template := write(t, filepath.Join(t.TempDir(), "own.jinja"), "{{ 'file' }}")
	config := write(t, filepath.Join(t.TempDir(), "serve.yaml"), "\ufeff"+strings.Join([]string{
		"model: org/m", "host: 0.0.0.0", "tensor_parallel_size: 8", "tool-call-parser: pythonic",
		"enable-auto-tool-choice: true", "trust-remote-code: false", "chat-template: " + template,
		"default-chat-template-kwargs: {enable_thinking: false}",
	}, "\r\n"))
	c := must(Parse([]string{"vllm", "serve", "--config", config, "--tool-call-parser", "hermes"}))
	want := "org/m {{ 'file' }} [--tool-call-parser hermes --chat-template " + template +
		` --default-chat-template-kwargs {"enable_thinking":false} --enable-auto-tool-choice --no-trust-remote-code]`
	if got := fmt.Sprintf("%s %s %s", c.Model, c.Template, wordsOf(c.kept)); got != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}
}

func TestABadCommandIsRefusedBeforeItRuns(t *testing.T) {
	t.Setenv("OLLAMA_MODELS", t.TempDir())
	for line, want := range map[string]string{
		"A=1":                                         "no command",
		"docker run vllm serve m":                     "write {port}",
		"llama-server -m absent.gguf":                 "absent.gguf: no such file",
		"vllm serve --config absent.yaml":             "absent.yaml",
		"ollama run absent":                           "there is no model absent",
		"vllm serve m --chat-template ./absent.jinja": "absent.jinja",
	} {
		if _, err := Parse(strings.Fields(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestTheTemplateIsTheOneThatIsDeployed(t *testing.T) {
	store := t.TempDir()
	gguf := filepath.Join(store, "blobs", "sha256-1")
	must(puppetfile.WriteGGUF(testmodel.Open(t, testenv.TinyModel(), model.Options{Template: "{{ 'header' }}"}), gguf, "", 0))
	file := write(t, filepath.Join(store, "own.jinja"), "{{ 'file' }}")
	for want, flags := range map[string][]string{
		"{{ 'header' }}": nil, "{{ 'file' }}": {"--chat-template-file", file}, "{{ name }}": {"--chat-template", "{{ name }}"},
	} {
		if c := must(Parse(append([]string{"llama-server", "-m", gguf}, flags...))); c.Template != want || c.like != gguf {
			t.Errorf("got %q like %s, want %q", c.Template, c.like, want)
		}
	}

	write(t, filepath.Join(store, "blobs", "sha256-2"), `{"renderer": "r", "parser": "p"}`)
	write(t, filepath.Join(store, "blobs", "sha256-3"), `{"stop": ["<end>"], "temperature": 1}`)
	write(t, filepath.Join(store, "manifests", "host", "library", "mine", "8b"), `{"config": {"digest": "sha256:2"}, "layers": [
		{"mediaType": "application/vnd.ollama.image.model", "digest": "sha256:1"},
		{"mediaType": "application/vnd.ollama.image.params", "digest": "sha256:3"}]}`)
	c := must(Parse([]string{"OLLAMA_MODELS=" + store, "ollama", "run", "--verbose", "mine:8b"}))
	got := strings.Join(c.stored.lines(), "; ")
	if got != `RENDERER r; PARSER p; PARAMETER stop """<end>"""` || c.like != gguf || c.Template != "" {
		t.Errorf("got %s, like %s, with the template %q", got, c.like, c.Template)
	}
}

func TestGemmaGetsTheRendererOfItsSize(t *testing.T) {
	for name, want := range map[string]string{"gemma-4-31B-it": "gemma4-large", "gemma-4-E2B-it": "gemma4-small"} {
		if got := modelfileOf(testmodel.Real(t, "google/"+name), nil).Renderer; got != want {
			t.Errorf("%s gets %s", name, got)
		}
	}
}

// With the puppet's own model_type, SGLang would strip the markers, and be blamed for it.
func TestSGLangIsToldTheModelTypeThatKeepsMarkers(t *testing.T) {
	for family, modelType := range map[string]string{"gpt_oss": "gpt_oss", "qwen3": "llama"} {
		m, err := model.Open(t.Context(), testenv.TinyModel(), model.Options{Family: family})
		if err != nil {
			t.Fatal(err)
		}
		defer m.Close()
		want := `--json-model-override-args '{"model_type":"` + modelType + `"}'`
		if lines := SGLangSteps(m, "puppet").Lines; !strings.Contains(lines, want) {
			t.Errorf("%s: want %s in %s", family, want, lines)
		}
	}
}

func TestEveryServerIsToldToStayOnLoopback(t *testing.T) {
	for _, k := range kinds {
		want := []string{"--host 127.0.0.1"}
		switch {
		case k == ollama:
			want = []string{"OLLAMA_HOST=127.0.0.1:"}
		case k == sgLang:
			want = append(want, "INIT_METHOD_OVERRIDE=file://$(mktemp -d)/")
		case k.way == ourEngine:
			want = append(want, "--data-parallel-address 127.0.0.1")
		}
		lines := k.steps(testmodel.Tiny(t), "p", k.programs[:1], nil).Lines
		if slices.ContainsFunc(want, func(part string) bool { return !strings.Contains(lines, part) }) {
			t.Errorf("want %q in %s", want, lines)
		}
	}
}

func TestTheManualNamesEveryProgram(t *testing.T) {
	page := string(must(os.ReadFile(filepath.Join(testenv.Root(), "docs", "your-server.md"))))
	for _, program := range Programs() {
		if !strings.Contains(page, program) {
			t.Errorf("docs/your-server.md lacks %s", program)
		}
	}
}

func TestOnlyTheRequestThatKillsAServerFails(t *testing.T) {
	s := must(start(t, "llama-server"))
	errs := map[string]*error{"sound": new(error), "also sound": new(error), "poison": new(error)}
	post := func(text string) error {
		_, err := s.FrontEnd.(*frontend.HTTP).Post(t.Context(), openai.ChatRoute, chat.Object().With("x", chat.String(text)))
		return err
	}
	var posts sync.WaitGroup
	for text, err := range errs {
		posts.Go(func() { *err = post(text) })
	}
	posts.Wait()
	if err := cmp.Or(*errs["sound"], *errs["also sound"], post("later")); err != nil {
		t.Errorf("a bystander fails: %v", err)
	}
	killer := *errs["poison"]
	if errors.Is(killer, frontend.ErrUnavailable) ||
		fmt.Sprint(killer) != "the server dies of this request, with exit status 134; its log ends: assertion failed" {
		t.Errorf("got %v", killer)
	}
}

func TestRequestsAtOnceGoToEachCopy(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	s := must(start(t, "llama-server"))
	ask := func(ctx context.Context) (int, error) {
		answer, err := httpjson.Server{URL: s.URL}.Call(ctx, "/", chat.Value{})
		pid, _ := answer.Get("pid").Int()
		return pid, err
	}
	var first, second int
	err := s.share(t.Context(), func(ctx context.Context) error {
		first = must(ask(ctx))
		return s.share(t.Context(), func(ctx context.Context) (err error) { second, err = ask(ctx); return err })
	})
	if err != nil || first == second {
		t.Errorf("the processes %d and %d answer: %v", first, second, err)
	}
}

func TestAServerThatDoesNotStartShowsItsLogAndLeavesNothing(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	_, err := start(t, "llama-server", "--typo", "1")
	if text := fmt.Sprint(err); !strings.Contains(text, "exit status 1") || !strings.HasSuffix(text, "unknown argument") {
		t.Errorf("got %v", err)
	}
	if left := must(os.ReadDir(temporary)); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestWhatIsSavedHoldsNoSecretOrPath(t *testing.T) {
	template := write(t, filepath.Join(t.TempDir(), "mine.jinja"), "{{ messages }}")
	t.Setenv("LLAMA_API_KEY", "s3cret")
	s := must(start(t, "llama-server", "--api-key", "s3cret", "--new-token=s3cret", "--chat-template-file", template,
		"--reasoning-format", "none"))
	about := s.About()
	if want := "llama.cpp b7 with --new-token=HIDDEN --chat-template-file mine.jinja --reasoning-format none"; about.String() != want {
		t.Errorf("got %s", about)
	}
	if steps := s.Steps().Lines; strings.Contains(steps, "s3cret") || strings.Contains(steps, os.TempDir()) {
		t.Errorf("the steps are %s", steps)
	}
	if len(about.Cures) != 1 || about.Cures[0].Advice != "Start the server without --reasoning-format none." {
		t.Errorf("the cures are %v", about.Cures)
	}
	other := must(start(t, "other", "s3cret", "-m", "{model}", "--host", "localhost", "--port", "{port}", "--parser", "p"))
	if got := other.About().String(); got != "other with --parser p" || !isDir(other.Puppet) {
		t.Errorf("got %s on %s", got, other.Puppet)
	}
}

func TestAPortThatIsOpenOnAFurtherAddressIsNoticed(t *testing.T) {
	for address, want := range map[string]bool{"127.0.0.1:0": false, "127.0.0.2:0": true} {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			t.Skipf("needs a second address of loopback: %v", err)
		}
		if _, port, _ := net.SplitHostPort(listener.Addr().String()); listensEverywhere(port) != want {
			t.Errorf("for %s, want %t", address, want)
		}
		listener.Close()
	}
}
