package chat

import (
	"math/big"
	"slices"
	"strings"
)

// Equal reports whether two values mean the same: key order and number
// spelling do not count. Compare [Value.String] where they do.
func (v Value) Equal(w Value) bool {
	if v.kind != w.kind {
		return false
	}
	switch v.kind {
	case KindNumber:
		return v.text == w.text || canonicalNumber(v.text) == canonicalNumber(w.text)
	case KindArray:
		return slices.EqualFunc(v.items, w.items, Value.Equal)
	case KindObject:
		left, right := v.byKey(), w.byKey()
		for key, value := range left {
			if !value.Equal(right[key]) {
				return false
			}
		}
		return len(left) == len(right)
	}
	return v.text == w.text
}

func (v Value) byKey() map[string]Value {
	values := make(map[string]Value, len(v.members))
	for _, m := range v.members {
		values[m.Key] = m.Value
	}
	return values
}

// canonicalNumber spells a number as significant digits and an exponent. A
// float would round long numbers, and a big.Rat would expand 1e999999999.
func canonicalNumber(spelling string) string {
	mantissa, power, _ := strings.Cut(strings.ToLower(spelling), "e")
	mantissa, negative := strings.CutPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return "0"
	}
	exponent := new(big.Int)
	if power != "" {
		exponent.SetString(power, 10)
	}
	exponent.Add(exponent, big.NewInt(int64(len(digits)-len(significant)-len(fraction))))
	if negative {
		significant = "-" + significant
	}
	return significant + "e" + exponent.String()
}
