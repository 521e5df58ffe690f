package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tokenzero/tokenzero/cases"
	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/cmd/tokenzero/internal/record"
	"github.com/tokenzero/tokenzero/family"
	"github.com/tokenzero/tokenzero/frontend"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/base/safetext"
	"github.com/tokenzero/tokenzero/internal/traffic"
	"github.com/tokenzero/tokenzero/internal/traffic/written"
	"github.com/tokenzero/tokenzero/internal/wire/httpjson"
	"github.com/tokenzero/tokenzero/model"
)

func init() { register("record", "Save a server's generation as a case.", &recordCommand{}) }

type recordCommand struct {
	modelFlags
	URL          string        `xor:"source" required:"" placeholder:"U" help:"A vLLM, SGLang or llama.cpp server. An API key is read from TOKENZERO_API_KEY."`
	Import       string        `xor:"source" required:"" placeholder:"FILE" help:"A saved answer to the request, whole or as server-sent events; - for stdin."`
	Text         string        `xor:"source" required:"" placeholder:"FILE" help:"The model's raw output, with its markers, as a bug report holds it; - for stdin."`
	Log          []string      `xor:"source" required:"" placeholder:"LOG" sep:"none" help:"A log that audit can read, with both request and answer. Needs --line."`
	Line         int           `placeholder:"N" help:"The line of --log to save. For audit's log.jsonl:2, give 2."`
	FinishReason string        `enum:"stop,length" default:"stop" help:"Why the output of --text ended: ${enum}."`
	Server       string        `enum:"auto,vllm,sglang,llama.cpp" default:"auto" help:"The kind of server: ${enum}. auto asks /v1/models."`
	ServedModel  string        `placeholder:"NAME" help:"The server's name for the model. The default comes from /v1/models."`
	Timeout      time.Duration `default:"10m" help:"Time that the server may take."`

	Grammar         string             `enum:"auto,builtin,none" default:"auto" help:"The case's grammar: ${enum}. auto is the server's if it has a render route, and else the built-in one."`
	ToolStrictLevel family.StrictLevel `default:"parameter" placeholder:"LEVEL" help:"What the case's grammar enforces for tools without strict: parameter (the whole schema), function (the name) or auto (as little as the request allows)."`
	Name            string             `help:"The case's name. The default is the request file's."`
	Output          string             `short:"o" placeholder:"FILE" help:"The case file to make or add to, which only you can read. The default is stdout."`
	Request         string             `arg:"" optional:"" help:"An OpenAI chat request, as JSON; - for stdin."`
}

func (c *recordCommand) Help() string {
	return "Example:\n\n" +
		"\ttokenzero record --model Qwen/Qwen3-0.6B --url http://127.0.0.1:8000 -o cases.json request.json"
}

func (c *recordCommand) Run(ctx context.Context) error {
	switch {
	case c.Timeout <= 0:
		return errors.New("--timeout must be above zero")
	case c.Request == "-" && c.Import+c.Text == "-":
		return errors.New("only one of the request and the answer can come from stdin")
	case (c.Log != nil) != (c.Line > 0):
		return errors.New("--log and --line go together")
	case (c.Log != nil) != (c.Request == ""):
		return errors.New("expected a request file, or else --log, which holds its own")
	}
	var request chat.Request
	var err error
	if c.Log != nil {
		c.Name = cmp.Or(c.Name, record.NameOf(traffic.Place{File: inputfile.Name(c.Log[len(c.Log)-1]), Line: c.Line}))
	} else if request, err = readRequest(c.Request); err != nil {
		return err
	}
	m, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer m.Close()
	c.Name = cmp.Or(c.Name, strings.TrimSuffix(filepath.Base(inputfile.Name(c.Request)), ".json"))
	if c.Output == "-" {
		c.Output = ""
	}
	file, err := record.Destination(m, c.Output) // first, so that no generation is wasted
	if err != nil {
		return err
	} else if err := record.Free(file, c.Name); err != nil {
		return inputfile.Error(c.Output, err)
	}
	recording, err := c.take(ctx, m, request)
	if err != nil {
		return err
	}
	recorded, about := recording.Case, "no grammar, because it was cut off before a stop token"
	recorded.Variant = c.Name
	if recording.Ended {
		if about, err = c.addGrammar(ctx, m, &recorded); err != nil {
			return err
		}
	}
	if err := c.save(m, file, recorded); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "recorded %s: %d tokens, with %s\n",
		safetext.Line(file.Name(recorded)), len(recorded.IDs), about)
	if difference := recording.Difference(); difference != "" {
		fmt.Fprintln(os.Stderr, "the server's answer differs from what the model wrote, which the case holds:",
			safetext.Line(difference))
	}
	return nil
}

// take gets the generation from the source that the flags name.
func (c *recordCommand) take(ctx context.Context, m *model.Model, request chat.Request) (record.Recording, error) {
	if c.Log != nil {
		return record.FromLog(ctx, m, c.Log, c.Line)
	}
	if c.Text != "" {
		return inputfile.Decode(c.Text, func(text []byte) (record.Recording, error) {
			if len(text) == 0 {
				return record.Recording{}, errors.New("is empty")
			}
			raw := withoutFileFraming(string(text), m)
			output, err := written.NewFinder(m).FromText(request, raw, c.FinishReason == "length")
			return record.Recording{Output: output}, err
		})
	}
	generation, err := c.generation(ctx, m, request)
	if err != nil {
		return record.Recording{}, err
	}
	return record.FromGeneration(m, request, generation)
}

// save adds the case to the output file, or prints it in a fresh one.
func (c *recordCommand) save(m *model.Model, fresh *cases.File, recorded cases.Case) error {
	add := func(file *cases.File) error {
		err := record.Free(file, recorded.Variant)
		file.Cases = append(file.Cases, recorded)
		return err
	}
	if c.Output != "" {
		return record.Update(m, c.Output, add)
	}
	_ = add(fresh) // it has no case yet
	_, err := os.Stdout.WriteString(safetext.JSON(string(record.Encode(m, fresh))))
	return err
}

func (c *recordCommand) generation(
	ctx context.Context, m *model.Model, request chat.Request,
) (record.Generation, error) {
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
func (c *recordCommand) addGrammar(
	ctx context.Context, m *model.Model, recorded *cases.Case,
) (about string, err error) {
	if c.Grammar == "none" {
		return "no grammar", nil
	}
	var rendered frontend.Rendered
	about, err = "the server's grammar", errors.ErrUnsupported
	if c.Grammar == "auto" && c.URL != "" && c.Server == record.VLLM {
		var server *frontend.HTTP
		key := os.Getenv(httpjson.APIKeyVariable)
		options := frontend.HTTPOptions{URL: c.URL, APIKey: key, ServedModel: c.ServedModel}
		if server, err = frontend.NewHTTP(ctx, m, options); err == nil {
			rendered, err = server.Render(ctx, *recorded.Request)
		}
	}
	if errors.Is(err, errors.ErrUnsupported) {
		about = "the built-in grammar"
		builtin := frontend.Builtin{Model: m, StrictLevel: c.ToolStrictLevel}
		rendered, err = builtin.RenderWithPrompt(*recorded.Request, recorded.PromptTail)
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
