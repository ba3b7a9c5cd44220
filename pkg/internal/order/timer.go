package order

import (
	"time"

	"github.com/lapse/lapse/pkg/internal/scalar"
)

// Timer is the state of the timeout of an order's present status. Its terms are
// fixed when it starts, so that a later policy does not move it.
type Timer struct {
	StartedAt     time.Time     `json:"started_at"`
	Policy        string        `json:"policy,omitempty"`
	Own           bool          `json:"own,omitempty"` // a request set the deadline
	RemindBefore  time.Duration `json:"remind_before,omitempty"`
	RemindDue     bool          `json:"remind_due,omitempty"`
	Reminded      bool          `json:"reminded,omitempty"`
	Alert         bool          `json:"alert,omitempty"`
	ExtendBy      time.Duration `json:"extend_by,omitempty"`
	MaxExtensions int64         `json:"max_extensions,omitempty"`
	Extensions    int64         `json:"extensions,omitempty"`
	Overdue       bool          `json:"overdue,omitempty"`  // it ran out and left the order open
	Held          HeldReason    `json:"held,omitempty"`     // why, if for a doubt
	Released      HeldReason    `json:"released,omitempty"` // the doubt that an operator set aside
	Replayed      bool          `json:"replayed,omitempty"` // an operator revived it
	CheckFor      Source        `json:"check_for,omitempty"`
	FailedChecks  int           `json:"failed_checks,omitempty"`
}

// checkTiming refuses a timeout or deadline that a status has no use for.
func (s *step) checkTiming(status string) *Error {
	field := "timeout"
	switch {
	case !s.timing.Deadline.IsZero():
		field = "deadline"
	case s.timing.Timeout == 0 || s.timing.Timeout == scalar.Never:
		return nil
	}
	if s.flow.timeout(status) == nil {
		return Invalidf(field, "applies to the status that this request enters, and %s has no timeout", status)
	}
	if s.timing.Deadline.Sub(s.Now) > scalar.MaxDuration {
		return Invalidf(field, "is over the limit of 10 years from now")
	}
	return nil
}

// startTimer replaces the timer with that of the order's present status.
func (s *step) startTimer(at time.Time) Terms {
	o := s.o
	o.State.Timer = Timer{}
	o.Deadline, o.WakeAt, o.CheckAt = time.Time{}, time.Time{}, time.Time{}
	if s.flow.timeout(o.Status) == nil {
		return defaultTerms
	}
	o.State.Timer.StartedAt = at
	terms := s.adoptTerms()
	deadline := after(at, *terms.Timeout)
	if own, given := s.timing.ownDeadline(at); given {
		deadline, o.State.Timer.Own, o.State.Timer.Policy = own, true, ""
	}
	s.schedule(deadline)
	return terms
}

func (s *step) adoptTerms() Terms {
	o, t := s.o, &s.o.State.Timer
	tagged := o.CustomerID != "" && s.NoShows[o.CustomerID] >= s.FrequentNoShows
	var terms Terms
	terms, t.Policy = s.Policies.resolve(o, s.flow.timeout(o.Status), t.StartedAt, tagged)
	t.RemindBefore, t.ExtendBy, t.MaxExtensions = 0, 0, 0
	if *terms.RemindBefore != scalar.Never {
		t.RemindBefore = terms.RemindBefore.Std()
	}
	if terms.OnTimeout == OnTimeoutExtend {
		t.ExtendBy, t.MaxExtensions = terms.ExtendBy.Std(), *terms.MaxExtensions
	}
	t.Alert = terms.OnTimeout == OnTimeoutAlert
	o.State.Pay.Reactivate = terms.OnLatePayment == OnLateReactivate
	return terms
}

func (t Timing) ownDeadline(from time.Time) (deadline time.Time, given bool) {
	if t.Timeout != 0 {
		return after(from, t.Timeout), true
	}
	return t.Deadline, !t.Deadline.IsZero()
}

// after rounds up to the microsecond, which is all that the database keeps.
func after(from time.Time, d scalar.Duration) time.Time {
	if d == scalar.Never {
		return time.Time{}
	}
	return from.Add(d.Std() + time.Microsecond - 1).Truncate(time.Microsecond)
}

// schedule sets the deadline, and the first moment at which there is work to do.
func (s *step) schedule(deadline time.Time) {
	o, t := s.o, &s.o.State.Timer
	o.Deadline, o.WakeAt, t.RemindDue, t.Overdue = deadline, deadline, false, false
	t.Held, t.Released = "", ""
	if deadline.IsZero() {
		return
	}
	remindAt := deadline.Add(-t.RemindBefore).Truncate(time.Microsecond)
	longEnough := t.RemindBefore > 0 && !remindAt.Before(t.StartedAt)
	if longEnough && deadline.After(s.Now) && (!t.Reminded || remindAt.After(s.Now)) {
		o.WakeAt, t.RemindDue = remindAt, true
	}
	// Never in the past: an order that arrives already overdue then waits for the
	// events queued behind it, its payment perhaps among them.
	if o.WakeAt.Before(s.Now) {
		o.WakeAt = s.Now
	}
}

