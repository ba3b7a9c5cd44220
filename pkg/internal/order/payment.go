package order

import (
	"cmp"
	"slices"
)

// PayState records the payments that an order has seen.
type PayState struct {
	Paid       bool     `json:"paid,omitempty"`
	Reference  string   `json:"reference,omitempty"`
	Refunded   []string `json:"refunded,omitempty"` // references already sent for refund
	Reactivate bool     `json:"reactivate,omitempty"`
}

// Refund is money that the order cannot keep.
type Refund struct {
	Reason  string
	Payment Payment
}

// Why a refund is due.
const (
	RefundLate   = "late_payment"
	RefundSecond = "second_payment"
)

// payment is the one that the input names, with gaps filled from the order's.
func (s *step) payment() Payment {
	given, own := cmp.Or(s.action.Payment, &Payment{}), cmp.Or(s.o.Details.Payment, &Payment{})
	return Payment{Provider: cmp.Or(given.Provider, own.Provider), Reference: cmp.Or(given.Reference, own.Reference)}
}

func (s *step) takePayment() {
	payment := s.payment()
	s.o.State.Pay.Paid, s.o.State.Pay.Reference = true, payment.Reference
	if s.action.Payment != nil {
		s.o.Details.Payment, s.c.DetailsChanged = &payment, true
	}
	s.takeStock()
}

// payAgainOrLate answers every payment but the ordinary first one.
func (s *step) payAgainOrLate(a *Transition) (result Result, handled bool) {
	o, state, payment := s.o, &s.o.State.Pay, s.payment()
	// A notice that names no payment is taken to repeat one that did.
	refunded := slices.Contains(state.Refunded, payment.Reference) || payment.Reference == "" && len(state.Refunded) > 0
	named := s.action.Payment != nil && s.action.Payment.Reference != ""
	switch {
	case state.Paid && (!named || payment.Reference == state.Reference || refunded):
		return Result{Outcome: Duplicate}, true
	case state.Paid && state.Reference == "":
		// The first notice named no payment, so this may well be the same one.
		state.Reference, s.c.Dirty = payment.Reference, true
		return Result{Outcome: Duplicate}, true
	case state.Paid:
		s.requireRefund(a, RefundSecond, payment)
		return Result{Outcome: Applied}, true
	case refunded && (o.cancelled() || payment.Reference != ""):
		// Money that is on its way back cannot pay for a reopened order either.
	case !o.cancelled():
		return Result{}, false
	case s.reactivate(a):
		return Result{Outcome: Applied}, true
	default:
		s.requireRefund(a, RefundLate, payment)
	}
	return rejected(o.refuse(LatePayment, "the payment came after the order was cancelled, and must be refunded")), true
}

// reactivate takes a late payment after all, if policy allows and nothing that
// the cancel gave back can have gone to someone else.
func (s *step) reactivate(a *Transition) bool {
	o := s.o
	if !o.State.Pay.Reactivate || len(o.Details.Holds) > 0 || s.flow.HasDriver() ||
		!slices.Contains(a.From, o.State.Cancel.From) || s.checkTiming(a.To) != nil || s.holdStock(false) != nil {
		return false
	}
	o.State.Cancel = Cancellation{}
	s.takePayment()
	s.enter(a.Name, a.To, "", s.when(s.action.OccurredAt), Entry{Retaken: s.stockHolds()})
	return true
}

func (s *step) requireRefund(a *Transition, reason string, payment Payment) {
	state := &s.o.State.Pay
	state.Refunded = append(slices.Clip(state.Refunded), payment.Reference)
	s.note(a.Name, Entry{Event: EventRefundRequired, Refund: &Refund{reason, payment}})
}
