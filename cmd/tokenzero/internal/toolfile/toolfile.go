// Package toolfile finds the tools in a file as users have it: one tool, a list, a request
// to any major API, an MCP server's answer, or a log that holds many of these.
package toolfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/format/schema"
)

const forms = "the forms that are read are OpenAI's (chat, Responses and legacy functions), Anthropic's, Gemini's, Bedrock's and MCP's: " +
	"one tool, a list, a request, or a log with one JSON value on each line"

// Set is the distinct tools of the files read so far.
type Set struct {
	Tools []chat.Tool
	Notes []string // what was passed over or renamed

	seen  map[string]bool // by name, strictness and schema
	names map[string]bool
}

// Add reads a file. One without any function tool is an error.
func (s *Set) Add(data []byte) error {
	if s.seen == nil {
		s.seen, s.names = map[string]bool{}, map[string]bool{}
	}
	f := &file{Set: s}
	if err := eachValue(data, f.document); err != nil {
		return err
	}
	if f.found == 0 {
		return errors.New("there is no function tool in it; " + forms)
	}
	return nil
}

// eachValue visits the JSON values of a file. If there are several, an error names the line.
func eachValue(data []byte, visit func(chat.Value) error) error {
	whole, wholeErr := chat.Parse(data)
	if wholeErr == nil {
		return visit(whole)
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for first := true; ; first = false {
		start := len(data) - len(bytes.TrimLeft(data[decoder.InputOffset():], " \t\r\n"))
		text, err := decoder.ReadValue()
		switch {
		case err != nil && first:
			return fmt.Errorf("%w; %s", wholeErr, forms)
		case errors.Is(err, io.EOF):
			return nil
		case err == nil:
			var v chat.Value
			if v, err = chat.Parse(text); err == nil {
				err = visit(v)
			}
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", 1+bytes.Count(data[:start], []byte("\n")), err)
		}
	}
}

// file is one file while it is read.
type file struct {
	*Set
	found int // function tools, with those that were seen before
}

var (
	toolLists = []string{"tools", "functions", "functionDeclarations", "function_declarations"}
	// notToolLists are the members of a request that may hold a key such as "tools" with another meaning.
	notToolLists = []string{"messages", "input", "contents", "choices", "tool_choice", "arguments", "capabilities", "response_format", "text", "metadata"}
)

// document reads what a file or a line holds at its top level.
func (f *file) document(v chat.Value) error {
	if slices.ContainsFunc(v.Items(), isTool) {
		return f.list(v.Items())
	} else if isTool(v) {
		return f.list([]chat.Value{v})
	}
	return f.search(v)
}

// isTool tells a tool from a request or a log record, which may have a name too.
func isTool(v chat.Value) bool {
	if v.Get("function").Kind() == chat.KindObject || v.Get("toolSpec").Given() {
		return true
	}
	other := slices.Concat(toolLists, []string{"messages", "contents", "request", "body", "level", "timestamp", "time", "version", "role"})
	return (v.Get("name").Given() || v.Get("parameters").Given() || v.Get("type").Text() == "function") &&
		(hasSchema(v) || !slices.ContainsFunc(other, func(key string) bool { return v.Get(key).Given() }))
}

func hasSchema(v chat.Value) bool {
	tool, _ := chat.DecodeTool(v)
	return tool.Parameters.Get("properties").Given()
}

// search finds lists of tools at any depth, since each API and each logger wraps them in its own way.
func (f *file) search(v chat.Value) error {
	if text := v.Text(); strings.HasPrefix(text, "{") { // a logger may keep the request's body as a string
		v, _ = chat.Parse([]byte(text))
	}
	for _, item := range v.Items() {
		if err := f.search(item); err != nil {
			return err
		}
	}
	for _, m := range v.Members() {
		var err error
		if slices.Contains(toolLists, m.Key) && m.Value.Kind() == chat.KindArray {
			err = f.list(m.Value.Items())
		} else if !slices.Contains(notToolLists, m.Key) {
			err = f.search(m.Value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *file) list(items []chat.Value) error {
	inList := map[string]bool{}
	for i, item := range items {
		if isGroup(item) {
			if err := f.search(item); err != nil {
				return err
			}
			continue
		}
		if kind := builtIn(item); kind != "" {
			f.note("passed over the tool %s, which is no function with a JSON Schema", kind)
			continue
		}
		tool, err := chat.DecodeTool(item)
		if err == nil && inList[tool.Name] {
			err = errors.New("an earlier tool has this name")
		}
		if inList[tool.Name] = true; err == nil {
			err = f.add(tool)
		} else if tool.Name == "" {
			err = fmt.Errorf("%w; %s", err, forms)
		}
		if err != nil {
			return fmt.Errorf("tool %s: %w", cmp.Or(tool.Name, fmt.Sprint(i+1)), err)
		}
	}
	return nil
}

// isGroup reports whether an entry holds tools, as Gemini's do and a namespace of the Responses API does.
func isGroup(v chat.Value) bool {
	return slices.ContainsFunc(toolLists, func(key string) bool { return v.Get(key).Kind() == chat.KindArray })
}

// builtInKeys are how Gemini and Bedrock, whose entries have no "type", name what is no function.
var builtInKeys = []string{
	"googlesearch", "googlesearchretrieval", "googlemaps", "codeexecution", "urlcontext", "retrieval", "filesearch", "computeruse",
	"enterprisewebsearch", "cachepoint", "systemtool",
}

// builtIn names a tool that the API itself provides, such as "web_search", or returns "".
func builtIn(v chat.Value) string {
	kind := v.Get("type").Text()
	hasFunction := v.Get("function").Given() || hasSchema(v.Without("type")) || v.Get("input_schema").Given()
	if kind != "" && kind != "function" && kind != "object" && !hasFunction {
		return strings.TrimSpace(kind + " " + cmp.Or(v.Get("name").Text(), v.Get(kind).Get("name").Text()))
	}
	for _, m := range v.Members() {
		if slices.Contains(builtInKeys, strings.ToLower(strings.ReplaceAll(m.Key, "_", ""))) && m.Value.Given() && !v.Get("name").Given() {
			return m.Key
		}
	}
	return ""
}

// add keeps a tool unless it was seen before. A description that changes between requests makes no new tool.
func (f *file) add(tool chat.Tool) error {
	f.found++
	tool.Parameters = fromGemini(tool.Parameters)
	identity := chat.Tool{Name: tool.Name, Strict: tool.Strict, Parameters: schema.WithoutAnnotations(tool.Parameters)}.Value().String()
	if f.seen[identity] {
		return nil
	}
	f.seen[identity] = true
	if err := (chat.Request{Messages: []chat.Message{{Role: "user"}}, Tools: []chat.Tool{tool}}).Validate(); err != nil {
		return errors.Unwrap(err) // without its place in this request
	}
	if _, err := schema.Compile(tool.Parameters); err != nil {
		return err
	}
	name := tool.Name
	for n := 2; f.names[tool.Name]; n++ {
		tool.Name = fmt.Sprintf("%s_%d", name, n)
	}
	if tool.Name != name {
		f.note("the tool %s comes again with another schema, which is checked as %s", name, tool.Name)
	}
	f.Tools, f.names[tool.Name] = append(f.Tools, tool), true
	return nil
}

func (s *Set) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.Notes, note) {
		s.Notes = append(s.Notes, note)
	}
}
