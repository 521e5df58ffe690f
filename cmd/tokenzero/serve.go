package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/server/engine"
	"github.com/tokenzero/tokenzero/internal/server/serve"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/model"
	"github.com/tokenzero/tokenzero/transcript"
)

func init() { register("serve", "Run the reference front end.", &serveCommand{}) }

type serveCommand struct {
	modelFlags
	Host            string             `default:"127.0.0.1" help:"The address to listen on. There is no authentication."`
	Port            uint16             `default:"8000" help:"The port to listen on; 0 takes a free one."`
	ServedModel     string             `placeholder:"NAME" help:"The name to list the model under. The default is its own."`
	ToolStrictLevel family.StrictLevel `default:"auto" placeholder:"LEVEL" help:"What the grammar enforces for tools without strict: auto (as little as the request allows; the default), function (the name) or parameter (the whole schema)."`
	AssistantHeader string             `placeholder:"TEXT" help:"For sessions, the text that opens an assistant's turn, such as <|im_start|>assistant\\n. By default it is found in the template."`

	Engine    string `enum:"playback,llama.cpp,vllm" default:"playback" group:"Engine" help:"Where tokens come from: playback (made-up answers, no weights), llama.cpp or vllm."`
	EngineURL string `name:"engine-url" placeholder:"URL" group:"Engine" help:"The server of llama.cpp or vLLM. Its key is read from TOKENZERO_API_KEY."`
	Cases     string `placeholder:"FILE" group:"Engine" help:"A case file to play back. The default is the shipped cases of the model's family."`
	Case      string `placeholder:"NAME" group:"Engine" help:"The one case of that file to answer every request with."`
	Chunks    []int  `placeholder:"N" group:"Engine" help:"Tokens in each streamed chunk of playback: 3,1 sends three, then one, and repeats; 0 is all the rest. The default is 1."`

	MaxBodyBytes       int           `default:"16777216" group:"Limits" help:"The largest request body; a larger one gets 413."`
	MaxConcurrent      int           `default:"512" group:"Limits" help:"Requests at once; more get 429."`
	MaxModelLen        int           `default:"262144" group:"Limits" help:"Tokens of a prompt with its answer, and of one session."`
	MaxStoredResponses int           `default:"1024" group:"Limits" help:"Responses kept for previous_response_id."`
	MaxSessions        int           `default:"256" group:"Limits" help:"Sessions kept."`
	DrainTimeout       time.Duration `default:"30s" group:"Limits" help:"How long running requests may take after SIGTERM."`
}

func (c *serveCommand) Help() string {
	return "Examples:\n\n\ttokenzero serve --model Qwen/Qwen3-0.6B --port 8000\n" +
		"\ttokenzero serve --model Qwen/Qwen3-0.6B --engine llama.cpp --engine-url http://127.0.0.1:8080"
}

func (c *serveCommand) Validate() error {
	playback := c.Engine == "playback"
	switch {
	case playback && c.EngineURL != "":
		return errors.New("--engine-url needs --engine llama.cpp or --engine vllm")
	case !playback && (c.Cases != "" || c.Chunks != nil):
		return errors.New("--cases and --chunks are for --engine playback")
	case c.Case != "" && c.Cases == "":
		return errors.New("--case needs --cases")
	case slices.ContainsFunc(c.Chunks, func(n int) bool { return n < 0 }):
		return errors.New("--chunks: want sizes from 0")
	case min(c.MaxBodyBytes, c.MaxConcurrent, c.MaxModelLen, c.MaxStoredResponses, c.MaxSessions) <= 0,
		c.DrainTimeout <= 0:
		return errors.New("each limit must be above 0")
	}
	if err := (httpjson.Server{URL: c.EngineURL}).Check(); !playback && err != nil {
		return fmt.Errorf("--engine-url: %w", err)
	}
	return nil
}

func (c *serveCommand) Run(ctx context.Context) error {
	m, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer m.Close()
	if _, err := m.Encode(""); err != nil { // loads the tokenizer, which the first client should not wait for
		return err
	}
	c.sayFamily(m)
	e, err := c.engine(m)
	if err != nil {
		return err
	}
	names := []string{m.Name(), c.Model}
	if c.ServedModel != "" {
		names = slices.Insert(names, 0, c.ServedModel)
	}
	server, err := serve.New(serve.Options{
		Model: m, Engine: e, Names: names, StrictLevel: c.ToolStrictLevel,
		MaxBodyBytes: c.MaxBodyBytes, MaxConcurrent: c.MaxConcurrent, MaxModelLen: c.MaxModelLen,
		MaxStoredResponses: c.MaxStoredResponses, DrainTimeout: c.DrainTimeout,
		Sessions: transcript.Options{
			AssistantHeader: strings.ReplaceAll(c.AssistantHeader, `\n`, "\n"),
			MaxSessions:     c.MaxSessions, MaxSessionTokens: c.MaxModelLen,
			Warn: func(message string) {
				fmt.Fprintf(os.Stderr, "warning: %s; set --assistant-header\n", safetext.Line(message))
			},
		},
	})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))))
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "serving %s on http://%s (engine: %s)\n", safetext.Line(names[0]), listener.Addr(), c.Engine)
	defer context.AfterFunc(ctx, func() {
		signal.Reset(os.Interrupt, syscall.SIGTERM)
		fmt.Fprintln(os.Stderr, "draining; a second signal stops at once")
	})()
	return server.Serve(ctx, listener)
}

func (c *serveCommand) engine(m *model.Model) (engine.Engine, error) {
	key := os.Getenv(httpjson.APIKeyVariable)
	switch {
	case c.Engine == "llama.cpp":
		return engine.LlamaCpp{URL: c.EngineURL, APIKey: key}, nil
	case c.Engine == "vllm":
		return engine.VLLM{URL: c.EngineURL, APIKey: key}, nil
	case c.Cases == "":
		e, err := engine.Shipped(m, c.Chunks)
		if err != nil {
			return nil, fmt.Errorf("%w; give --family, --cases or --engine", err)
		}
		return e, nil
	}
	file, err := cases.Read(c.Cases)
	if err != nil {
		return nil, err
	}
	if c.Case != "" {
		chosen, ok := file.Case(c.Case)
		if !ok {
			return nil, fmt.Errorf("%s: has no case %q", c.Cases, c.Case)
		}
		file.Cases = []cases.Case{chosen}
	}
	list, err := engine.CasesFor(m, file)
	return engine.Playback{Cases: list, ChunkSizes: c.Chunks}, err
}
