package replay

import (
	"slices"

	"github.com/tokenzero/tokenzero/replay/internal/worker"
	"github.com/tokenzero/tokenzero/vocab"
)

// A numbering gives tokens the IDs that XGrammar sees. XGrammar scans all IDs
// without a token at every step, so the few hundred tokens of a case file are
// packed together. One blank after them stands for stop tokens without text.
type numbering struct {
	size   int
	packed []int // the model's ID for each of XGrammar's; nil if they are the same
	object *worker.Object
}

// newNumbering loads nothing yet. With maskSpecial, XGrammar sees special tokens without their text.
func newNumbering(v *vocab.Vocab, pack, maskSpecial bool) *numbering {
	n := &numbering{size: v.Size()}
	count := v.Size()
	if pack {
		n.packed = make([]int, 0, v.Len())
		for token := range v.All() {
			n.packed = append(n.packed, token.ID)
		}
		count = v.Len() + 1
	}
	n.object = worker.NewObject(nil, func() worker.Request {
		req := worker.Request{Op: worker.NewVocab, Ends: make([]int32, 0, count)}
		padTo := func(length int) {
			for len(req.Ends) < length {
				req.Ends = append(req.Ends, int32(len(req.Data)))
			}
		}
		for token := range v.All() {
			if !pack {
				padTo(token.ID)
			}
			if !maskSpecial || !token.Special {
				req.Data = append(req.Data, token.Text...)
			}
			req.Ends = append(req.Ends, int32(len(req.Data)))
		}
		padTo(count)
		return req
	})
	return n
}

// appendNative appends XGrammar's IDs for ids. Those it has none for become -1, which it refuses.
func (n *numbering) appendNative(native []int32, ids, stops []int) []int32 {
	for _, id := range ids {
		index, ok := id, id >= 0 && id < n.size
		if n.packed != nil {
			if index, ok = slices.BinarySearch(n.packed, id); !ok {
				index, ok = len(n.packed), slices.Contains(stops, id)
			}
		}
		if !ok {
			index = -1
		}
		native = append(native, int32(index))
	}
	return native
}

// unpack returns XGrammar's mask in the model's IDs.
func (n *numbering) unpack(native Mask, stops []int) Mask {
	if n.packed == nil {
		return native
	}
	mask := Mask{make([]byte, (n.size+31)/32*4)}
	for _, ids := range [][]int{n.packed, stops} {
		for i, index := range n.appendNative(nil, ids, stops) {
			if native.Has(int(index)) {
				mask.bits[ids[i]/8] |= 1 << (ids[i] % 8)
			}
		}
	}
	return mask
}