func (Wake) decide(s *step) Result {
	o, t := s.o, &s.o.State.Timer
	if s.in.Source == FromReplay && o.WakeAt.IsZero() && o.CheckAt.IsZero() && !o.Deadline.IsZero() && !t.Overdue {
		// The timer ran out of attempts. If it cannot fire now, it runs again.
		o.WakeAt, t.Replayed, s.c.Dirty = s.Now, true, true
	} else if o.WakeAt.IsZero() || o.WakeAt.After(s.Clear) {
		return Result{Outcome: Duplicate}
	}
	if s.Paused.Stops(o.Flow) {
		return Result{Outcome: Duplicate}
	}
	if t.Replayed {
		s.in.Source = FromReplay
	}
	s.c.Dirty = true
	rule := s.flow.timeout(o.Status)
	switch {
	case rule == nil: // the flow's file no longer has this timeout
		s.startTimer(s.Now)
		return s.amend(ActionRetime)
	case o.Deadline.After(s.Clear):
		return s.remind()
	case t.Alert:
		return s.leaveOverdue("")
	case t.Extensions < t.MaxExtensions:
		t.Extensions++
		s.schedule(s.extended(t.ExtendBy))
		return s.amend(ActionExtend)
	case s.holdsBack(rule) != "":
		return s.leaveOverdue(s.holdsBack(rule))
	case s.needsPaymentCheck(rule):
		return s.requestPaymentCheck()
	}
	return s.timeOut(rule)
}

// extended counts from the deadline, unless an outage has used that time up.
func (s *step) extended(by time.Duration) time.Time {
	if next := after(s.o.Deadline, scalar.Duration(by)); next.After(s.Now) {
		return next
	}
	return after(s.Now, scalar.Duration(by))
}

func (s *step) remind() Result {
	o, t := s.o, &s.o.State.Timer
	if remindAt := o.Deadline.Add(-t.RemindBefore).Truncate(time.Microsecond); t.RemindDue && remindAt.After(s.Now) {
		o.WakeAt = remindAt
		return Result{Outcome: Duplicate}
	}
	due := t.RemindDue && o.Deadline.After(s.Now)
	o.WakeAt, t.RemindDue = o.Deadline, false
	if !due {
		return Result{Outcome: Duplicate}
	}
	t.Reminded, t.Replayed = true, false
	s.note(ActionRemind, Entry{Event: EventExpiring})
	return Result{Outcome: Applied}
}

func (s *step) timeOut(rule *Timeout) Result {
	// Asked again here, since an event may have failed during a payment check.
	if reason := s.holdsBack(rule); reason != "" {
		return s.leaveOverdue(reason)
	}
	// Fees and the next timer count from the deadline, however late we are.
	deadline := s.o.Deadline
	return s.enter(ActionTimeout, rule.To, ByTimeout, deadline, Entry{Deadline: deadline})
}

func (s *step) checkTimerMovable() *Error {
	switch o := s.o; {
	case s.flow.timeout(o.Status) == nil:
		return o.refuse(InvalidTransition, "status %s has no timeout", o.Status)
	case !o.CheckAt.IsZero():
		return o.refuse(Conflict, "the deadline has passed and a payment check is under way")
	}
	return s.checkTiming(s.o.Status)
}

func (op SetDeadline) decide(s *step) Result {
	s.timing = op.Timing
	if err := s.checkTimerMovable(); err != nil {
		return rejected(err)
	}
	o, t := s.o, &s.o.State.Timer
	deadline, _ := s.timing.ownDeadline(s.Now)
	if t.Own && deadline.Equal(o.Deadline) && deadline.IsZero() == o.WakeAt.IsZero() {
		return Result{Outcome: Duplicate}
	}
	if t.StartedAt.IsZero() { // the flow's file gained this timeout later
		s.startTimer(s.Now)
	}
	t.Own, t.Policy, t.Replayed = true, "", false
	s.schedule(deadline)
	return s.amend(ActionSetDeadline)
}

// decide leaves a deadline that a request set where it is.
func (Retime) decide(s *step) Result {
	if err := s.checkTimerMovable(); err != nil {
		return rejected(err)
	}
	o, t := s.o, &s.o.State.Timer
	if t.Held != "" && s.doubt() != t.Held {
		return s.resume(ActionRetime)
	} else if t.Overdue {
		return Result{Outcome: Duplicate}
	}
	was := o.State
	if t.StartedAt.IsZero() {
		t.StartedAt = s.Now
	}
	terms := s.adoptTerms()
	s.adoptFares(terms)
	deadline := after(t.StartedAt, *terms.Timeout)
	if t.Own || t.Extensions > 0 {
		deadline, t.Policy = o.Deadline, was.Timer.Policy
	}
	if deadline.Equal(o.Deadline) && *t == was.Timer &&
		o.State.Ride.Fares == was.Ride.Fares && o.State.Pay.Reactivate == was.Pay.Reactivate {
		return Result{Outcome: Duplicate}
	}
	s.schedule(deadline)
	return s.amend(ActionRetime)
}
