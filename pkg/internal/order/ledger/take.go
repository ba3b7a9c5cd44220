package ledger

import (
	"slices"
	"time"
)

// Effect is what a receipt did to the ledger.
type Effect int

// The effects.
const (
	// Repeated told of a payment that was known already.
	Repeated Effect = iota
	// Counted is new money that leaves the order paid or unpaid, as it was.
	Counted
	// Covering has made the order's money enough.
	Covering
	// Refunded is new money that has been sent for refund.
	Refunded
)

// MaxPayments bounds what one order remembers, and so the size of its events.
const MaxPayments = 100

// IsNew reports whether a receipt repeats none that the ledger has.
func (b Book) IsNew(r Receipt) bool { return b.find(r) < 0 }

// IsFull reports whether the ledger has MaxPayments.
func (l *Ledger) IsFull() bool { return len(l.Receipts) >= MaxPayments }

// Count takes a receipt for an order that is waiting for its money. With Covering, it
// also gives the payment as far as it is now known.
func (b Book) Count(r Receipt) (Effect, Payment) {
	effect := Repeated
	place := b.find(r)
	switch {
	case place >= 0:
		if b.Receipts[place].Refund != "" {
			b.keep(place)
		}
		place = b.merge(place, r)
	case r.Amount != nil && *r.Amount == 0 && !b.CoveredBy(append(slices.Clip(b.Receipts), r)...):
		return Repeated, Payment{}
	default:
		place = b.add(r)
		effect = Counted
	}
	if b.Covered() {
		effect = Covering
	}
	return effect, b.Receipts[place].Identity()
}

// TakeWhenPaid takes a receipt for an order that has its money already.
func (b Book) TakeWhenPaid(r Receipt) Effect {
	place := b.find(r)
	switch {
	case place >= 0:
		b.merge(place, r)
		return Repeated
	case !b.Covered() && b.counts(r) && !b.Cancelled && r.Amount != nil:
		// A notice without an amount paid the order, and has turned out to be of a part.
		b.add(r)
		return Counted
	case !r.stated().Named():
		return Repeated
	}
	b.requireRefund(b.add(r), RefundSecond)
	return Refunded
}

// IsLate reports whether an unpaid order cannot keep a receipt: the order is cancelled,
// or it was, and has sent this very payment for refund. requested is true for a pay
// that someone sent, and false for one that a check found.
func (b Book) IsLate(r Receipt, requested bool) bool {
	place := b.find(r)
	if place < 0 {
		return b.Cancelled
	}
	known := b.Receipts[place]
	// A shop that never names its payments could not pay a reopened order if its pay
	// were refused. To count that anew would count the money twice, so it is taken back.
	takesBack := requested && !b.Cancelled && !r.Named() && !r.Deposit &&
		b.CoveredBy(known.withoutRefund()) && b.refundDue(known)
	return known.Refund != "" && !takesBack
}

// TakeLate puts a receipt on the refund list, unless it is there already.
func (b Book) TakeLate(r Receipt) {
	if place := b.find(r); place >= 0 {
		b.merge(place, r)
		return
	}
	b.requireRefund(b.add(r), RefundLate)
}

// TakeDeposit counts the money that an action other than pay carries, and reports
// whether it was new. Once the order is paid, such an action only names that payment.
func (b Book) TakeDeposit(r Receipt) bool {
	if place := b.find(r); place >= 0 {
		b.merge(place, r)
		return false
	}
	if b.Paid && (r.Amount == nil || !b.counts(r) || b.reachedBy(b.tally(b.Receipts)) || b.IsFull()) {
		return false
	}
	b.add(r)
	return true
}

// TakeImported takes the word of another system that the order was paid by its own payment.
func (b Book) TakeImported() {
	r := b.Complete(Receipt{})
	r.NameAssumed = false
	b.add(r)
	b.Paid = true
}

// TakeShopsWord takes the word of a watched row that its order is paid. The money is
// that which the ledger has already or, failing that, the order's own payment.
func (b Book) TakeShopsWord(now time.Time) {
	b.KeepRefunded()
	if !b.CountsAny() {
		b.add(b.Complete(Receipt{At: now}))
	}
	b.Paid = true
}
