package worker

import (
	"hash/maphash"

	"github.com/tokenzero/tokenzero/cgo/xgrammar"
)

// A View is what a grammar allows at one or more steps.
type View struct {
	Choices Choices
	Mask    []byte
}

// A Step is what became of one token.
type Step struct {
	View     int // its index in the response's views
	Accepted bool
}

// maxViews bounds a response, in which each view holds a mask.
const maxViews = 256

// trace steps through ids until one is refused, the matcher terminates or the response is full.
func trace(m *xgrammar.Matcher, ids []int32, resp *Response) error {
	seed, wide := maphash.MakeSeed(), map[uint64]int{}
	for _, id := range ids {
		if m.Terminated() || len(resp.Views) == maxViews {
			return nil
		}
		mask, err := m.Mask()
		if err != nil {
			return err
		}
		// Describing tries all 256 bytes, which costs far more than a mask. Where many may
		// follow, as in a string, no forced text is shown, so equal masks read the same.
		key := maphash.Bytes(seed, mask)
		view, seen := wide[key]
		if !seen {
			choices, err := describe(m, nil)
			if err != nil {
				return err
			}
			view = len(resp.Views)
			resp.Views = append(resp.Views, View{choices, mask})
			if len(choices.Next) > maxBranches {
				wide[key] = view
			}
		}
		accepted, err := m.Accept(id)
		resp.Steps = append(resp.Steps, Step{view, accepted})
		if !accepted {
			return err
		}
	}
	return nil
}
