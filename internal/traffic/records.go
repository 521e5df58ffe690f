package traffic

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"regexp"

	"github.com/tokenzero/tokenzero/internal/base/inputfile"
)

// maxRecordBytes bounds one record, and with it the memory that a log of any size takes.
const maxRecordBytes = 64 << 20

// Record is one JSON value of a file: a line, an entry of a list or of a HAR file, or an indented object.
type Record struct {
	Place
	JSON    string // not yet known to be valid
	Problem string // why there is no JSON
	InList  bool   // it is an entry of a list at the top of the file

	har     bool
	latin1  bool   // mitmproxy wrote the HAR file
	request string // from a batch's input file
}

// Records yields the records of the file at path, or of stdin for "-". It may be gzipped.
// An error means that the file cannot be opened or read; damage within it is a record's Problem.
func Records(path string) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		file, err := inputfile.Open(path)
		if err != nil {
			yield(Record{}, err)
			return
		}
		defer file.Close()
		s := &splitter{reader: bufio.NewReaderSize(file, 256<<10), file: inputfile.Name(path), line: 1}
		for record, ok := s.next(); ok; record, ok = s.next() {
			if !yield(record, nil) {
				return
			}
		}
		if _, unreadable := errors.AsType[*fs.PathError](s.err); unreadable {
			yield(Record{}, inputfile.Error(path, s.err))
		} else if !errors.Is(s.err, io.EOF) {
			problem := "the rest of the file is damaged: " + s.err.Error()
			yield(Record{Place: Place{File: s.file, Line: s.line}, Problem: problem}, nil)
		}
	}
}

// splitter finds where each record ends by its brackets. A JSON decoder would stop for good at the first cut line.
type splitter struct {
	reader *bufio.Reader
	err    error // that ended the input
	file   string
	line   int
	column int // bytes since the line began, as far as they were blank

	inList, har, latin1 bool
	numbered            bool // the list's entries are counted, and not its lines
	entries             int
	buffer              []byte
}

// window returns the unread bytes that are at hand: at least n, unless the input ends sooner.
func (s *splitter) window(n int) []byte {
	if s.reader.Buffered() < n && s.err == nil {
		_, s.err = s.reader.Peek(n)
	}
	data, _ := s.reader.Peek(s.reader.Buffered()) // they are there
	return data
}

func (s *splitter) skip(n int) {
	s.line += bytes.Count(s.window(n)[:n], []byte("\n"))
	_, _ = s.reader.Discard(n) // they are there
}

// skipBlank moves to the next byte that is neither whitespace nor a comma, and reports whether there is one.
func (s *splitter) skipBlank() bool {
	for data := s.window(1); len(data) > 0; data = s.window(1) {
		blank := data[:len(data)-len(bytes.TrimLeft(data, " \t\r\n,"))]
		if at := bytes.LastIndexByte(blank, '\n'); at >= 0 {
			s.column = -at - 1
		}
		s.column += len(blank)
		s.skip(len(blank))
		if len(blank) < len(data) {
			return true
		}
	}
	return false
}

var (
	harStart  = regexp.MustCompile(`^\{\s*"log"\s*:\s*\{\s*"(version|creator|browser|pages|entries|comment)"`)
	harList   = regexp.MustCompile(`"entries"\s*:\s*\[`)
	listStart = regexp.MustCompile(`^\[[ \t\r]*(\n\s*)?[{\]]`)
)

// lookahead is enough to tell how a record begins.
const lookahead = 256

func (s *splitter) next() (Record, bool) {
	for s.skipBlank() {
		head := s.window(lookahead)
		head = head[:min(len(head), lookahead)]
		switch {
		case head[0] == ']' && s.inList:
			s.leaveList()
		case head[0] == '[' && listStart.Match(head):
			s.inList, s.numbered = true, listStart.FindSubmatch(head)[1] == nil
			s.skip(1)
		case head[0] == '{' && !s.inList && bytes.Contains(head, []byte(`"log"`)) && harStart.Match(head):
			s.enterHAR()
		default:
			return s.record(), true
		}
	}
	if s.inList {
		s.inList = false
		return Record{Place: Place{File: s.file, Line: s.line}, Problem: "the file ends inside a list"}, true
	}
	return Record{}, false
}

