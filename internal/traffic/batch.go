package traffic

import (
	"iter"
	"os"
	"slices"
	"strings"
	"unique"

	"github.com/tidwall/gjson"
)

// batches joins the output files of OpenAI's Batch API and of vllm run-batch to their input files, by custom_id.
type batches struct {
	prompts  bool
	requests map[string][]batchRequest
	// A custom_id is unique only within one batch. Where it repeats, the nth output file answers the nth input file.
	inputs, outputs []string
}

type batchRequest struct{ file, body string }

func isBatch(r Record) bool { return gjson.Get(r.JSON, "custom_id").Exists() }

func isBatchInput(r Record) bool { return isBatch(r) && gjson.Get(r.JSON, "body").IsObject() }

// firstRecord looks into a file, unless it is a pipe, which can be read only once.
func firstRecord(path string) (Record, bool) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && path != "-" {
		for record, err := range Records(path) {
			if record.Problem == "" {
				return record, err == nil
			}
		}
	}
	return Record{}, false
}

// newBatches reads the input files first, so that the order of a log's files does not matter.
func newBatches(log Log) *batches {
	b := &batches{prompts: log.Prompts, requests: map[string][]batchRequest{}}
	for _, path := range log.Paths {
		switch first, ok := firstRecord(path); {
		case !ok || !isBatch(first):
		case !isBatchInput(first):
			b.outputs = append(b.outputs, path)
		default:
			b.inputs = append(b.inputs, path)
			for record := range Records(path) { // join reports any error
				b.keep(path, record)
			}
		}
	}
	return b
}

func (b *batches) keep(path string, r Record) {
	line := gjson.Parse(r.JSON)
	id, body := strings.Clone(line.Get("custom_id").String()), line.Get("body")
	if !body.IsObject() || !valid(r.JSON) {
		return
	}
	kept := strings.Clone(body.Raw)
	if !b.prompts { // most requests then are one string, which is held once
		kept = unique.Make(settingsOf(membersOf(body))).Value()
	}
	b.requests[id] = append(b.requests[id], batchRequest{path, kept})
}

// join yields the records of a file, and gives each answer of a batch its request.
func (b *batches) join(path string) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		inBatch, known := false, false
		for record, err := range Records(path) {
			if !known && record.Problem == "" {
				inBatch, known = isBatch(record), true
			}
			if inBatch && !isBatchInput(record) {
				record.request = b.requestOf(path, gjson.Get(record.JSON, "custom_id").String())
			} else if inBatch && !slices.Contains(b.inputs, path) {
				b.keep(path, record)
			}
			if !yield(record, err) {
				return
			}
		}
	}
}

func (b *batches) requestOf(output, id string) string {
	candidates, nth := b.requests[id], slices.Index(b.outputs, output)
	for _, c := range candidates {
		if len(candidates) == 1 || nth >= 0 && len(b.inputs) == len(b.outputs) && c.file == b.inputs[nth] {
			return c.body
		}
	}
	return ""
}

// batch maps a line of an output file. A line of an input file has no answer, and gives no exchange.
func (d *Decoder) batch(e Exchange, line members, request string) []*Exchange {
	response := membersOf(line.get("response"))
	if !line.has("response") && !line.has("error") {
		return nil
	}
	status := response.get("status_code")
	if line.has("error") || !response.has("body") || status.Exists() && status.Int() != 200 {
		return e.skipped(requestFailed)
	}
	if object := response.get("body").Get("object").Str; object != "" && !strings.HasPrefix(object, "chat.") {
		return nil
	}
	d.readRequest(&e, gjson.Parse(request))
	return e.answered(response.get("body"))
}
