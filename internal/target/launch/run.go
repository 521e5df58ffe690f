package launch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/samber/lo"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/proc"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/base/shell"
	"github.com/tokenzero/tokenzero/internal/target/vllmengine"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// run starts the process, and waits until it serves.
func (s *instance) run() error {
	state, stateErr := os.MkdirTemp(s.dir, "")
	handshake, err := FreePort()
	if err = errors.Join(stateErr, err); err != nil {
		return err
	}
	fill := strings.NewReplacer(append(placeholders(s.model, s.served()),
		"{port}", s.port, "{handshake}", handshake, "{state}", state)...)
	words := s.line(fill, s.kept)
	cmd := exec.Command(words[0], words[1:]...)
	ours := slices.Concat(s.privateFolders(), strings.Fields(s.kind.env))
	if !s.known {
		ours = append([]string{"TMPDIR={state}"}, s.env...) // those may hold {port}
	}
	cmd.Env = append(s.environment(), filled(fill, ours)...)
	if s.restarts == 0 && s == s.instances[0] {
		s.say(fill)
	}
	process, err := proc.Start(s.ctx, cmd)
	if err != nil {
		return fmt.Errorf("%s did not start: %w", s.kind.name, err)
	}
	s.process = process
	if err := s.await(cmd, "127.0.0.1:"+handshake); s.ctx.Err() != nil {
		return s.ctx.Err()
	} else if err != nil {
		process.Stop()
		return fmt.Errorf("%s did not start: %w\nthe end of its log:\n%s", s.kind.name, err, s.logTail(25, 300))
	}
	return nil
}

// line returns the command with these of the user's flags. Those of a known server are left as they
// are: a template among them may well hold {name}.
func (s *instance) line(fill *strings.Replacer, flags []flag) []string {
	if !s.known {
		place := strings.NewReplacer("{model}", s.served(), "{port}", s.port)
		return filled(place, slices.Concat(s.program, wordsOf(flags)))
	}
	return slices.Concat(s.program, filled(fill, strings.Fields(s.kind.args)), wordsOf(flags))
}

// privateFolders keeps a server's sockets and caches in our temporary folder. A wrapper, or the shim
// of a version manager, needs the user's own home.
func (s *Server) privateFolders() []string {
	path, _ := exec.LookPath(s.program[0])
	wrapper := s.program[:len(s.program)-s.own]
	isPython := len(wrapper) == 1 && strings.HasPrefix(filepath.Base(path), "python")
	if len(wrapper) > 0 && !isPython || strings.Contains(path, "/shims/") {
		return []string{"TMPDIR={state}"}
	}
	env := []string{"TMPDIR={state}", "XDG_CACHE_HOME={state}"}
	if home, err := os.UserHomeDir(); err == nil && s.getenv("PYTHONUSERBASE") == "" {
		env = append(env, "PYTHONUSERBASE="+filepath.Join(home, ".local"))
	}
	return append(env, "HOME={state}")
}

func filled(fill *strings.Replacer, words []string) []string {
	return lo.Map(words, func(word string, _ int) string { return fill.Replace(word) })
}

func (s *instance) say(fill *strings.Replacer) {
	if s.options.Log == nil {
		return
	}
	words := append(filled(fill, strings.Fields(s.kind.env)), s.line(fill, s.printableFlags())...)
	fmt.Fprintln(s.options.Log, "running:", safetext.Line(shell.Line(words)))
	if len(s.instances) > 1 {
		fmt.Fprintf(s.options.Log, "%d copies of it share the requests, each on a port of its own\n", len(s.instances))
	}
	if len(s.lost) > 0 {
		names := lo.Map(s.lost, func(f flag, _ int) string { return f.name })
		fmt.Fprintln(s.options.Log, "replaced or left out:", strings.Join(names, " "))
	}
}

// await returns once the server answers requests.
func (s *instance) await(cmd *exec.Cmd, handshake string) error {
	if s.kind.way == ourEngine {
		if err := s.joinAsEngine(handshake); err != nil {
			return err
		}
	}
	if err := s.process.Await(s.ctx, StartTimeout, s.ready); err != nil {
		return err
	}
	if !s.known && listensEverywhere(s.port) {
		return errors.New("it listens on every interface; add its flag for listening on 127.0.0.1")
	}
	s.version = s.askVersion(cmd)
	if s.kind == ollama {
		return s.createInOllama(cmd.Env)
	}
	return nil
}

func (s *instance) joinAsEngine(handshake string) (err error) {
	listens := func(ctx context.Context) error { return vllmengine.Listens(ctx, handshake) }
	err = s.process.Await(s.ctx, StartTimeout, listens)
	switch {
	case err != nil:
	case s.engine != nil:
		err = s.engine.Rejoin(s.ctx, handshake)
	default:
		s.engine, err = vllmengine.Open(s.ctx, s.model, handshake, s.options.HTTP)
	}
	return err
}

func (s *instance) call(ctx context.Context, route string, body chat.Value) (chat.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return httpjson.Server{URL: s.url(), APIKey: s.options.HTTP.APIKey}.Call(ctx, route, body)
}

// ready takes any answer for a yes but that of a server that is still loading.
func (s *instance) ready(ctx context.Context) error {
	_, err := s.call(ctx, s.kind.ready, chat.Value{})
	status, answered := errors.AsType[*httpjson.StatusError](err)
	if errors.Is(err, httpjson.ErrNonsense) || answered && status.Status < http.StatusInternalServerError {
		return nil
	}
	return err
}

// generates returns the server's error for the simplest chat request.
func (s *instance) generates(name string) error {
	body := chat.MustParse(`{"messages": [{"role": "user", "content": "Hello."}], "max_tokens": 1}`)
	_, err := s.call(s.ctx, openai.ChatRoute, body.With("model", chat.String(name)))
	return err
}

// logTail returns the log's last lines, without the names of our folder and the user's.
func (s *instance) logTail(lines, width int) string {
	text := strings.ReplaceAll(s.process.Log.Tail(lines), s.dir+"/", "")
	if home, _ := os.UserHomeDir(); len(home) > 1 {
		text = strings.ReplaceAll(text, home+"/", "~/")
	}
	all := strings.Split(text, "\n")
	for i, line := range all {
		all[i] = safetext.Head(line, width)
	}
	return strings.Join(all, "\n")
}

// FreePort returns a port of loopback on which nothing listens.
func FreePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}

// listensEverywhere reports whether a port is taken on another address of loopback too.
func listensEverywhere(port string) bool {
	listener, err := net.Listen("tcp", "127.0.0.2:"+port)
	if err == nil {
		_ = listener.Close()
	}
	return errors.Is(err, syscall.EADDRINUSE)
}