// enterHAR moves to the first entry. What comes before it names the program that wrote the file.
func (s *splitter) enterHAR() {
	for data := s.window(2 * lookahead); len(data) > 0; data = s.window(2 * lookahead) {
		end, found := max(len(data)-lookahead, 1), harList.FindIndex(data)
		if found != nil {
			end = found[1]
		}
		s.latin1 = s.latin1 || bytes.Contains(data[:end], []byte(`"mitmproxy`))
		s.skip(end)
		if found != nil {
			break
		}
	}
	s.inList, s.numbered, s.har = true, true, true
}

func (s *splitter) leaveList() {
	s.skip(1)
	if s.har {
		s.scan(2)
	}
	s.inList, s.numbered, s.har = false, false, false
}

// record reads the next object. A logger may write a time or a level before it.
func (s *splitter) record() Record {
	r := Record{Place: Place{File: s.file, Line: s.line}, InList: s.inList && !s.har, har: s.har, latin1: s.latin1}
	line, indent := s.line, s.column
	if s.numbered {
		s.entries++
		r.Line, r.Entry = s.entries, true
	}
	if !s.findObject() {
		r.Problem = "the line holds no JSON object"
		return r
	}
	r.Problem = s.scan(0)
	if r.Problem == "" {
		r.JSON = string(s.buffer)
	} else if s.line > line+1 { // the further lines of an indented object are no records of their own
		for s.skipBlank() && (s.column > indent || s.window(1)[0] != '{') && (s.column >= indent || !s.inList) {
			s.skipLine()
		}
	}
	return r
}

// findObject moves to the first object of the line, or else past the line.
func (s *splitter) findObject() bool {
	head := s.window(lookahead)
	if head[0] == '{' {
		return true
	}
	head, _, _ = bytes.Cut(head[:min(len(head), lookahead)], []byte("\n"))
	if at := bytes.Index(head, []byte(`{"`)); at >= 0 && bytes.Count(head[:at], []byte(`"`)) == 0 {
		s.skip(at)
		return true
	}
	s.skipLine()
	return false
}

func (s *splitter) skipLine() {
	s.column = 0
	for data := s.window(1); len(data) > 0; data = s.window(1) {
		if at := bytes.IndexByte(data, '\n'); at >= 0 {
			s.skip(at + 1)
			return
		}
		s.skip(len(data))
	}
}

const cutShort = "the JSON is cut short"

// scan reads into the buffer until the brackets balance, from a depth. It returns why they do not.
func (s *splitter) scan(depth int) (problem string) {
	s.buffer = s.buffer[:0]
	state := brackets{depth: depth}
	for data := s.window(1); len(data) > 0; data = s.window(1) {
		n, ended := state.feed(data)
		if len(s.buffer) <= maxRecordBytes {
			s.buffer = append(s.buffer, data[:n]...)
		}
		s.skip(n)
		switch {
		case !ended:
		case state.depth > 0:
			s.column = 0
			return cutShort
		case len(s.buffer) > maxRecordBytes:
			return fmt.Sprintf("the record is larger than the limit of %d MB", maxRecordBytes>>20)
		default:
			return ""
		}
	}
	return cutShort
}

// brackets follows the nesting of JSON text.
type brackets struct {
	depth             int
	inString, escaped bool
	lineStart         bool
	// indented says that the first line held only the opening brace.
	indented, begun bool
	last            byte // outside strings, and no whitespace
}

// feed returns how many bytes of data belong to the value, and whether it has ended. It ends with brackets open at a
// line break in a string, and before a line that begins the next record.
func (b *brackets) feed(data []byte) (n int, ended bool) {
	for i, c := range data {
		if b.inString {
			switch {
			case c == '\n':
				return i + 1, true
			case b.escaped:
				b.escaped = false
			case c == '\\':
				b.escaped = true
			case c == '"':
				b.inString = false
			}
			continue
		}
		switch c {
		case '\n':
			b.lineStart, b.indented = true, b.indented || !b.begun
			continue
		case ' ', '\t', '\r':
			b.lineStart = false
			continue
		case '{', '[':
			if b.lineStart && (!b.indented || b.last != '[' && b.last != ',') {
				return i, true
			}
			b.depth++
		case '}', ']':
			b.depth--
			if b.depth == 0 {
				return i + 1, true
			}
		case '"':
			b.inString, b.begun = true, true
		}
		b.lineStart, b.last = false, c
	}
	return len(data), false
}
