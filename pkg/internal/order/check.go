package order

import (
	"cmp"
	"time"

	"github.com/lapse/lapse/pkg/internal/scalar"
)

// Verdict is the answer of a payment check.
type Verdict string

// The verdicts. NoAnswer is never taken as Unpaid.
const (
	Unpaid     Verdict = "unpaid"
	Paid       Verdict = "paid"
	Processing Verdict = "processing"
	NoAnswer   Verdict = "no_answer"
)

// CheckResult resumes a timeout with the answer of its payment check.
type CheckResult struct {
	Verdict Verdict
	// Checked is the deadline that the check was made for. Once the order has
	// another, only a payment still counts.
	Checked time.Time
}

func (s *step) needsPaymentCheck(rule *Timeout) bool {
	return s.PaymentCheck && s.flow.endsPayment(rule) && s.o.State.Timer.Released != HeldForCheck
}

// requestPaymentCheck only records the need: the call is made outside the
// transaction, and comes back as a verdict.
func (s *step) requestPaymentCheck() Result {
	s.o.WakeAt, s.o.CheckAt = time.Time{}, s.Now
	s.o.State.Timer.CheckFor = s.in.Source
	return Result{Outcome: Applied}
}

func (op CheckResult) decide(s *step) Result {
	o, t := s.o, &s.o.State.Timer
	current := !o.CheckAt.IsZero() && o.Deadline.Equal(op.Checked)
	s.in.Source = cmp.Or(t.CheckFor, s.in.Source)
	if pay := s.flow.withEffect(EffectPay); pay != nil && op.Verdict == Paid {
		// Money already sent for refund pays for nothing. That counts as no
		// verdict, or the endpoint would be asked for ever.
		if result := (Action{Name: pay.Name}).decide(s); result.Outcome != Rejected || !current {
			return result
		}
	}
	if !current {
		return Result{Outcome: Duplicate}
	}
	s.c.Dirty = true
	rule := s.flow.timeout(o.Status)
	switch {
	case op.Verdict == Processing:
		o.CheckAt, t.CheckFor, t.FailedChecks, t.RemindBefore = time.Time{}, "", 0, 0
		t.Own = true // so that a retime does not take the time back
		s.schedule(after(s.Now, scalar.Duration(s.ProcessingWait)))
		return s.amend(ActionExtend)
	case op.Verdict != Unpaid || rule == nil:
		if t.FailedChecks++; t.FailedChecks >= s.MaxChecks {
			return s.leaveOverdue(HeldForCheck)
		}
		o.CheckAt = after(s.Now, scalar.Duration(s.Backoff(t.FailedChecks)))
		return Result{Outcome: Applied}
	case s.Paused.Stops(o.Flow):
		o.CheckAt = s.Now
		return Result{Outcome: Duplicate}
	}
	return s.timeOut(rule)
}
