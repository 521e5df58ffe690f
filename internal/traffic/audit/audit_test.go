package audit_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tokenzero/tokenzero/internal/dev/testenv"
	"github.com/tokenzero/tokenzero/internal/dev/testenv/testmodel"
	"github.com/tokenzero/tokenzero/internal/traffic"
	"github.com/tokenzero/tokenzero/internal/traffic/audit"
	"github.com/tokenzero/tokenzero/report"
)

const (
	tool     = `{"name":"moor","parameters":{"type":"object","properties":{"pier":{"type":"integer"}},"required":["pier"]}}`
	tools    = `[{"type":"function","function":` + tool + `}]`
	messages = `[{"role":"user","content":"A berth, please."}]`
	request  = `{"model":"tiny","messages":` + messages + `,"tools":` + tools + `}`
	leak     = `"<tool_call>{\"name\": \"moor\", \"arguments\": {\"pier\": 4}}</tool_call>"`
)

// answers are a sound call, a call that the server lost, and one that breaks the schema.
var answers = []struct{ message, parts, finish string }{
	{calling(`{\"pier\":4}`), `{"type":"tool_call","name":"moor","arguments":{"pier":4}}`, "tool_calls"},
	{`{"role":"assistant","content":` + leak + `}`, `{"type":"text","content":` + leak + `}`, "stop"},
	{calling(`{}`), `{"type":"tool_call","name":"moor","arguments":{}}`, "tool_calls"},
}

func calling(arguments string) string {
	return `{"role":"assistant","tool_calls":[{"index":0,"id":"c","function":{"name":"moor","arguments":"` + arguments + `"}}]}`
}

func completion(i int) string {
	return fmt.Sprintf(`{"choices":[{"message":%s,"finish_reason":%q}]}`, answers[i].message, answers[i].finish)
}

func chunks(i int) []string {
	return []string{
		`{"choices":[{"delta":` + answers[i].message + `}]}`,
		`{"choices":[{"delta":{},"finish_reason":"` + answers[i].finish + `"}]}`,
		`{"choices":[],"system_fingerprint":"v9"}`,
	}
}

func events(i int) string {
	return "data: " + strings.Join(chunks(i), "\r\n\r\ndata: ") + "\n\ndata: [DONE]\n\n"
}

func each(separator string, record func(i int) string) string {
	return record(0) + separator + record(1) + separator + record(2)
}

func plain(i int) string { return `{"request":` + request + `,"response":` + completion(i) + `}` }

