package launch

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/base/shell"
	"github.com/tokenzero/tokenzero/model"
)

//go:embed parsers.json
var parsersJSON []byte

// parsers are the names by which servers are told a family's format. llama.cpp needs none: it reads the template.
type parsers struct {
	Ollama          string // both RENDERER and PARSER
	SGLangReasoning string `json:"sglang_reasoning"`
	SGLangTools     string `json:"sglang_tools"`
	// SGLangType is the model_type by which SGLang treats a chat request otherwise, as by keeping special tokens.
	SGLangType string `json:"sglang_model_type"`
}

var parsersByFamily = sync.OnceValue(func() (all map[string]parsers) {
	if err := json.Unmarshal(parsersJSON, &all); err != nil {
		panic(err)
	}
	return all
})

func parsersOf(m *model.Model) parsers {
	if m.Family() == nil {
		return parsers{}
	}
	return parsersByFamily()[m.Family().Name]
}

// placeholders returns the words that stand for m, or for its puppet at path, with what they become.
func placeholders(m *model.Model, path string) []string {
	return []string{"{model}", path, "{name}", m.Name(), "{type}", cmp.Or(parsersOf(m).SGLangType, "llama")}
}

// SGLangFlags returns the flags that choose SGLang's parsers for m.
func SGLangFlags(m *model.Model) []string {
	p := parsersOf(m)
	flags := []string{"--tool-call-parser", cmp.Or(p.SGLangTools, "auto")}
	if p.SGLangReasoning != "" {
		flags = append(flags, "--reasoning-parser", p.SGLangReasoning)
	}
	return flags
}

// Steps say how to serve a puppet by hand.
type Steps struct {
	Lines string // for a shell
	URL   string // where it then listens
	Name  string // what it then calls the model
}

// LlamaCppSteps returns the steps for the GGUF file at path, with these further flags.
func LlamaCppSteps(m *model.Model, path string, flags ...string) Steps {
	return llamaCpp.steps(m, path, []string{"llama-server"}, append([]string{"--jinja"}, flags...))
}

// SGLangSteps returns the steps for the folder at path.
func SGLangSteps(m *model.Model, path string) Steps {
	return sgLang.steps(m, path, []string{"python", "-m", "sglang.launch_server"}, SGLangFlags(m))
}

// OllamaSteps returns the steps for the GGUF file at path, on an Ollama that is running.
func OllamaSteps(m *model.Model, path string) Steps { return modelfileOf(m, nil).steps(path) }

func (f modelfile) steps(path string) Steps {
	text := f.text(path)
	if !f.writesPrompts() {
		text += "# Since 0.30.0 Ollama can use the file's Jinja template. If your model has TEMPLATE, RENDERER\n" +
			"# or PARSER lines, add them: ollama show --modelfile YOUR_MODEL\n"
	}
	end := "END"
	for strings.Contains("\n"+text, "\n"+end+"\n") {
		end += "_"
	}
	lines := "cat > Modelfile.puppet <<'" + end + "'\n" + text + end + "\nollama create puppet -f Modelfile.puppet\n"
	return Steps{lines, ollama.url(), ollamaName}
}

func (k *kind) url() string { return "http://127.0.0.1:" + strconv.Itoa(k.port) }

// steps takes the program with any NAME=VALUE before it.
func (k *kind) steps(m *model.Model, path string, program, flags []string) Steps {
	fill := strings.NewReplacer(append(placeholders(m, path),
		"{port}", strconv.Itoa(k.port), "{handshake}", strconv.Itoa(k.port+1))...)
	line := shell.Line(slices.Concat(program, filled(fill, strings.Fields(k.args)), flags))
	if k.env != "" { // our own words, which need no quotes
		line = strings.ReplaceAll(k.env, "{state}", "$(mktemp -d)") + " \\\n  " + line
	}
	return Steps{line + "\n", k.url(), m.Name()}
}

// Steps returns how anyone can start the same server, from a folder that holds the puppet and the template's file.
// They hold no secret and no path of the user's. They are empty for a server that we do not know.
func (s *Server) Steps() Steps {
	path := s.model.Name()
	if s.Puppet != "" {
		path = filepath.Base(s.Puppet)
	}
	switch {
	case !s.known:
		return Steps{URL: s.kind.url()}
	case s.kind == ollama:
		return s.modelfile().steps(path)
	}
	return s.kind.steps(s.model, path, slices.Concat(s.settings(), s.publicProgram()), wordsOf(s.publicFlags()))
}

// TemplateFile returns the name of the template's file in [Server.Steps], or "" if they name none.
func (s *Server) TemplateFile() string {
	if path := valueOf(s.kept, s.kind.templateFlags...); inputfile.IsPath(path) {
		return filepath.Base(path)
	}
	return ""
}
