package xgrammar

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	a int32 = iota
	b
	ab
	nul
	stop
	otherStop
	padding
)

const abTwice = `{"type":"structural_tag","format":{"type":"regex","pattern":"(ab){1,2}"}}`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func testVocab() *Vocab {
	return must(NewVocab([]byte("abab\x00<eos><end>"), []int32{1, 2, 4, 5, 10, 15, 15}))
}

func testMatcher(t *testing.T, tag string, stops ...int32) *Matcher {
	v := testVocab()
	defer v.Close()
	g := must(v.Compile([]byte(tag), false))
	defer g.Close()
	m := must(g.NewMatcher(stops))
	t.Cleanup(m.Close)
	return m
}

func TestStepByStep(t *testing.T) {
	m := testMatcher(t, abTwice, stop)
	wantMask := func(want byte) {
		t.Helper()
		if got := must(m.Mask()); !slices.Equal(got, []byte{want, 0, 0, 0}) {
			t.Fatalf("mask = %07b, want %07b", got, want)
		}
	}
	wantMask(1<<a | 1<<ab)
	for _, id := range []int32{b, stop, padding, -1, 99} {
		if must(m.Accept(id)) {
			t.Fatalf("accepted %d at the start", id)
		}
	}
	must(m.Accept(ab))
	wantMask(1<<a | 1<<ab | 1<<stop)
	if !must(m.Accept(stop)) || !m.Terminated() {
		t.Fatal("the stop token did not terminate the matcher")
	}
	if _, err := m.Mask(); err == nil {
		t.Error("a terminated matcher gave a mask")
	}
	if err := m.Rollback(2); err != nil || m.Terminated() {
		t.Fatalf("after Rollback: terminated %v, error %v", m.Terminated(), err)
	}
	wantMask(1<<a | 1<<ab)
	if m.Rollback(1) == nil || m.Rollback(-1) == nil {
		t.Error("rolled back past the start")
	}
}

func TestWalk(t *testing.T) {
	walks := []struct {
		ids  []int32
		want Verdict
	}{
		{[]int32{a, b, stop}, Verdict{Accepted, 3}},
		{[]int32{a, b, stop}, Verdict{Accepted, 3}},
		{[]int32{a, b, stop, a}, Verdict{AfterStop, 3}},
		{[]int32{a, b}, Verdict{Unterminated, 2}},
		{[]int32{a, b, otherStop}, Verdict{Rejected, 2}},
		{[]int32{a, b, ab, a}, Verdict{Rejected, 3}},
		{nil, Verdict{Unterminated, 0}},
		{[]int32{ab, padding}, Verdict{Rejected, 1}},
		{[]int32{ab, 1 << 30}, Verdict{Rejected, 1}},
		{[]int32{ab, ab, stop}, Verdict{Accepted, 3}},
	}
	var ids, ends []int32
	var want []Verdict
	for _, w := range walks {
		ids = append(ids, w.ids...)
		ends = append(ends, int32(len(ids)))
		want = append(want, w.want)
	}
	m := testMatcher(t, abTwice, stop)
	for range 2 { // The second time shows that Walk puts the matcher back.
		if diff := cmp.Diff(want, must(m.Walk(ids, ends))); diff != "" {
			t.Fatal(diff)
		}
	}
	if _, err := m.Walk(ids[:2], ends); err == nil {
		t.Error("walked past the end of the IDs")
	}
}

func TestStopOverride(t *testing.T) {
	m := testMatcher(t, abTwice, otherStop)
	got := must(m.Walk([]int32{ab, stop, ab, otherStop}, []int32{2, 4}))
	if want := []Verdict{{Rejected, 1}, {Accepted, 2}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestProbe(t *testing.T) {
	m := testMatcher(t, abTwice, stop)
	for text, want := range map[string]Probe{
		"":      {Next: []byte("a")},
		"ax":    {Fit: 1, Next: []byte("b")},
		"ab":    {Fit: 2, Completed: true, Next: []byte("a")},
		"ababa": {Fit: 4, Completed: true},
	} {
		if diff := cmp.Diff(want, must(m.Probe([]byte(text)))); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}

func TestNULIsAByteLikeAnyOther(t *testing.T) {
	m := testMatcher(t, `{"type":"structural_tag","format":{"type":"any_text"}}`, stop)
	if got := must(m.Walk([]int32{a, nul, stop}, []int32{3})); got[0].Outcome != Accepted {
		t.Errorf("got %v", got)
	}
}

func TestExceptionsBecomePlainErrors(t *testing.T) {
	v := testVocab()
	defer v.Close()
	for tag, want := range map[string]string{
		``:  "Invalid JSON",
		`{`: "Invalid JSON",
		`{"type":"structural_tag","format":{"type":"nope"}}`:                "nope",
		`{"type":"structural_tag","format":{"type":"regex","pattern":"("}}`: "parenthesis",
	} {
		_, err := v.Compile([]byte(tag), false)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), ".cc:") || strings.Contains(err.Error(), "Check failed") {
			t.Errorf("Compile(%s) = %v, want a plain error with %q", tag, err, want)
		}
	}
}

func TestBadArguments(t *testing.T) {
	for _, ends := range [][]int32{nil, {0}, {3}, {2, 1}, {-1}} {
		if _, err := NewVocab([]byte("ab"), ends); err == nil {
			t.Errorf("NewVocab took ends %v", ends)
		}
	}
	v := testVocab()
	defer v.Close()
	g := must(v.Compile([]byte(abTwice), true))
	defer g.Close()
	for _, stops := range [][]int32{nil, {-1}, {padding + 1}} {
		if _, err := g.NewMatcher(stops); err == nil {
			t.Errorf("NewMatcher took stop set %v", stops)
		}
	}
}

func TestHandlesDoNotLeak(t *testing.T) {
	before := liveHandles()
	v := testVocab()
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			_, _ = v.Compile([]byte("{"), false)
			g := must(v.Compile([]byte(abTwice), i%2 == 0))
			defer g.Close()
			m := must(g.NewMatcher([]int32{stop}))
			defer m.Close()
			must(m.Walk([]int32{a, b, stop}, []int32{3}))
		})
	}
	wg.Wait()
	g := must(v.Compile([]byte(abTwice), false))
	m := must(g.NewMatcher([]int32{stop}))
	if got := liveHandles() - before; got != 3 {
		t.Errorf("%d handles are live, want 3", got)
	}
	for range 2 {
		v.Close()
		g.Close()
		m.Close()
	}
	if got := liveHandles() - before; got != 0 {
		t.Errorf("%d handles leaked", got)
	}

	_, compileErr := v.Compile([]byte(abTwice), false)
	_, matcherErr := g.NewMatcher([]int32{stop})
	_, maskErr := m.Mask()
	_, acceptErr := m.Accept(a)
	_, probeErr := m.Probe(nil)
	_, walkErr := m.Walk(nil, nil)
	for i, err := range []error{compileErr, matcherErr, maskErr, acceptErr, probeErr, walkErr, m.Rollback(0)} {
		if !errors.Is(err, ErrClosed) {
			t.Errorf("call %d after Close: %v", i, err)
		}
	}
}
