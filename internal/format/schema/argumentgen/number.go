package argumentgen

import (
	"math/big"
	"strconv"

	"github.com/tokenzero/tokenzero/chat"
)

// exact returns a number without rounding, or nil. It refuses what a float
// cannot hold, since 1e999999999 would fill the memory.
func exact(v chat.Value) *big.Rat {
	approximate, err := strconv.ParseFloat(v.String(), 64)
	if v.Kind() != chat.KindNumber || err != nil {
		return nil
	}
	r := new(big.Rat)
	if approximate != 0 {
		r.SetString(v.String())
	}
	return r
}

// spell writes a number that has a finite decimal expansion.
func spell(r *big.Rat) chat.Value {
	digits, _ := r.FloatPrec()
	return chat.MustParse(r.FloatString(digits))
}

// plus returns r + n*step.
func plus(r *big.Rat, n int, step *big.Rat) *big.Rat {
	sum := new(big.Rat).Mul(big.NewRat(int64(n), 1), step)
	return sum.Add(sum, r)
}

// span is the numbers that a branch allows, on a grid. An open end is nil.
type span struct{ low, high, step *big.Rat }

func spanOf(branch chat.Value) span {
	step := exact(branch.Get("multipleOf"))
	integer := branch.Get("type").Text() == "integer"
	switch {
	case step != nil && step.Sign() > 0 && integer:
		return onGrid(branch, new(big.Rat).SetInt(step.Num()))
	case step != nil && step.Sign() > 0:
		return onGrid(branch, step)
	case integer:
		return onGrid(branch, big.NewRat(1, 1))
	}
	s := onGrid(branch, big.NewRat(1, 2))
	for range 20 { // make the grid finer until a narrow range has a point on it
		if s.low == nil || s.high == nil || s.low.Cmp(s.high) <= 0 {
			break
		}
		s = onGrid(branch, new(big.Rat).Quo(s.step, big.NewRat(10, 1)))
	}
	return s
}

func onGrid(branch chat.Value, step *big.Rat) span {
	// inward returns the first grid point inside the bounds of one end, going in a direction.
	inward := func(direction int, inclusive, exclusive string) (point *big.Rat) {
		for _, keyword := range []string{inclusive, exclusive} {
			bound := exact(branch.Get(keyword))
			if bound == nil {
				continue
			}
			steps := new(big.Rat).Quo(bound, step)
			near := new(big.Rat).SetInt(new(big.Int).Quo(steps.Num(), steps.Denom()))
			near.Mul(near, step)
			if side := near.Cmp(bound) * direction; side < 0 || side == 0 && branch.Get(exclusive).True() ||
				side == 0 && keyword == exclusive {
				near = plus(near, direction, step)
			}
			if point == nil || near.Cmp(point)*direction > 0 {
				point = near
			}
		}
		return point
	}
	return span{inward(1, "minimum", "exclusiveMinimum"), inward(-1, "maximum", "exclusiveMaximum"), step}
}

// number returns the nth number for a branch: a small positive one where the bounds allow it.
func number(branch chat.Value, nth int) chat.Value {
	s := spanOf(branch)
	r := plus(new(big.Rat), 3+nth, s.step)
	if s.low != nil && plus(r, -nth, s.step).Cmp(s.low) < 0 {
		r = plus(s.low, nth, s.step)
	}
	if s.high != nil && r.Cmp(s.high) > 0 {
		r = plus(s.high, -nth, s.step)
	}
	if s.low != nil && r.Cmp(s.low) < 0 {
		r = s.low
	}
	return spell(r)
}

func numberChanges(n node) []change {
	s := spanOf(n.branch)
	var changes []change
	for _, end := range []struct {
		point    *big.Rat
		outward  int
		keywords []string
	}{{s.low, -1, []string{"minimum", "exclusiveMinimum"}}, {s.high, 1, []string{"maximum", "exclusiveMaximum"}}} {
		for _, keyword := range end.keywords {
			if bound := exact(n.branch.Get(keyword)); bound != nil {
				changes = append(changes,
					change{"the bound itself", keyword, spell(bound)},
					change{"a number just inside the bound", keyword, spell(end.point)},
					change{"a number just outside the bound", keyword, spell(plus(end.point, end.outward, s.step))})
			}
		}
	}
	integer := n.branch.Get("type").Text() == "integer"
	if r := exact(n.value); r != nil {
		half := big.NewRat(1, 2)
		if n.branch.Get("multipleOf").Given() {
			off := new(big.Rat).Mul(s.step, half)
			if integer {
				off = big.NewRat(1, 1)
			}
			changes = append(changes,
				change{"a number between two multiples", "multipleOf", spell(plus(r, 1, off))},
				change{"a number between two multiples", "multipleOf", spell(plus(r, -1, off))})
		}
		if integer {
			changes = append(changes, change{"a fraction", "type", spell(plus(r, 1, half))})
		}
	}
	changes = append(changes, change{"zero", "", chat.Int(0)}, change{"a negative number", "", chat.Int(-12)})
	if !integer {
		changes = append(changes, change{"a small number, as Python spells it", "", chat.MustParse("1e-07")})
	}
	return changes
}
