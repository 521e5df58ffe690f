package callspans

import "strings"

// Block is a run of call markup: a section of calls, or a call that stands alone.
type Block struct {
	Span
	// Opened is where the block has begun for certain. Text that differs before it may be free text.
	Opened int
	Calls  []Call
}

// addToBlock adds a call to the section that is open, or starts a block with it.
func (l *Layout) addToBlock(call Call) {
	if call.Tag == nil {
		l.Blocks = append(l.Blocks, Block{call.Span, call.Start, []Call{call}})
		return
	}
	last := len(l.Blocks) - 1
	if last < 0 || !l.continues(l.Blocks[last], call) {
		l.Blocks = append(l.Blocks, l.open(call))
		last++
	}
	block := &l.Blocks[last]
	block.Calls, block.End = append(block.Calls, call), call.End
	for _, w := range call.Tag.wrappers {
		if at := skipSpace(l.Text, block.End); strings.HasPrefix(l.Text[at:], w.close) {
			block.End = at + len(w.close)
		}
	}
	block.End = len(strings.TrimRight(l.Text[:block.End], space))
}

// continues reports whether call follows in a section that has not closed.
func (l *Layout) continues(block Block, call Call) bool {
	return block.Start < block.Calls[0].Start && len(call.Tag.wrappers) > 0 && block.End <= block.Calls[len(block.Calls)-1].End
}

func (l *Layout) open(call Call) Block {
	start := call.Start
	for _, w := range call.Tag.wrappers {
		if before, ok := strings.CutSuffix(strings.TrimRight(l.Text[:start], space), w.open); ok {
			start = len(before)
		}
	}
	for _, trigger := range l.Triggers { // one such as [{"name": begins before the call and reaches into it
		from := max(0, start-len(trigger)+1)
		if i := strings.Index(l.Text[from:], trigger); i >= 0 && from+i < start {
			start = from + i
		}
	}
	block := Block{Span: Span{Start: start}, Opened: start}
	if markers := l.Markers(Span{start, call.NameAt.Start}); len(markers) > 0 {
		block.Opened = markers[0].End
	}
	for _, trigger := range l.Triggers {
		if strings.HasPrefix(l.Text[start:], trigger) { // A wrong name is a wrong call, however long the trigger is.
			block.Opened = min(start+len(trigger), call.NameAt.Start)
		}
	}
	return block
}
