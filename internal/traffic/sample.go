package traffic

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
)

// Sampler draws a seeded sample from exchanges without end, in bounded memory.
type Sampler struct {
	random *rand.Rand
	most   int // bytes of records
	size   int
	cutoff uint64 // a higher lot is not held

	held   []*Drawn
	byTool map[string]*toolDraw
	count  int
}

// Drawn is an exchange of a sample.
type Drawn struct {
	*Exchange
	Number int // its place among all that were offered
	// Rank is its place in a random order of them all, or -1 if it was held only for the sake of a tool.
	Rank int

	lot uint64
}

type toolDraw struct {
	name  string
	count int
	best  *Drawn
}

const maxTools = 2000

// NewSampler returns a sampler that holds about so many bytes of records.
func NewSampler(seed uint64, bytes int) *Sampler {
	random := rand.New(rand.NewPCG(seed, 0))
	return &Sampler{random: random, most: bytes, cutoff: math.MaxUint64, byTool: map[string]*toolDraw{}}
}

// Offer gives an exchange its chance.
func (s *Sampler) Offer(e *Exchange) {
	d := &Drawn{Exchange: e, Number: s.count, Rank: -1, lot: s.random.Uint64()}
	s.count++
	for _, name := range e.ToolNames() {
		if s.byTool[name] == nil && len(s.byTool) < maxTools {
			s.byTool[name] = &toolDraw{name: name, best: d}
		}
		if tool := s.byTool[name]; tool != nil {
			tool.count++
			if d.lot < tool.best.lot {
				tool.best = d
			}
		}
	}
	if d.lot > s.cutoff {
		return
	}
	s.held = append(s.held, d)
	s.size += e.Size
	if s.size <= s.most {
		return
	}
	s.sort()
	for len(s.held) > 1 && s.size > s.most*3/4 {
		last := len(s.held) - 1
		s.size, s.cutoff = s.size-s.held[last].Size, s.held[last].lot
		s.held = slices.Delete(s.held, last, last+1)
	}
}

func (s *Sampler) sort() {
	slices.SortFunc(s.held, func(a, b *Drawn) int { return cmp.Compare(a.lot, b.lot) })
}

// Offered returns how many exchanges were offered, and how many tools they call.
func (s *Sampler) Offered() (exchanges, tools int) { return s.count, len(s.byTool) }

// Order returns the sample so that any beginning of it is a sample too. It is in random order, but every other
// place goes to the most used tool that has not come yet, until all have.
func (s *Sampler) Order() (order []*Drawn) {
	s.sort()
	for i, d := range s.held {
		d.Rank = i
	}
	tools := slices.SortedFunc(maps.Values(s.byTool), func(a, b *toolDraw) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.best.lot, b.best.lot), cmp.Compare(a.name, b.name))
	})
	taken, covered := map[*Drawn]bool{}, map[string]bool{}
	take := func(d *Drawn) {
		if !taken[d] {
			order = append(order, d)
			taken[d] = true
			for _, name := range d.ToolNames() {
				covered[name] = true
			}
		}
	}
	for i := 0; i < len(s.held) || len(tools) > 0; i++ {
		if i < len(s.held) {
			take(s.held[i])
		}
		for len(tools) > 0 && covered[tools[0].name] {
			tools = tools[1:]
		}
		if len(tools) > 0 {
			take(tools[0].best)
		}
	}
	return order
}

// Interval returns Wilson's 95% interval for a share, of which a random sample had so many hits.
func Interval(hits, size int) (low, high float64) {
	if size == 0 {
		return 0, 1
	}
	const z = 1.96
	n, share := float64(size), float64(hits)/float64(size)
	centre, spread := share+z*z/(2*n), z*math.Sqrt(share*(1-share)/n+z*z/(4*n*n))
	return max(0, (centre-spread)/(1+z*z/n)), min(1, (centre+spread)/(1+z*z/n))
}
