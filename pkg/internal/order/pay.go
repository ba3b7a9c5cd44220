package order

import (
	"slices"
	"time"
)

// maxPayments bounds what one order remembers, and so the size of its events.
const maxPayments = 100

// carriesDeposit reports whether an action other than pay brings money. A cancel's
// payment only says which attempt failed.
func (s *step) carriesDeposit(a *Transition) bool {
	return a.Effect != EffectPay && a.To != s.flow.Cancelled && s.action.Payment != nil && !s.action.Payment.IsZero()
}

// moneyOutOfTurn answers a payment for an order that cannot take it: one that is paid
// or cancelled, or that has sent this very payment for refund.
func (s *step) moneyOutOfTurn(a *Transition) (result Result, handled bool) {
	o, paid := s.o, s.o.State.Pay.Paid
	if a.Effect != EffectPay && (!s.carriesDeposit(a) || paid) {
		return Result{}, false
	}
	n := s.notice(a)
	i := s.find(&n)
	switch {
	case i < 0 && len(o.received()) >= maxPayments:
		return rejected(o.refuse(TooLarge, "the order already has %d payments, which is the limit", maxPayments)), true
	case paid:
		return s.payAgain(a, i, &n), true
	case o.cancelled() && i < 0:
		if s.reactivate(a, n) {
			return Result{Outcome: Applied}, true
		}
		s.noteAnswer(n.At)
		s.requireRefund(a.Name, s.add(n), RefundLate)
	case i < 0 || o.received()[i].Refund == "" || s.takesBack(i, &n):
		return Result{}, false
	default:
		// Money that is on its way back cannot pay for a reopened order either.
		s.repeat(a, i, &n)
	}
	return rejected(o.refuse(LatePayment, "the payment came after the order was cancelled, and must be refunded")), true
}

// takesBack reports whether a notice asks a reopened order to keep money that it had
// sent for refund. A pay that names nothing does: to refuse it would leave a shop that
// never names its payments no way to pay, and to count it anew would count it twice.
func (s *step) takesBack(i int, n *Received) bool {
	_, asked := s.in.Op.(Action) // a check only reports the payment that is there
	return asked && !s.o.cancelled() && !n.named() && !n.Deposit && s.o.coveredBy(s.o.received()[i].kept()) && s.refundDue(&s.o.received()[i])
}

// payAgain answers a payment for an order that is paid.
func (s *step) payAgain(a *Transition, i int, n *Received) Result {
	o := s.o
	switch {
	case i >= 0:
		s.repeat(a, i, n)
		return Result{Outcome: Duplicate}
	case !o.coveredBy(o.received()...) && o.counts(*n) && !o.cancelled() && n.Amount != nil:
		// A notice without an amount paid the order, and has turned out to be of a part.
		s.add(*n)
		s.syncRelease()
		return s.amend(ActionRecordPayment)
	case !n.stated().named():
		return Result{Outcome: Duplicate}
	}
	s.requireRefund(a.Name, s.add(*n), RefundSecond)
	return Result{Outcome: Applied}
}

// receive counts a payment for an order that is waiting for one. If that does not
// settle the order, the result is the input's.
func (s *step) receive(a *Transition) (result Result, settled bool) {
	o, n := s.o, s.notice(a)
	i := s.find(&n)
	known := i >= 0
	switch {
	case known && o.received()[i].Refund != "":
		s.accept(a.Name, i)
		fallthrough
	case known:
		i = s.repeat(a, i, &n)
	case n.Amount != nil && *n.Amount == 0 && !o.coveredBy(append(slices.Clip(o.received()), n)...):
		return Result{Outcome: Duplicate}, false
	default:
		i = s.add(n)
	}
	switch {
	case o.coveredBy(o.received()...):
		s.takePayment(i)
		return Result{}, true
	case known:
		return Result{Outcome: Duplicate}, false
	}
	return s.amend(ActionRecordPayment), false
}

// takePayment makes the order paid. The payment at i is the one that completed it.
func (s *step) takePayment(i int) {
	o := s.o
	if s.action.Payment != nil {
		o.Details.Payment, s.c.DetailsChanged = orNil(o.received()[i].identity()), true
	}
	o.State.Pay.Paid = true
	s.syncRelease()
	s.takeStock()
}

func orNil(p Payment) *Payment {
	if p.IsZero() {
		return nil
	}
	return &p
}

// importPayment takes the word of the system that an order comes from.
func (s *step) importPayment() {
	n := s.notice(s.flow.withEffect(EffectPay))
	n.At, n.NameAssumed = time.Time{}, false
	s.add(n)
	s.o.State.Pay.Paid = true
	s.syncRelease()
}

// keepDeposit counts the money that an action other than pay carries, and reports
// whether it was new. Once the order is paid, such an action only names that payment.
func (s *step) keepDeposit(a *Transition) bool {
	o := s.o
	if !s.carriesDeposit(a) {
		return false
	}
	n := s.notice(a)
	if i := s.find(&n); i >= 0 {
		s.repeat(a, i, &n)
		return false
	}
	if o.State.Pay.Paid && (n.Amount == nil || !o.counts(n) || o.hasItsAmount() || len(o.received()) >= maxPayments) {
		return false
	}
	s.add(n)
	return true
}

// hasItsAmount reports whether the payments whose amounts are known reach the order's.
func (o *Order) hasItsAmount() bool {
	total, _, _ := o.sum(o.received())
	return o.Details.Amount == nil || total >= *o.Details.Amount
}

// payIfCovered pays an order whose money has become enough without a new payment:
// its amount was lowered, a deposit came last, or a refund was withdrawn.
func (s *step) payIfCovered() {
	o := s.o
	if o.State.Pay.Paid || !o.coveredBy(o.State.Pay.Received...) {
		return
	}
	if pay := s.flow.withEffect(EffectPay); pay != nil && slices.Contains(pay.From, o.Status) {
		s.action, s.timing = Action{}, Timing{}
		s.takePayment(0)
		s.enter(pay.Name, pay.To, "", s.Now, Entry{})
	}
}

// reactivate takes a late payment after all, if policy allows, it is enough by itself,
// and nothing that the cancel gave back can have gone to someone else.
func (s *step) reactivate(a *Transition, n Received) bool {
	o := s.o
	if !o.State.Pay.Reactivate || o.State.Mirror != nil || !o.coveredBy(n) || len(o.Details.Holds) > 0 || s.flow.HasDriver() ||
		!slices.Contains(a.From, o.State.Cancel.From) || s.checkTiming(a.To) != nil || s.holdStock(false) != nil {
		return false
	}
	o.State.Cancel = Cancellation{}
	s.takePayment(s.add(n))
	s.enter(a.Name, a.To, "", n.At, Entry{Retaken: s.stockHolds()})
	return true
}
