package order

import (
	"time"

	"github.com/lapse/lapse/pkg/internal/scalar"
)

// Timer is the state of the timeout of an order's present status. Its terms are
// fixed when it starts, so that a later policy does not move it.
type Timer struct {
	StartedAt     time.Time       `json:"started_at"`
	Policy        string          `json:"policy,omitempty"`
	Own           bool            `json:"own,omitempty"` // a request set the deadline
	Calendar      string          `json:"calendar,omitempty"`
	RemindBefore  time.Duration   `json:"remind_before,omitempty"` // of the next reminder; 0 if there are none at all
	Reminders     []time.Duration `json:"reminders,omitempty"`     // if there are several, the earliest first
	RemindDue     bool            `json:"remind_due,omitempty"`
	Reminded      bool            `json:"reminded,omitempty"`
	Alert         bool            `json:"alert,omitempty"`
	ExtendBy      time.Duration   `json:"extend_by,omitempty"`
	MaxExtensions int64           `json:"max_extensions,omitempty"`
	Extensions    int64           `json:"extensions,omitempty"`
	Overdue       bool            `json:"overdue,omitempty"`   // it ran out and left the order open
	Held          HeldReason      `json:"held,omitempty"`      // why, if for a doubt
	Released      HeldReason      `json:"released,omitempty"`  // the last of SetAside
	SetAside      []HeldReason    `json:"set_aside,omitempty"` // the doubts that an operator released it from
	Replayed      bool            `json:"replayed,omitempty"`  // an operator revived it
	CheckFor      Source          `json:"check_for,omitempty"`
	Asks          []string        `json:"asks,omitempty"` // the parties to the check under way
	FailedChecks  int             `json:"failed_checks,omitempty"`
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
	if s.timeoutRule() == nil {
		return defaultTerms
	}
	o.State.Timer.StartedAt = at
	terms := s.adoptTerms()
	deadline := s.counting(at, *terms.Timeout)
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
	terms, t.Policy = s.Policies.resolve(o, s.timeoutRule(), t.StartedAt, tagged)
	t.adoptReminders(terms)
	t.Calendar, t.ExtendBy, t.MaxExtensions = terms.calendar(), 0, 0
	if terms.OnTimeout == OnTimeoutExtend {
		t.ExtendBy, t.MaxExtensions = terms.ExtendBy.Std(), *terms.MaxExtensions
	}
	t.Alert = terms.OnTimeout == OnTimeoutAlert
	o.State.Pay.Reactivate = terms.OnLatePayment == OnLateReactivate
	return terms
}

// counting is after, in the working time of the timer's calendar if it has one.
func (s *step) counting(from time.Time, d scalar.Duration) time.Time {
	if name := s.o.State.Timer.Calendar; name != "" && d != scalar.Never {
		return after(s.Policies.calendars[name].Add(from, d.Std()), 0)
	}
	return after(from, d)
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
	return scalar.Writable(from.Add(d.Std() + time.Microsecond - 1).Truncate(time.Microsecond))
}

// schedule sets the deadline, and the first moment at which there is work to do.
func (s *step) schedule(deadline time.Time) {
	o, t := s.o, &s.o.State.Timer
	o.Deadline, o.WakeAt, t.RemindDue, t.Overdue = deadline, deadline, false, false
	t.Held, t.Released, t.SetAside = "", "", nil
	if deadline.IsZero() {
		return
	}
	s.planReminder()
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
	rule := s.timeoutRule()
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
	if next := s.counting(s.o.Deadline, scalar.Duration(by)); next.After(s.Now) {
		return next
	}
	return s.counting(s.Now, scalar.Duration(by))
}

func (s *step) timeOut(rule *Timeout) Result {
	// Asked again here, since an event may have failed during a payment check.
	if reason := s.holdsBack(rule); reason != "" {
		return s.leaveOverdue(reason)
	}
	if s.o.State.Mirror != nil {
		return s.intendTimeout()
	}
	// Fees and the next timer count from the deadline, however late we are.
	deadline := s.o.Deadline
	return s.enter(ActionTimeout, rule.To, ByTimeout, deadline, Entry{Deadline: deadline})
}
