package launch

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/target/puppet/puppetfile"
	"github.com/tokenzero/tokenzero/internal/target/vllmengine"
	"github.com/tokenzero/tokenzero/model"
)

// StartTimeout is how long a server may take until it serves.
const StartTimeout = 10 * time.Minute

// Options say how a server is started and asked.
type Options struct {
	// HTTP gives the timeout and the concurrency. Its key and served model count only for a server that we do not know.
	HTTP frontend.HTTPOptions
	// Tokens is the longest output that a puppet must be able to write. With 0 it is the smallest.
	Tokens int
	// Log is told what is run. It may be nil.
	Log io.Writer
}

// A Server is a running server with a stand-in for its model. It is safe for concurrent use.
type Server struct {
	// FrontEnd is what package check takes.
	FrontEnd any
	// URL is where it listens.
	URL string
	// Puppet is the file or folder that it serves until [Server.Close], or "" if it has no puppet.
	Puppet string

	*Command
	ctx     context.Context
	model   *model.Model
	options Options
	dir     string // temporary
	engine  *vllmengine.FrontEnd
	closing sync.Once
	cancel  context.CancelFunc

	instances []*instance
}

// Start runs the command for m, and waits until it serves. The caller closes the server, which also ends when ctx does.
func (c *Command) Start(ctx context.Context, m *model.Model, options Options) (*Server, error) {
	dir, err := os.MkdirTemp("", "tokenzero-")
	if err != nil {
		return nil, err
	}
	s := &Server{Command: c, model: m, options: options, dir: dir}
	s.ctx, s.cancel = context.WithCancel(ctx)
	if err = s.addInstances(); err == nil {
		running.Store(s, nil)
		err = s.open()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) open() (err error) {
	s.options.HTTP.URL, s.options.HTTP.Guard = s.URL, nil
	if s.known {
		s.options.HTTP.APIKey, s.options.HTTP.ServedModel = "", ""
	}
	if err := s.writePuppet(); err != nil {
		return err
	}
	if err := s.runInstances(); err != nil {
		return err
	}
	if s.engine != nil {
		s.FrontEnd, s.engine.Guard = s.engine, s.instances[0].guard
		return nil
	}
	guarded := s.options.HTTP
	guarded.Guard = s.share
	s.FrontEnd, err = frontend.NewHTTP(s.ctx, s.model, guarded)
	return err
}

// Close ends the server and all that it has started, and removes its files. Closing twice is safe.
func (s *Server) Close() {
	s.closing.Do(func() {
		s.cancel()
		for _, i := range s.instances {
			i.stop()
		}
		_ = os.RemoveAll(s.dir) // nothing of the user's is in it
		running.Delete(s)
	})
}

var running sync.Map // its keys are the servers that are not closed

// CloseAll closes every server, for a program that must exit without waiting for those who started them.
func CloseAll() {
	for s := range running.Range {
		s.(*Server).Close()
	}
}

func (s *Server) writePuppet() (err error) {
	switch {
	case s.kind == ollama:
		s.Puppet = filepath.Join(s.dir, "puppet.gguf")
		err = puppetfile.WriteForOllama(s.model, s.Puppet, s.like, s.options.Tokens)
	case s.kind.way == ggufPuppet:
		s.Puppet = filepath.Join(s.dir, "puppet.gguf")
		_, err = puppetfile.WriteGGUF(s.model, s.Puppet, s.like, s.options.Tokens)
	case s.kind.way == folderPuppet:
		deployed := s.model
		if isDir(s.Model) && s.Model != s.model.Folder() { // --model names another copy
			if deployed, err = model.Open(s.ctx, s.Model, model.Options{}); err != nil {
				return err
			}
			defer deployed.Close()
		}
		s.Puppet = filepath.Join(s.dir, "puppet")
		err = puppetfile.WriteFolder(deployed, s.Puppet, s.options.Tokens)
	}
	return err
}

// served returns what the server is given as its model.
func (s *Server) served() string {
	switch {
	case s.Puppet != "":
		return s.Puppet
	case isDir(s.Model): // vLLM chooses parsers by this name
		return s.Model
	}
	return s.model.Folder()
}
