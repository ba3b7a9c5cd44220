package order

import (
	"slices"
	"time"

	"github.com/lapse/lapse/pkg/internal/scalar"
)

func (t *Timer) adoptReminders(terms Terms) {
	var leads []time.Duration
	for _, d := range terms.Reminders {
		leads = append(leads, d.Std())
	}
	slices.Sort(leads)
	leads = slices.Compact(leads)
	slices.Reverse(leads)
	switch {
	case len(leads) > 1:
		if !slices.Contains(leads, t.RemindBefore) {
			t.RemindBefore = leads[0]
		}
		t.Reminders = leads
	case len(leads) == 1:
		t.RemindBefore = leads[0]
		t.Reminders = nil
	case terms.RemindBefore != nil && *terms.RemindBefore != scalar.Never:
		t.RemindBefore = terms.RemindBefore.Std()
		t.Reminders = nil
	default:
		t.RemindBefore = 0
		t.Reminders = nil
	}
}

func (o *Order) remindAt(lead time.Duration) time.Time {
	return o.Deadline.Add(-lead).Truncate(time.Microsecond)
}

// reminders gives the last reminder whose time has come, and the first whose time has not. Each is given
// as its lead, which is how long before the deadline it is due, or 0 for none. A reminder that would be
// due before the timer's start does not count.
func (s *step) reminders() (last, next time.Duration) {
	t := &s.o.State.Timer
	if t.RemindBefore == 0 || !s.o.Deadline.After(s.Now) {
		return 0, 0
	}
	leads := t.Reminders
	if leads == nil {
		leads = []time.Duration{t.RemindBefore}
	}
	for _, lead := range leads {
		switch at := s.o.remindAt(lead); {
		case at.Before(t.StartedAt):
		case at.After(s.Now):
			return last, lead
		default:
			last = lead
		}
	}
	return last, 0
}

// planReminder wakes the order for its next reminder. One whose time has passed is
// sent at once, unless the buyer has been reminded already.
func (s *step) planReminder() {
	last, next := s.reminders()
	if last != 0 && !s.o.State.Timer.Reminded {
		next = last
	}
	s.wakeToRemind(next)
}

func (s *step) wakeToRemind(lead time.Duration) {
	t := &s.o.State.Timer
	s.o.WakeAt = s.o.remindAt(lead)
	t.RemindDue = lead != 0
	if t.RemindDue {
		t.RemindBefore = lead
	}
}

// remind sends one reminder, however many an outage has let pass.
func (s *step) remind() Result {
	o := s.o
	t := &s.o.State.Timer
	if at := o.remindAt(t.RemindBefore); t.RemindDue && at.After(s.Now) {
		o.WakeAt = at
		return Result{Outcome: Duplicate}
	}
	last, next := s.reminders()
	due := t.RemindDue && last != 0
	s.wakeToRemind(next)
	if !due {
		return Result{Outcome: Duplicate}
	}
	t.Reminded = true
	t.Replayed = false
	s.note(ActionRemind, Entry{Event: EventExpiring, Before: last})
	return Result{Outcome: Applied}
}
