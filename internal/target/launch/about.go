package launch

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/proc"
	"github.com/tokenzero/tokenzero/internal/base/shell"
	"github.com/tokenzero/tokenzero/report"
)

var versionNumber = regexp.MustCompile(`\d+\.\d+\S*`)

// askVersion returns "" if the server does not tell.
func (s *instance) askVersion(server *exec.Cmd) string {
	if s.kind.versionRoute != "" {
		answer, _ := s.call(s.ctx, s.kind.versionRoute, chat.Value{})
		return answer.Get(s.kind.versionKey).Text()
	} else if !s.known {
		return ""
	}
	output, _ := s.runBeside(server.Env, "--version") // the route of vllm-rs gives its engine's version, which is ours
	return versionNumber.FindString(output)
}

// runBeside runs the server's program with other arguments, and returns the end of its output.
func (s *Server) runBeside(env []string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(s.ctx, 2*time.Minute)
	defer cancel()
	words := slices.Concat(s.program[:len(s.program)-s.own+1], args)
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Env = env
	process, err := proc.Start(ctx, cmd)
	if err != nil {
		return "", err
	}
	if state := process.State(); !state.Success() {
		err = fmt.Errorf("%s %s ended with %s: %s", s.kind.name, args[0], state, process.Log.Tail(1))
	}
	return process.Log.Tail(5), err
}

// About returns what a report keeps of the server. It holds no secret and no path.
func (s *Server) About() *report.Server {
	first := s.instances[0]
	first.turn.RLock()
	defer first.turn.RUnlock()
	about := &report.Server{Name: s.kind.name, Version: first.version, Flags: s.settings()}
	for _, f := range s.publicFlags() {
		about.Flags = append(about.Flags, shell.Line(f.words()))
	}
	if s.kind == ollama {
		about.Flags = append(about.Flags, s.modelfile().summary()...)
	}
	if s.Template != "" {
		about.Template = digest(s.Template)
	}
	for _, c := range s.kind.cures {
		if advice := c.advice(s.kept); advice != "" {
			about.Cures = append(about.Cures, report.Cure{Causes: strings.Fields(c.causes), Advice: advice})
		}
	}
	return about
}

func digest(text string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(text))) }

// advice returns "" if the command has the cure already.
func (c cure) advice(flags []flag) string {
	wanted := splitFlags(strings.Fields(c.with + c.without))[0]
	has := slices.ContainsFunc(flags, func(f flag) bool {
		return f.key() == wanted.name && (wanted.values == nil || slices.Equal(f.values, wanted.values))
	})
	switch {
	case c.with != "" && has:
		return "Start the server without " + c.with + "."
	case c.without != "" && !has:
		return "Start the server with " + c.without + "."
	}
	return ""
}

// Notes returns what a report must add about how the server was run.
func (s *Server) Notes() (notes []string) {
	if s.kind.way == ggufPuppet && s.like == "" {
		notes = append(notes, "the command names no GGUF file, so the puppet has the tokenizer and template of --model")
	}
	if slices.ContainsFunc(s.instances, (*instance).restarted) {
		notes = append(notes, "the server died during the run, and was started again")
	}
	return notes
}