func run(t *testing.T, files ...string) (*report.Traffic, error) {
	t.Helper()
	var log traffic.Log
	for i, content := range files {
		log.Paths = append(log.Paths, filepath.Join(t.TempDir(), fmt.Sprint(i)))
		if err := os.WriteFile(log.Paths[i], []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	result, err := audit.Run(t.Context(), log, nil)
	return result.Counts, err
}

// outline returns the counts as "3 judged; call-lost [2]; unreadable [4]".
func outline(c *report.Traffic) string {
	parts := []string{fmt.Sprint(c.Judged, " judged")}
	for _, cause := range c.Causes {
		parts = append(parts, fmt.Sprint(cause.Cause, " ", cause.Lines))
	}
	for _, p := range c.NotJudged {
		parts = append(parts, fmt.Sprint("skipped ", p.Lines))
	}
	for _, p := range c.UnreadableLines {
		parts = append(parts, fmt.Sprint("unreadable ", p.Lines))
	}
	return strings.Join(parts, "; ")
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func indented(text string) string {
	var out bytes.Buffer
	_ = json.Indent(&out, []byte(text), "", "  ")
	return out.String()
}

func TestEachFormatShowsTheSameFaults(t *testing.T) {
	batchInput := each("\n", func(i int) string { return fmt.Sprintf(`{"custom_id":"%d","body":%s}`, 2-i, request) })
	har := `{"log":{"version":"1.2","entries":[` + each(",", func(i int) string {
		return fmt.Sprintf(`{"request":{"method":"POST","url":"http://h/v1/chat/completions?a=1","postData":{"text":%q}},`+
			`"response":{"status":200,"content":{"encoding":"base64","text":%q}}}`,
			request, base64.StdEncoding.EncodeToString([]byte(events(i))))
	}) + `,{"request":{"method":"GET","url":"http://h/"}}],"comment":"]"}}`
	liteLLM := func(i int) string {
		return `{"call_type":"completion","messages":` + messages + `,"model_parameters":{"tools":` + tools + `},"response":` + completion(i) + `}`
	}
	langfuse := func(i int) string {
		return fmt.Sprintf(`{"type":"GENERATION","traceId":"t","input":%q,"output":%q}`, request, answers[i].message)
	}
	for name, files := range map[string][]string{
		"plain":         {each("\n", plain)},
		"gzip, CRLF":    {gzipped("\ufeff" + each("\r\n", plain))},
		"Python's NaN":  {each("\n", func(i int) string { return `{"a":NaN,"b":[-Infinity,"\"NaN"],` + plain(i)[1:] })},
		"one list":      {"[" + each(", ", plain) + "]"},
		"with a prefix": {each("\n", func(i int) string { return "[12:00:01] INFO " + plain(i) })},
		"chunks": {each("\n", func(i int) string {
			return `{"request":` + request + `,"response":[` + strings.Join(chunks(i), ",") + `]}`
		})},
		"events":         {each("\n", func(i int) string { return fmt.Sprintf(`{"request":%q,"response":%q}`, request, events(i)) })},
		"HAR":            {har},
		"HAR, indented":  {indented(har)},
		"LiteLLM":        {each("\n", liteLLM)},
		"Datadog":        {each("\n", func(i int) string { return fmt.Sprintf(`{"message":%q}`, liteLLM(i)) })},
		"Langfuse":       {each("\n", langfuse)},
		"Langfuse's API": {`{"data":[` + each(",", langfuse) + `]}`},
		"batch": {each("\n", func(i int) string {
			return fmt.Sprintf(`{"custom_id":"%d","response":{"status_code":200,"body":%s},"error":null}`, i, completion(i))
		}), batchInput},
		"OpenTelemetry": {each("\n", func(i int) string {
			return fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"attributes":[`+
				`{"key":"gen_ai.operation.name","value":{"stringValue":"chat"}},`+
				`{"key":"gen_ai.tool.definitions","value":{"stringValue":%q}},`+
				`{"key":"gen_ai.output.messages","value":{"stringValue":%q}}]}]}]}]}`, "["+tool+"]", `[{"parts":[`+answers[i].parts+`]}]`)
		})},
	} {
		if got, err := run(t, files...); err != nil || outline(got) != "3 judged; call-lost [2]; schema-violated [3]" {
			t.Errorf("%s: got %s, %v", name, outline(got), err)
		}
	}
}

// The files were written by LiteLLM 1.115.1, opentelemetry-instrumentation-openai-v2 2.4b0 and mitmproxy 11.0.2,
// before a mock server.
func TestLogsOfTheRealProducers(t *testing.T) {
	for _, name := range []string{"litellm.jsonl.gz", "otel.jsonl.gz", "mitmproxy.har.gz"} {
		result, err := audit.Run(t.Context(), traffic.Log{Paths: []string{filepath.Join("testdata", name)}}, nil)
		if got := outline(result.Counts); err != nil || got != "6 judged; call-lost [2 6]; not-json [3]" {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestDamageCostsOnlyItsOwnRecord(t *testing.T) {
	whole := plain(1)
	for cut := 1; cut < len(whole); cut++ {
		if got, _ := run(t, whole[:cut]+"\n"+whole+"\n"+whole[:cut]); outline(got) != "1 judged; call-lost [2]; unreadable [1 3]" {
			t.Fatalf("cut after %q: got %s", whole[:cut], outline(got))
		}
	}
	pretty, packed := indented(plain(0)), gzipped(each("\n", plain))
	for file, want := range map[string]string{
		"starting\n{\"level\":1}\n{\"a\":,}\n" + plain(0):                    "1 judged; unreadable [1]; unreadable [2]; unreadable [3]",
		strings.Replace(pretty, `tiny",`, "ti", 1) + "\n" + pretty:           "1 judged; unreadable [1]",
		"[\n" + plain(0) + ",\n" + plain(1) + ",\n":                          "2 judged; call-lost [3]; unreadable [4]",
		`{"call_type":"aresponses","model_parameters":{}}` + "\n" + plain(0): "1 judged; skipped [1]",
		packed[:len(packed)-4]:                                               "3 judged; call-lost [2]; schema-violated [3]; unreadable [3]",
		`{"request":{},"response":{"error":"no"}}` + "\n" + plain(0):         "1 judged; skipped [1]",
		`{"request":{},"response":[` + chunks(0)[0] + "]}\n" + plain(0):      "1 judged; skipped [1]",
	} {
		if got, err := run(t, file); err != nil || outline(got) != want {
			t.Errorf("%.60q: got %s, %v; want %s", file, outline(got), err, want)
		}
	}
}

func TestAFileWithoutAnAnswerIsAnError(t *testing.T) {
	for _, files := range [][]string{{""}, {request}, {plain(0), request}, {`{"custom_id":"1","body":` + request + `}`}} {
		if _, err := run(t, files...); !strings.Contains(fmt.Sprint(err), "holds no answer") {
			t.Errorf("%.40q: got %v", files, err)
		}
	}
}

func TestTwoBatchesMayShareTheirIDs(t *testing.T) {
	input := func(request string) string { return `{"custom_id":"1","body":` + request + `}` }
	output := `{"custom_id":"1","response":{"body":` + completion(0) + `}}`
	got, err := run(t, input(request), input(strings.Replace(request, "integer", "string", 1)), output, "\n"+output)
	if err != nil || outline(got) != "2 judged; schema-violated [2]" {
		t.Errorf("got %s, %v", outline(got), err)
	}
}

// Labels of a script that uses none of our code say what real models got wrong.
func TestRealGenerationsAgreeWithTheirLabels(t *testing.T) {
	for name, model := range map[string]string{"qwen3-8b": "Qwen/Qwen3-0.6B", "llama-3.1-8b": "meta-llama/Llama-3.1-8B-Instruct"} {
		text, err := os.ReadFile(testenv.Data(t, "generations", name+".labels"))
		if err != nil {
			t.Fatal(err)
		}
		log := traffic.Log{Paths: []string{testenv.Data(t, "generations", name+".jsonl.gz")}}
		result, err := audit.Run(t.Context(), log, testmodel.Real(t, model))
		labels := strings.Fields(string(text))
		if err != nil || result.Counts.Judged != len(labels) {
			t.Fatalf("%s: got %s, %v", name, outline(result.Counts), err)
		}
		faulty := map[int]bool{}
		for _, cause := range result.Counts.Causes {
			for _, line := range cause.Lines {
				faulty[line] = true
			}
		}
		for i, label := range labels {
			if label != "unsure" && label != "no-call" && faulty[i+1] != (label != "fine") {
				t.Errorf("%s:%d is labelled %s", name, i+1, label)
			}
		}
	}
}
