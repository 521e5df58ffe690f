package replay

import "github.com/tokenzero/tokenzero/replay/internal/worker"

// A Step is one token of a [Matcher.Trace].
type Step struct {
	Allowed          string // what the grammar took at that point, as [Allowed.String] puts it
	MaskSize         int
	InMask, Accepted bool
}

// traceBatch keeps each request far below a worker's time limit.
const traceBatch = 4096

// Trace accepts tokens up to the first that is refused or that terminates the
// matcher, and describes each step, that one included.
func (m *Matcher) Trace(ids []int) ([]Step, error) {
	steps := make([]Step, 0, len(ids))
	for len(steps) < len(ids) && !m.terminated {
		native := m.g.native(ids[len(steps):min(len(steps)+traceBatch, len(ids))])
		resp, err := m.call(worker.Request{Op: worker.Trace, IDs: native})
		if err != nil {
			return steps, err
		}
		masks, views := make([]Mask, len(resp.Views)), make([]Step, len(resp.Views))
		for i, view := range resp.Views {
			masks[i] = m.g.ids.unpack(Mask{view.Mask}, m.g.stops)
			views[i] = Step{Allowed: m.allowed(view.Choices, "", masks[i]).String(), MaskSize: masks[i].Count()}
		}
		for i, taken := range resp.Steps {
			step := views[taken.View]
			step.InMask, step.Accepted = masks[taken.View].Has(ids[len(steps)]), taken.Accepted
			steps = append(steps, step)
			if !step.Accepted {
				return steps, nil
			}
			m.accepted = append(m.accepted, native[i])
		}
	}
	return steps, nil
}
