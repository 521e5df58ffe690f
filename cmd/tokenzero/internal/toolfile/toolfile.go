// Package toolfile finds the tools in a file as users have it: one tool, a list, a request
// to any major API, an MCP server's answer, or a log that holds many of these.
package toolfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/inputfile"
	"github.com/tokenzero/tokenzero/internal/format/schema"
	"github.com/tokenzero/tokenzero/internal/traffic"
)

const forms = "the forms that are read are OpenAI's (chat, Responses and legacy functions), " +
	"Anthropic's, Gemini's, Bedrock's and MCP's: " +
	"one tool, a list, a request, or a log with one JSON value on each line"

// Set is the distinct tools of the files read so far.
type Set struct {
	Tools []chat.Tool
	Notes []string // what was passed over or renamed

	seen  map[string]bool // by name, strictness and schema
	names map[string]bool
}

// Add reads the file at path. One without any function tool is an error.
func (s *Set) Add(path string) error {
	if s.seen == nil {
		s.seen, s.names = map[string]bool{}, map[string]bool{}
	}
	f := &file{Set: s}
	for record, err := range traffic.Records(path) {
		if err != nil {
			return err
		}
		if err := f.record(record); err != nil && record.Line > 1 && !record.Entry {
			return inputfile.Error(path, fmt.Errorf("line %d: %w", record.Line, err))
		} else if err != nil {
			return inputfile.Error(path, err)
		}
	}
	err := f.document(chat.Array(f.entries...))
	if err == nil && f.found == 0 {
		err = errors.New(cmp.Or(f.damage, "there is no function tool in it") + "; " + forms)
	} else if err == nil && f.damage != "" && f.entries != nil { // a list of tools is whole or it is wrong
		err = errors.New(f.damage)
	}
	if err != nil {
		return inputfile.Error(path, err)
	}
	if f.damage != "" {
		s.note("%s: lines that could not be read: %d (%s)", inputfile.Name(path), f.unreadable, f.damage)
	}
	if f.answers > 0 {
		s.note("%s: only its tools were checked, and its answers (%d) were not judged: run tokenzero audit on it",
			inputfile.Name(path), f.answers)
	}
	return nil
}

// record reads the tools of an exchange, or else those that any other JSON value holds.
func (f *file) record(r traffic.Record) error {
	hasTools := false
	for _, e := range f.decoder.Exchanges(r) {
		if e.HasMessage || e.Output != nil || e.IDs != nil {
			f.answers++
		}
		hasTools = hasTools || e.Tools.Given()
		if err := f.list(e.Tools.Items()); err != nil {
			return err
		}
	}
	if hasTools {
		return nil
	}
	v, err := chat.Parse([]byte(r.JSON))
	switch {
	case r.Problem != "" || err != nil:
		f.unreadable++
		f.damage = cmp.Or(f.damage, fmt.Sprintf("line %d: %s", r.Line, cmp.Or(r.Problem, fmt.Sprint(err))))
		return nil
	case r.InList && (f.entries != nil || !v.Get("messages").Given() && f.answers == 0):
		f.entries = append(f.entries, v)
		return nil
	}
	return f.document(v)
}

// file is one file while it is read.
type file struct {
	*Set
	decoder traffic.Decoder
	entries []chat.Value // of a list at the top, which may be one of tools

	found               int // function tools, with those that were seen before
	answers, unreadable int
	damage              string // the first line that cannot be read
}

var (
	toolLists = []string{"tools", "functions", "functionDeclarations", "function_declarations"}
	// notToolLists are the members of a request that may hold a key such as "tools" with another meaning.
	notToolLists = []string{
		"messages", "input", "contents", "choices", "tool_choice", "arguments", "capabilities", "response_format",
		"text", "metadata",
	}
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
	ofRecords := []string{"messages", "contents", "request", "body", "level", "timestamp", "time", "version", "role"}
	other := slices.Concat(toolLists, ofRecords)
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
		inList[tool.Name] = true
		if err == nil {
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
	"googlesearch", "googlesearchretrieval", "googlemaps", "codeexecution", "urlcontext", "retrieval",
	"filesearch", "computeruse", "enterprisewebsearch", "cachepoint", "systemtool",
}

// builtIn names a tool that the API itself provides, such as "web_search", or returns "".
func builtIn(v chat.Value) string {
	kind := v.Get("type").Text()
	hasFunction := v.Get("function").Given() || hasSchema(v.Without("type")) || v.Get("input_schema").Given()
	if kind != "" && kind != "function" && kind != "object" && !hasFunction {
		return strings.TrimSpace(kind + " " + cmp.Or(v.Get("name").Text(), v.Get(kind).Get("name").Text()))
	}
	for _, m := range v.Members() {
		key := strings.ToLower(strings.ReplaceAll(m.Key, "_", ""))
		if slices.Contains(builtInKeys, key) && m.Value.Given() && !v.Get("name").Given() {
			return m.Key
		}
	}
	return ""
}

// add keeps a tool unless it was seen before. A description that changes between requests makes no new tool.
func (f *file) add(tool chat.Tool) error {
	f.found++
	tool.Parameters = schema.WithWholeCounts(fromGemini(tool.Parameters))
	bare := chat.Tool{Name: tool.Name, Strict: tool.Strict, Parameters: schema.WithoutAnnotations(tool.Parameters)}
	identity := bare.Value().String()
	if f.seen[identity] {
		return nil
	}
	f.seen[identity] = true
	request := chat.Request{Messages: []chat.Message{{Role: "user"}}, Tools: []chat.Tool{tool}}
	if err := request.Validate(); err != nil {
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
	f.Tools = append(f.Tools, tool)
	f.names[tool.Name] = true
	return nil
}

func (s *Set) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.Notes, note) {
		s.Notes = append(s.Notes, note)
	}
}
