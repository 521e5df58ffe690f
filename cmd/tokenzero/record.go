package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/cmd/tokenzero/internal/record"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/atomicfile"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/format/syntax"
	"github.com/tokenzero/tokenzero/internal/snapshot"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/model"
)

func init() { register("record", "Save a server's generation as a case.", &recordCommand{}) }

type recordCommand struct {
	modelFlags
	URL         string        `xor:"source" required:"" placeholder:"U" help:"A vLLM, SGLang or llama.cpp server. An API key is read from TOKENZERO_API_KEY."`
	Import      string        `xor:"source" required:"" placeholder:"FILE" help:"A saved answer to the request, whole or as server-sent events; - for stdin."`
	Server      string        `enum:"auto,vllm,sglang,llama.cpp" default:"auto" help:"The kind of server: ${enum}. auto asks /v1/models."`
	ServedModel string        `placeholder:"NAME" help:"The server's name for the model. The default comes from /v1/models."`
	Timeout     time.Duration `default:"10m" help:"Time that the server may take."`

	Grammar         string             `enum:"auto,builtin,none" default:"auto" help:"The case's grammar: ${enum}. auto is the server's if it has a render route, and else the built-in one."`
	ToolStrictLevel family.StrictLevel `default:"parameter" placeholder:"LEVEL" help:"The level of the case's grammar: auto, function or parameter."`
	Name            string             `help:"The case's name. The default is the request file's."`
	Output          string             `short:"o" placeholder:"FILE" help:"The case file to make or add to. The default is stdout."`
	Request         string             `arg:"" help:"An OpenAI chat request, as JSON; - for stdin."`
}

func (c *recordCommand) Help() string {
	return "Example:\n\n\ttokenzero record --model Qwen/Qwen3-0.6B --url http://127.0.0.1:8000 -o cases.json request.json"
}

func (c *recordCommand) Run(ctx context.Context) error {
	switch {
	case c.Timeout <= 0:
		return errors.New("--timeout must be above zero")
	case c.Request == "-" && c.Import == "-":
		return errors.New("only one of the request and the answer can come from stdin")
	}
	request, err := readRequest(c.Request)
	if err != nil {
		return err
	}
	m, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer m.Close()
	c.Name = cmp.Or(c.Name, strings.TrimSuffix(filepath.Base(inputfile.Name(c.Request)), ".json"))
	if _, err := c.destination(m); err != nil { // first, so that no generation is wasted
		return err
	}
	generation, err := c.generation(ctx, m, request)
	if err != nil {
		return err
	}
	recorded, ended, err := record.Case(ctx, m, request, generation)
	if err != nil {
		return err
	}
	recorded.Variant = c.Name
	about := "no grammar, because it was cut off before a stop token"
	if ended {
		if about, err = c.addGrammar(ctx, m, &recorded); err != nil {
			return err
		}
	}
	return c.save(m, recorded, about)
}

// save adds the case to the file as it is now: another run may have added its own since this one began.
func (c *recordCommand) save(m *model.Model, recorded cases.Case, about string) error {
	if !c.toStdout() {
		unlock, err := atomicfile.Lock(c.Output)
		if err != nil {
			return err
		}
		defer unlock()
	}
	file, err := c.destination(m)
	if err != nil {
		return err
	}
	if file.Cases = append(file.Cases, recorded); m.Family() == nil {
		file.Family = plainOrUnknown(file.Cases)
	}
	file.Embed(m.Vocab())
	if c.toStdout() {
		_, err = os.Stdout.WriteString(safetext.JSON(string(file.Encode())))
	} else {
		err = file.Write(c.Output)
	}
	if err == nil {
		fmt.Fprintf(os.Stderr, "recorded %s: %d tokens, with %s\n", safetext.Line(file.Name(recorded)), len(recorded.IDs), about)
	}
	return err
}

func (c *recordCommand) toStdout() bool { return c.Output == "" || c.Output == "-" }

// destination returns the file that the case joins.
func (c *recordCommand) destination(m *model.Model) (*cases.File, error) {
	fresh := snapshot.NewFile(m)
	if c.toStdout() {
		return fresh, nil
	}
	stored, err := cases.Read(c.Output)
	if errors.Is(err, fs.ErrNotExist) {
		return fresh, nil
	} else if err != nil {
		return nil, err
	}
	if err := record.CanJoin(stored, fresh, c.Name); err != nil {
		return nil, inputfile.Error(c.Output, err)
	}
	return stored, nil
}

func (c *recordCommand) generation(ctx context.Context, m *model.Model, request chat.Request) (record.Generation, error) {
	if c.Import != "" {
		return inputfile.Decode(c.Import, record.Import)
	}
	server := httpjson.Server{URL: c.URL, APIKey: os.Getenv(httpjson.APIKeyVariable)}
	if err := server.Check(); err != nil {
		return record.Generation{}, fmt.Errorf("--url: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	var generation record.Generation
	err := httpjson.Patient.Do(ctx, func() error {
		listed, err := server.Model(ctx, m.Name(), c.ServedModel)
		if err != nil {
			return err
		}
		if c.Server == "auto" {
			c.Server = record.Kind(listed)
		}
		request.Model = listed.Get("id").Text()
		generation, err = record.Live(ctx, server, c.Server, request)
		return err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %v", c.Timeout)
	}
	if err != nil {
		return generation, fmt.Errorf("%s: %w", c.URL, err)
	}
	return generation, nil
}

// addGrammar gives a case its grammar, and says whose that is.
func (c *recordCommand) addGrammar(ctx context.Context, m *model.Model, recorded *cases.Case) (about string, err error) {
	if c.Grammar == "none" {
		return "no grammar", nil
	}
	var rendered frontend.Rendered
	about, err = "the server's grammar", errors.ErrUnsupported
	if c.Grammar == "auto" && c.Import == "" && c.Server == record.VLLM {
		var server *frontend.HTTP
		options := frontend.HTTPOptions{URL: c.URL, APIKey: os.Getenv(httpjson.APIKeyVariable), ServedModel: c.ServedModel}
		if server, err = frontend.NewHTTP(ctx, m, options); err == nil {
			rendered, err = server.Render(ctx, *recorded.Request)
		}
	}
	if errors.Is(err, errors.ErrUnsupported) {
		about = "the built-in grammar"
		rendered, err = frontend.Builtin{Model: m, StrictLevel: c.ToolStrictLevel}.RenderWithPrompt(*recorded.Request, recorded.PromptTail)
	}
	switch {
	case err != nil: // the generation may never come again, so it is kept
		return "no grammar, because " + about + " could not be had: " + safetext.Line(err.Error()), ctx.Err()
	case rendered.Grammar == nil:
		return "no grammar, because the request gets none", nil
	case c.ToolStrictLevel != family.StrictParameter:
		recorded.StrictLevel = c.ToolStrictLevel
	}
	recorded.Grammar = rendered.Grammar
	return about, nil
}

// plainOrUnknown returns the family under which replay can parse the cases of a model that has none.
func plainOrUnknown(list []cases.Case) string {
	if slices.ContainsFunc(list, func(c cases.Case) bool {
		return c.Message != nil && (len(c.Message.ToolCalls) > 0 || c.Message.ReasoningText() != "")
	}) {
		return ""
	}
	return syntax.Plain
}
