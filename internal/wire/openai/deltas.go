package openai

import (
	"cmp"
	"slices"

	"github.com/tokenzero/tokenzero/chat"
)

// DeltaReader reads the deltas of one choice, and notes what would break a client that joins them.
type DeltaReader struct {
	// Bare is for a parser without a server around it, whose calls need neither id nor type.
	Bare bool
	// Problems says what is wrong with the stream so far, each thing once.
	Problems []string

	ids  map[int]string // of the calls that have begun, by their index
	last int            // the index of the latest piece of a call
}

// Read returns a delta of the stream. A piece of a call that has no index gets the one that it seems to mean.
func (r *DeltaReader) Read(v chat.Value) (delta chat.Delta, err error) {
	if pieces := v.Get("tool_calls").Items(); len(pieces) > 0 {
		v = v.With("tool_calls", chat.ArrayOf(pieces, r.readPiece))
	}
	err = delta.UnmarshalJSON([]byte(v.String()))
	return delta, err
}

func (r *DeltaReader) readPiece(piece chat.Value) chat.Value {
	if piece.Kind() != chat.KindObject {
		return piece
	}
	if r.ids == nil {
		r.ids = map[int]string{}
	}
	id, name := piece.Get("id").Text(), piece.Get("function").Get("name").Text()
	if !piece.Get("index").Given() {
		r.note("a delta of a call has no index, by which clients tell calls apart")
		if name != "" {
			r.last = len(r.ids)
		}
		piece = piece.With("index", chat.Int(r.last))
	}
	r.last = count(piece.Get("index"))
	first, begun := r.ids[r.last]
	switch {
	case begun && first != "" && id != "" && id != first:
		r.note("a call's id changes while it streams")
	case begun:
	case name == "":
		r.note("the first delta of a call has no function.name")
	case id == "" && !r.Bare:
		r.note("the first delta of a call has no id")
	case id != "" && piece.Get("type").Text() != "function":
		r.note(`the first delta of a call has no "type": "function"`)
	}
	r.ids[r.last] = cmp.Or(first, id)
	return piece
}

func (r *DeltaReader) note(problem string) {
	if !slices.Contains(r.Problems, problem) {
		r.Problems = append(r.Problems, problem)
	}
}
