package launch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/internal/base/atomicfile"
	"github.com/tokenzero/tokenzero/model"
)

// ollamaName is what Ollama calls the puppet.
const ollamaName = "puppet:latest"

// A modelfile holds what stands in for flags in Ollama.
type modelfile struct {
	Renderer, Parser string
	Stop             []string
	template, system string
}

// readOllama finds the model of `ollama run NAME` in the user's store, which it only reads.
func (c *Command) readOllama(words []string) error {
	verb := &c.program[len(c.program)-1]
	runs := *verb == "run"
	*verb, c.weights = "serve", ""
	if !runs {
		return nil
	}
	at := slices.IndexFunc(words, func(word string) bool { return !strings.HasPrefix(word, "-") })
	if at < 0 {
		return errors.New("ollama run needs the name of a model")
	}
	c.weights = words[at]
	home, _ := os.UserHomeDir()
	stores := []string{filepath.Join(home, ".ollama", "models"), "/usr/share/ollama/.ollama/models"}
	if chosen := c.getenv("OLLAMA_MODELS"); chosen != "" {
		stores = []string{chosen}
	}
	name, tag, _ := strings.Cut(c.weights, ":")
	parts := append([]string{"*", "library"}, strings.Split(name, "/")...)
	parts = append(parts[:max(0, 5-len(parts))], strings.Split(name, "/")...) // HOST/NAMESPACE/MODEL
	for _, store := range stores {
		found, _ := filepath.Glob(filepath.Join(store, "manifests", filepath.Join(parts...), cmp.Or(tag, "latest")))
		if len(found) > 0 {
			return c.readManifest(store, found[0])
		}
	}
	return fmt.Errorf("there is no model %s in %s; pull it, or give `ollama serve` as the command",
		c.weights, strings.Join(stores, " or "))
}

func (c *Command) readManifest(store, path string) error {
	type layer struct{ MediaType, Digest string }
	var manifest struct {
		Config layer
		Layers []layer
	}
	var failed error
	read := func(path string) []byte {
		data, err := os.ReadFile(path)
		failed = cmp.Or(failed, err)
		return data
	}
	decode := func(path string, into any) {
		if err := json.Unmarshal(read(path), into); err != nil {
			failed = cmp.Or(failed, fmt.Errorf("%s: %w", path, err))
		}
	}
	blob := func(l layer) string { return filepath.Join(store, "blobs", strings.Replace(l.Digest, ":", "-", 1)) }
	c.stored = &modelfile{}
	decode(path, &manifest)
	decode(blob(manifest.Config), c.stored)
	for _, l := range manifest.Layers {
		switch strings.TrimPrefix(l.MediaType, "application/vnd.ollama.image.") {
		case "model":
			failed = cmp.Or(failed, c.readGGUF(blob(l)))
		case "template":
			c.stored.template = string(read(blob(l)))
		case "system":
			c.stored.system = string(read(blob(l)))
		case "params":
			decode(blob(l), c.stored)
		}
	}
	if c.stored.writesPrompts() { // so the file's Jinja template is not in use
		c.Template = ""
	}
	return failed
}

func (f modelfile) writesPrompts() bool { return f.Renderer != "" || f.template != "" }

func (s *Server) modelfile() modelfile { return modelfileOf(s.model, s.stored) }

// modelfileOf returns the stored one or, if that is nil, the one for m's family.
func modelfileOf(m *model.Model, stored *modelfile) modelfile {
	name := parsersOf(m).Ollama
	f := *cmp.Or(stored, &modelfile{Renderer: name, Parser: name})
	// Ollama would choose between these by the model's name and size, which the puppet does not have.
	if template, _ := m.Templates(); f.Renderer == "gemma4" && strings.Contains(template, `thought\n<channel|>`) {
		f.Renderer = "gemma4-large"
	} else if f.Renderer == "gemma4" {
		f.Renderer = "gemma4-small"
	}
	return f
}

// summary returns the lines that a report keeps.
func (f modelfile) summary() []string {
	f.template, f.system = shortened(f.template), shortened(f.system)
	return f.lines()
}

func shortened(text string) string {
	if text == "" {
		return ""
	}
	return "sha256:" + digest(text)
}

func (f modelfile) lines() (lines []string) {
	add := func(format, value string) {
		if value != "" {
			lines = append(lines, fmt.Sprintf(format, value))
		}
	}
	add("RENDERER %s", f.Renderer)
	add("PARSER %s", f.Parser)
	add(`TEMPLATE """%s"""`, f.template)
	add(`SYSTEM """%s"""`, f.system)
	for _, stop := range f.Stop {
		add(`PARAMETER stop """%s"""`, stop)
	}
	return lines
}

// text returns the Modelfile that serves the GGUF file at path.
func (f modelfile) text(path string) string {
	if !filepath.IsAbs(path) {
		path = "./" + filepath.Clean(path)
	}
	ours := []string{"PARAMETER repeat_penalty 1", "PARAMETER num_ctx 32768", "PARAMETER num_thread 1", ""}
	return strings.Join(slices.Concat([]string{"FROM " + path}, f.lines(), ours), "\n")
}

// beforeJinja matches the versions of Ollama that do not read a GGUF file's template.
var beforeJinja = regexp.MustCompile(`^0\.([1-9]|[12]\d)\.`)

const noRenderer = "before 0.30.0 Ollama reads no Jinja, and we know no RENDERER of its own for this model"

// createInOllama gives the running server its puppet, and has it loaded.
func (s *instance) createInOllama(env []string) error {
	f, path := s.modelfile(), filepath.Join(s.dir, "Modelfile")
	if !f.writesPrompts() && s.stored == nil && beforeJinja.MatchString(s.version) {
		return errors.New(noRenderer + "; give `ollama run YOUR_MODEL` as the command, to check the template of that")
	}
	if strings.Contains(f.template+f.system+strings.Join(f.Stop, " "), `"""`) {
		return errors.New(`the model's template, system text or a stop string holds """, which no Modelfile can`)
	}
	if err := atomicfile.Write(path, []byte(f.text(s.Puppet))); err != nil {
		return err
	}
	if _, err := s.runBeside(env, "create", ollamaName, "-f", path); err != nil {
		return err
	}
	if err := s.generates(ollamaName); err != nil {
		return fmt.Errorf("it cannot load the puppet: %w", err)
	}
	return nil
}
