package order

import (
	"slices"
	"time"

	"github.com/lapse/lapse/pkg/internal/scalar"
)

// HeldReason says why an order that is past its deadline waits for a person.
type HeldReason string

// The doubts that hold an order.
const (
	// HeldForEvent is an event that came for the order and could not be applied.
	HeldForEvent HeldReason = "unapplied_event"
	// HeldForCheck is a payment check that used up its tries without a verdict.
	HeldForCheck HeldReason = "payment_check_failed"
	// HeldForCurrency is a payment in another currency than the order's.
	HeldForCurrency HeldReason = "wrong_currency"
)

// doubts gives the reasons to think that the order is not as abandoned as its
// status says.
func (s *step) doubts() (reasons []HeldReason) {
	// A parked "ship" says that a "pay" is missing.
	if slices.ContainsFunc(s.c.Unapplied, s.mightSave) ||
		slices.ContainsFunc(s.c.Parked, func(p Parked) bool { return s.mightSave(p.Input.ActionName()) }) ||
		slices.ContainsFunc(s.c.Dropped, func(d Dropped) bool { return s.mightSave(d.Input.ActionName()) }) {
		reasons = append(reasons, HeldForEvent)
	}
	if slices.ContainsFunc(s.o.State.Pay.Received, func(r Received) bool { return s.o.standing(&r) == PaymentWrongCurrency }) {
		reasons = append(reasons, HeldForCurrency)
	}
	return reasons
}

// setAside reports whether an operator has released the order from a doubt.
func (s *step) setAside(reason HeldReason) bool {
	return slices.Contains(s.o.State.Timer.SetAside, reason)
}

// holdsBack gives the doubt that stops a timeout. One that neither cancels nor
// ends the chance to pay does no harm, and goes ahead.
func (s *step) holdsBack(rule *Timeout) HeldReason {
	if rule.To != s.flow.Cancelled && !s.flow.endsPayment(rule) {
		return ""
	}
	for _, reason := range s.doubts() {
		if !s.setAside(reason) {
			return reason
		}
	}
	return ""
}

// endsPayment reports whether an order can be paid before a timeout and not after it.
func (f *Flow) endsPayment(rule *Timeout) bool {
	pay := f.withEffect(EffectPay)
	return pay != nil && slices.Contains(pay.From, rule.Status) && !slices.Contains(pay.From, rule.To)
}

// mightSave reports whether an event might have kept the order from timing out. One
// that is not understood might. A cancel would not, nor an action whose time is past.
func (s *step) mightSave(action string) bool {
	a := s.flow.Action(action)
	if a == nil {
		return action != ActionCreate
	}
	return a.To != s.flow.Cancelled && s.flow.awaits(s.o.Status, a)
}

// PayActions lists the folded names of the actions that pay, in any flow.
func (fs *Flows) PayActions() (names []string) {
	for _, f := range fs.All() {
		if pay := f.withEffect(EffectPay); pay != nil {
			names = append(names, scalar.Fold(pay.Name))
		}
	}
	return names
}

// PayAction names the action that pays an order of a flow.
func (fs *Flows) PayAction(flow string) string {
	if f, err := fs.Find(flow); err == nil && f.withEffect(EffectPay) != nil {
		return f.withEffect(EffectPay).Name
	}
	return "pay"
}

// leaveOverdue stops the timer and hands the order to a person: for a doubt, or
// with no reason because its policy says so.
func (s *step) leaveOverdue(reason HeldReason) Result {
	o, t := s.o, &s.o.State.Timer
	o.WakeAt, o.CheckAt = time.Time{}, time.Time{}
	t.Overdue, t.Held, t.CheckFor, t.FailedChecks = true, reason, "", 0
	s.note(ActionTimeout, Entry{Event: EventOverdue})
	return Result{Outcome: Applied}
}

// resume starts a held order's timer again, which is then due at once.
func (s *step) resume(action string) Result {
	t := &s.o.State.Timer
	setAside := t.SetAside
	s.schedule(s.o.Deadline)
	t.SetAside = setAside
	return s.amend(action)
}

// liftHold resumes an order whose unapplied events have all been dealt with.
func (w *World) liftHold(c *Case, in *Input) {
	if c.Order == nil || c.Order.State.Timer.Held != HeldForEvent {
		return
	}
	if flow, err := w.Flows.Find(c.Order.Flow); err == nil {
		if s := (step{World: w, c: c, o: c.Order, flow: flow, in: in}); !slices.Contains(s.doubts(), HeldForEvent) {
			s.resume(ActionRetime)
		}
	}
}

func (Release) decide(s *step) Result {
	t := &s.o.State.Timer
	reason := t.Held
	if reason == "" {
		return rejected(s.o.refuse(InvalidTransition, "the order is not held"))
	}
	t.SetAside = append(slices.Clip(t.SetAside), reason)
	result := s.resume(ActionRetime)
	t.Released = reason
	return result
}
