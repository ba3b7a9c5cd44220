package main

import (
	"slices"

	"github.com/lapse/lapse/pkg/internal/order"
)

// checkMoney follows what the providers took: each payment is counted once or refunded
// once, and a paid order keeps just one.
func (t trial) checkMoney() {
	if len(t.attempts) == 0 {
		return
	}
	counted := 0
	for _, e := range t.money {
		counted += count(!e.Refunded)
		if !slices.ContainsFunc(t.attempts, e.isOf) || e.Amount != price {
			t.fail(wrongMoney, "no provider took %+v", e)
		}
	}
	if counted != count(t.Status == "PAID") {
		t.fail(wrongMoney, "it is %s, and counts %d payments", t.Status, counted)
	}
	for _, a := range t.attempts {
		entries := slices.DeleteFunc(slices.Clone(t.money), func(e moneyEntry) bool { return !e.isOf(a) })
		if len(entries) != count(a.taken) {
			t.fail(wrongMoney, "%s took %d for %s, and Lapse has %+v",
				a.provider, price*count(a.taken), a.name, entries)
		}
	}
}

func (e moneyEntry) isOf(a *attempt) bool {
	return e.Provider == a.payment().Provider && e.Reference == a.payment().Reference
}

// checkAttempts wants each attempt that Lapse was told of closed or paid in the end. One
// that it knew before a timeout is closed before that, and so cannot have been paid.
func (t trial) checkAttempts() {
	timeout, timedOut := t.change(order.ActionTimeout)
	for _, c := range t.calls {
		named, told := t.change(c.action)
		if c.attempt == nil || !told {
			continue
		}
		if timedOut && named.Version < timeout.Version && c.attempt.taken {
			t.fail(paidAndReleased, "it timed out, and %s has the money of %s", c.attempt.provider, c.attempt.name)
		}
		if c.attempt.payable {
			t.fail(leftPayable, "it is %s, and %s can still be paid at %s",
				t.Status, c.attempt.name, c.attempt.provider)
		}
	}
}
