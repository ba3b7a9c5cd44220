package order

import (
	"math"
	"math/bits"
)

// Share is the part of an order's amount that falls to one of its SKUs or categories.
type Share struct {
	Key    string
	Amount int64
}

// Shares divides the order's amount among the keys that its items have, in the order
// given. An item with a price is worth that, and the rest share what is left by quantity.
func (d *Details) Shares(keyOf func(Item) string) (shares []Share) {
	var left, unpriced uint64
	if d.Amount != nil {
		left = uint64(*d.Amount)
	}
	for _, item := range d.Items {
		if item.Price == nil {
			unpriced += uint64(item.Quantity)
		}
		left -= min(left, uint64(item.value()))
	}
	var units, given uint64
	places := make(map[string]int, len(d.Items))
	for _, item := range d.Items {
		value := item.value()
		if item.Price == nil && unpriced > 0 {
			// Rounding the running total, and not each part, makes the parts add up.
			units += uint64(item.Quantity)
			high, low := bits.Mul64(left, units)
			upTo, _ := bits.Div64(high, low, unpriced)
			value = int64(upTo - given)
			given = upTo
		}
		key := keyOf(item)
		if i, seen := places[key]; seen {
			shares[i].Amount += min(value, math.MaxInt64-shares[i].Amount)
		} else {
			places[key] = len(shares)
			shares = append(shares, Share{key, value})
		}
	}
	return shares
}

func (i Item) value() int64 {
	switch {
	case i.Price == nil || i.Quantity <= 0:
		return 0
	case *i.Price > math.MaxInt64/i.Quantity:
		return math.MaxInt64
	}
	return *i.Price * i.Quantity
}

// Units is the sum of the items' quantities.
func (d *Details) Units() (units int64) {
	for _, item := range d.Items {
		units += item.Quantity
	}
	return units
}
