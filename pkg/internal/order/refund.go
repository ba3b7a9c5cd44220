package order

import (
	"cmp"
	"reflect"
	"slices"
)

// Refund is money that the order cannot keep: a row of the refund list.
type Refund struct {
	ID      int64 // 0 until it is stored
	Reason  string
	Payment Payment
	// Amount and Currency are the payment's own, or else the order's.
	Amount    *int64
	Currency  string
	Made      bool
	Withdrawn bool
}

// Why a refund is due.
const (
	RefundLate     = "late_payment"
	RefundSecond   = "second_payment"
	RefundPart     = "part_payment"
	RefundCurrency = "wrong_currency"
)

// HasRefunds reports whether deciding needs the order's rows of the refund list.
func (o *Order) HasRefunds() bool { return len(o.State.Pay.Refunded) > 0 }

func (f *Refund) describe(o *Order, r *Received) {
	f.Payment, f.Amount, f.Currency = r.Payment, r.Amount, cmp.Or(r.Currency, o.Details.Currency)
	if r.Amount == nil && o.coveredBy(r.kept()) {
		f.Amount = o.Details.Amount
	}
}

// refundOf finds a payment's row of the refund list, or gives nil.
func (s *step) refundOf(r *Received) *Refund {
	if r.Refund == "" {
		return nil
	}
	var found *Refund
	for _, f := range s.c.Refunds {
		switch {
		case f.Withdrawn || f.Payment.Reference != r.Reference || !sameProvider(f.Payment.Provider, r.stated().Provider):
		case r.Reference == "" && r.Amount != nil && !reflect.DeepEqual(f.Amount, r.Amount):
		case found == nil || f.Payment.Provider == r.Provider:
			found = f
		}
	}
	return found
}

// refundDue reports whether a payment's refund has been asked for and not made.
func (s *step) refundDue(r *Received) bool {
	refund := s.refundOf(r)
	return refund != nil && !refund.Made
}

func (s *step) requireRefund(action string, i int, reason string) {
	r, refund := &s.edit()[i], &Refund{Reason: reason}
	r.Refund = reason
	s.syncRelease()
	refund.describe(s.o, r)
	s.c.Refunds = append(s.c.Refunds, refund)
	s.note(action, Entry{Event: EventRefundRequired, Refund: refund})
}

// refundLeftovers follows a change of status. An order that ends unpaid keeps no
// money, and one that is paid keeps none in another currency.
func (s *step) refundLeftovers(action string) {
	o, state := s.o, &s.o.State.Pay
	if len(state.Received) == 0 || !state.Paid && o.FinishedAt.IsZero() {
		return
	}
	pay := s.flow.withEffect(EffectPay)
	unsold := !state.Paid && (o.cancelled() || pay != nil && !s.flow.reaches(pay.To, o.Status))
	for i, r := range state.Received {
		switch standing := o.standing(&r); {
		case standing == PaymentWrongCurrency:
			s.requireRefund(action, i, RefundCurrency)
		case standing == PaymentCounted && unsold:
			s.requireRefund(action, i, RefundPart)
		}
	}
}

// accept counts a payment whose refund is due, in place of that refund.
func (s *step) accept(action string, i int) {
	r := &s.edit()[i]
	refund := s.refundOf(r)
	refund.Payment, r.Refund = r.Payment, ""
	s.withdraw(action, refund)
}

func (s *step) withdraw(action string, refund *Refund) {
	refund.Withdrawn = true
	s.syncRelease()
	s.note(action, Entry{Event: EventRefundWithdrawn, Revised: refund})
}

// acceptRefunded counts as much of the money that has not gone back as the order needs.
func (s *step) acceptRefunded() {
	o := s.o
	acceptable := func(r Received) bool { return s.refundDue(&r) && o.counts(r.kept()) }
	for !o.State.Pay.Paid && !o.coveredBy(o.received()...) {
		// One that is enough by itself comes first, so that no part is kept on top of it.
		i := slices.IndexFunc(o.received(), func(r Received) bool { return acceptable(r) && r.Amount != nil && o.coveredBy(r.kept()) })
		if i < 0 {
			i = slices.IndexFunc(o.received(), acceptable)
		}
		if i < 0 {
			break
		}
		s.accept(ActionReopen, i)
	}
	s.payIfCovered()
}
