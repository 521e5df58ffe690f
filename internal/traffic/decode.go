package traffic

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/tokenzero/tokenzero/chat"
	"github.com/tokenzero/tokenzero/internal/base/memo"
	"github.com/tokenzero/tokenzero/internal/wire/openai"
)

// Decoder maps records onto exchanges. The zero value is ready, and it is safe for concurrent use.
type Decoder struct {
	// An agent sends the same tools again and again, so each list is decoded once.
	settings memo.Recent[settings]
}

// UnknownFormat is the Problem of a record that is JSON, and of no format that is read.
const UnknownFormat = `the record is of no known format; the simplest is {"request": …, "response": …}`

const requestFailed, notChat = "the request failed", "the record is of no chat completion"

// Exchanges returns the exchanges that a record holds. It has none if it is about something else, such as a page load.
func (d *Decoder) Exchanges(r Record) []*Exchange {
	e := Exchange{Place: r.Place, Size: len(r.JSON) + len(r.request)}
	switch {
	case r.Problem != "":
		return e.unreadable(r.Problem)
	case !valid(r.JSON):
		r.JSON = withoutNaN(r.JSON)
		if !valid(r.JSON) {
			return e.unreadable("the record is not valid JSON in UTF-8")
		}
	}
	line := membersOf(gjson.Parse(r.JSON))
	if r.har {
		return d.harEntry(e, line, r.latin1)
	}
	if line.has("custom_id") && !line.has("request") {
		return d.batch(e, line, r.request)
	}
	return d.byFormat(e, line)
}

// outcomeKeys may stand beside a request in place of its response.
var outcomeKeys = []string{"error", "output", "token_ids"}

func (d *Decoder) byFormat(e Exchange, line members) (all []*Exchange) {
	switch {
	case line.has("resourceSpans"):
		return d.spans(e, line.get("resourceSpans"))
	case line.has("call_type") && line.has("model_parameters"):
		return d.liteLLM(e, line)
	case line.has("type") && (line.has("traceId") || line.has("trace_id")):
		return d.langfuse(e, line)
	case line.has("request") && (line.get("response").Exists() || slices.ContainsFunc(outcomeKeys, line.has)):
		return d.plain(e, line)
	case line.get("data").IsArray(): // a page of Langfuse's API
		for i, item := range line.get("data").Array() {
			e.Line, e.Entry, e.Size = i+1, true, len(item.Raw)
			all = append(all, d.byFormat(e, membersOf(item))...)
		}
		return all
	case embedded(line.get("message")).Get("call_type").Exists(): // LiteLLM, as Datadog keeps it
		return d.byFormat(e, membersOf(embedded(line.get("message"))))
	}
	return e.unreadable(UnknownFormat)
}

func (e Exchange) unreadable(problem string) []*Exchange {
	e.Problem = problem
	return []*Exchange{&e}
}

func (e Exchange) skipped(reason string) []*Exchange {
	e.Skip = reason
	return []*Exchange{&e}
}

// plain maps {"request", "response"}, and {"request", "output"} for the model's text before any parser.
func (d *Decoder) plain(e Exchange, line members) []*Exchange {
	d.readRequest(&e, embedded(line.get("request")))
	if output := line.get("output"); output.Type == gjson.String {
		e.Output = &output.Str
	}
	given, _ := value(line.get("token_ids")) // what is too deep is no list of IDs
	ids, err := openai.TokenIDs(chat.Object().With("token_ids", given), "token_ids")
	if err != nil {
		return e.unreadable("token_ids is no list of token IDs")
	}
	e.IDs = ids
	if line.has("response") {
		return e.answered(line.get("response"))
	}
	e.FinishReason = cmp.Or(line.get("finish_reason").Str, "stop")
	switch {
	case e.Output == nil && line.has("output"):
		return e.unreadable("output is no string")
	case e.Output == nil && e.IDs == nil:
		return e.skipped(requestFailed)
	}
	return e.finished()
}

// members are an object's, not yet decoded. Null counts as absent, since SDKs write every field.
type members [][2]gjson.Result

func membersOf(object gjson.Result) (m members) {
	if object.IsObject() {
		m = make(members, 0, 8)
		for key, v := range object.ForEach {
			m = append(m, [2]gjson.Result{key, v})
		}
	}
	return m
}

func (m members) get(key string) gjson.Result {
	for i := len(m) - 1; i >= 0; i-- {
		if m[i][0].Str == key {
			return m[i][1]
		}
	}
	return gjson.Result{}
}

func (m members) has(key string) bool { return m.get(key).Type != gjson.Null }

// valid admits what [chat.Parse] does, and builds nothing.
func valid(text string) bool {
	return utf8.ValidString(text) &&
		jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

var stringOrNaN = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// withoutNaN returns JSON with null for the numbers that only Python writes, as it does in logprobs.
func withoutNaN(text string) string {
	if !strings.Contains(text, "NaN") && !strings.Contains(text, "Infinity") {
		return text
	}
	return stringOrNaN.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '"' {
			return match
		}
		return "null"
	})
}

// word returns a string that names a kind, in lower case.
func word(v gjson.Result) string { return strings.ToLower(strings.TrimSpace(v.Str)) }

// embedded returns the object or list that a string holds as JSON. Any other value stays as it is.
func embedded(v gjson.Result) gjson.Result {
	if inner := gjson.Parse(v.Str); inner.Type == gjson.JSON && valid(v.Str) {
		return inner
	}
	return v
}

func value(v gjson.Result) (chat.Value, error) {
	if v.Type == gjson.Null {
		return chat.Value{}, nil
	}
	return chat.Parse([]byte(v.Raw))
}
