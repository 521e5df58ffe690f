package traffic

import (
	"context"
	"iter"
	"runtime"
)

// Log is one or more files that are read as one.
type Log struct {
	Paths []string // "-" is stdin
	// Prompts keeps the messages of a batch's input file, for [Exchange.FullRequest]. They must be held in memory.
	Prompts bool
}

// Read yields the exchanges of a log in order, and at most one error, last.
func Read(ctx context.Context, log Log) iter.Seq2[*Exchange, error] {
	return Map(ctx, log, func(e *Exchange) *Exchange { return e })
}

// Records travel between goroutines in groups of about this size.
const groupRecords, groupBytes = 128, 256 << 10

// Map is [Read] that yields what work makes of each exchange. It calls work on every CPU at once.
func Map[T any](ctx context.Context, log Log, work func(*Exchange) T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var decoder Decoder
		var failed error
		pending := make(chan chan []T, runtime.GOMAXPROCS(0))
		go func() {
			defer close(pending)
			failed = log.eachGroup(func(group []Record) error {
				done := make(chan []T, 1)
				go func() {
					var results []T
					for _, record := range group {
						for _, e := range decoder.Exchanges(record) {
							results = append(results, work(e))
						}
					}
					done <- results
				}()
				select {
				case pending <- done:
				case <-ctx.Done():
				}
				return ctx.Err()
			})
		}()
		for done := range pending {
			for _, result := range <-done {
				if !yield(result, nil) {
					return
				}
			}
		}
		if failed != nil {
			yield(*new(T), failed)
		}
	}
}

func (log Log) eachGroup(send func([]Record) error) error {
	batches := newBatches(log)
	var group []Record
	size := 0
	for _, path := range log.Paths {
		for record, err := range batches.join(path) {
			if err != nil {
				return err
			}
			group = append(group, record)
			size += len(record.JSON)
			if len(group) < groupRecords && size < groupBytes {
				continue
			}
			if err := send(group); err != nil {
				return err
			}
			group, size = nil, 0
		}
	}
	return send(group)
}

// RequestFiles returns the names of the log's files that are a batch's input, and so hold no answer of their own.
func (log Log) RequestFiles() (names []string) {
	for _, path := range log.Paths {
		if first, ok := firstRecord(path); ok && isBatchInput(first) {
			names = append(names, path)
		}
	}
	return names
}
