package order

import (
	"cmp"
	"slices"
	"time"
)

// Follow makes a mirror agree with a reading of its row, and creates the mirror of
// an open row that has none.
type Follow struct {
	Watch, Table, Key, Prefix string
	Flow, ClosesTo            string
	Live                      bool
	Digest                    string

	Row    RowState
	Status string // the flow's name for the row's status, if the watch lists it

	// These are read from an open row only.
	Clock                RowClock
	CustomerID, DriverID string
	Details              Details

	// Saw is the mirror's version before the row was read, or 0 if there was none. At
	// any other version the reading may be stale, and is dropped.
	Saw int
	// Try is set by the process that took up the mirror's Closing. No other reading
	// counts until that has been settled.
	Try *CloseTry
}

// RowState is what a watch makes of a row.
type RowState int

// The states of a row.
const (
	// RowOpen is in a status that the watch times out.
	RowOpen RowState = iota
	// RowSettled is in another status that the watch lists.
	RowSettled
	// RowUnknown has a status that the watch does not list, or cannot be read.
	RowUnknown
	// RowIgnored is open, and from before ignore_before.
	RowIgnored
	// RowGone was deleted, or is open and outside the watch's where.
	RowGone
)

// CloseTry is what came of taking up a Closing.
type CloseTry struct {
	Closing
	Deadline time.Time
	// Made says that this try, or one whose end is not known, set out to close the
	// row. If the row is now closed, that is then taken to be Lapse's doing.
	Made bool
}

// ReasonRowGone is the cancel reason of a mirror whose row has gone.
const ReasonRowGone = "the row was deleted, or left the watch's where"

// MayCloseRow reports whether nothing that the mirror knows speaks against its Closing.
func (o *Order) MayCloseRow() bool {
	m := o.State.Mirror
	return m.IsClosing() && (m.Closing.By != ByTimeout || !m.PaymentSeen || o.State.Timer.Released == HeldForRow)
}

// TimesOutTo lists the statuses whose timeout leads to a status.
func (f *Flow) TimesOutTo(status string) (from []string) {
	for _, t := range f.Timeouts {
		if t.To == status {
			from = append(from, t.Status)
		}
	}
	return from
}

func (Follow) creates() {}

func (op Follow) decide(s *step) Result {
	var err error
	if s.flow, err = s.Flows.Find(op.Flow); err != nil {
		return rejected(err)
	}
	if s.o == nil {
		return s.createMirror(op)
	}
	o, m := s.o, s.o.State.Mirror
	if m == nil || m.Watch != op.Watch || m.Table != op.Table || o.Flow != s.flow.Name {
		return rejected(Errorf(Conflict, "the id %q belongs to another order; give the watch an id_prefix", o.ID))
	}
	ours := op.Try != nil && op.Try.Made && m.Open && op.Row == RowSettled && op.Status == op.ClosesTo
	switch {
	case ours:
		return s.closeMirror(op)
	case op.Try == nil && (m.IsClosing() || o.Version != op.Saw || m.Digest == op.Digest),
		op.Try != nil && !m.Closing.At.Equal(op.Try.At):
		return Result{Outcome: Duplicate}
	case m.Digest == op.Digest:
		return s.leaveRowOpen()
	}
	return s.followRow(op)
}

func (s *step) createMirror(op Follow) Result {
	if op.Row != RowOpen {
		return Result{Outcome: Duplicate}
	}
	s.o = &Order{
		ID: s.in.OrderID, Flow: s.flow.Name, CustomerID: op.CustomerID, CreatedAt: s.Now,
		State: State{OccurredAt: op.Clock.Since, Mirror: &Mirror{Watch: op.Watch, Table: op.Table, Key: op.Key, Prefix: op.Prefix}},
	}
	s.c.Order = s.o
	s.adoptRow(op)
	action := ActionFollow
	if op.Status == s.flow.Initial {
		action = ActionCreate
	}
	defer s.wakeAtDeadline()
	return s.enter(action, op.Status, "", cmp.Or(op.Clock.Since, s.Now), Entry{})
}

// adoptRow copies all but the status, and drops any Closing.
func (s *step) adoptRow(op Follow) {
	o, m := s.o, s.o.State.Mirror
	m.Live, m.ClosesTo, m.Digest, m.Closing = op.Live, op.ClosesTo, op.Digest, Closing{}
	if m.Open, m.LeftAt = op.Row == RowOpen, s.Now; !m.Open {
		return
	}
	m.LeftAt, m.Clock, s.timing = time.Time{}, op.Clock, Timing{Deadline: op.Clock.Deadline}
	// What a caller added stays, unless the row has something in its place.
	was := o.Details
	o.Details, o.DriverID, s.c.DetailsChanged = op.Details, op.DriverID, true
	o.Details.Payment = cmp.Or(op.Details.Payment, was.Payment)
	if op.Details.Labels == nil {
		o.Details.Labels = was.Labels
	}
	if op.Details.Metadata == nil {
		o.Details.Metadata = was.Metadata
	}
}

// wakeAtDeadline lets a row that is found overdue time out in the same scan. It need
// not wait for queued events as other orders do, since closing reads the row again.
func (s *step) wakeAtDeadline() {
	if o := s.o; !o.WakeAt.IsZero() && o.Deadline.Before(o.WakeAt) {
		o.WakeAt = o.Deadline
	}
}

func (s *step) closeMirror(op Follow) Result {
	m, try := s.o.State.Mirror, op.Try
	s.adoptRow(op)
	m.Closed, m.PaidLate = true, false
	s.in.Source, s.in.RequestID, s.action.Reason = try.Source, try.RequestID, try.Reason
	if try.By == ByTimeout {
		return s.enter(ActionTimeout, op.Status, ByTimeout, try.Deadline, Entry{Deadline: try.Deadline})
	}
	return s.enter(try.Action, op.Status, try.By, try.At, Entry{})
}

// leaveRowOpen settles a Closing whose row is as the mirror knew it, and stays so.
func (s *step) leaveRowOpen() Result {
	o, m := s.o, s.o.State.Mirror
	mayClose := o.MayCloseRow()
	s.in.Source, m.Closing, s.c.Dirty = m.Closing.Source, Closing{}, true
	switch {
	case !mayClose:
		return s.leaveOverdue(HeldForRow)
	case m.Live:
		s.handBack()
	default:
		m.WouldClose, o.Deadline, o.State.Timer.Own = true, time.Time{}, false
		s.note(ActionWouldClose, Entry{})
	}
	return Result{Outcome: Applied}
}

// handBack has the timer decide again what a dropped Closing had decided.
func (s *step) handBack() {
	if o := s.o; o.WakeAt.IsZero() && o.CheckAt.IsZero() && !o.State.Timer.Overdue {
		o.WakeAt = o.Deadline
	}
}

func (s *step) followRow(op Follow) Result {
	o, m := s.o, s.o.State.Mirror
	was := *m
	s.adoptRow(op)
	defer s.wakeAtDeadline()
	if op.Row == RowIgnored || was.Clock.Timeout != m.Clock.Timeout || was.Clock.Zone != m.Clock.Zone {
		m.WouldClose = false // by other settings
	}
	switch {
	case op.Row == RowGone && was.Open && s.flow.Cancelled != "":
		return s.endMirror()
	case (op.Row == RowOpen || op.Row == RowSettled) && op.Status != o.Status:
		return s.followStatus(op, was.Open)
	case !m.Open && !was.Open:
		s.c.Dirty = true
		return Result{Outcome: Applied}
	case !m.Open:
		s.stopWaiting(s.Now)
		s.startTimer(s.Now)
	case !was.Open || m.restarts(&was, o):
		at := cmp.Or(m.Clock.Since, s.Now)
		s.startWaiting(at, s.startTimer(at))
	case was.IsClosing():
		s.handBack()
	}
	return s.amend(ActionFollow)
}

// restarts reports whether the timer of a row that stayed open must start anew. A
// deadline that an operator set outlasts a since that moves.
func (m *Mirror) restarts(was *Mirror, o *Order) bool {
	now, then := m.Clock, was.Clock
	if !now.Deadline.Equal(then.Deadline) {
		return true
	} else if o.State.Timer.Own && now.Deadline.IsZero() {
		return false
	}
	return m.Live != was.Live || !now.Since.Equal(then.Since) || now.Timeout != then.Timeout
}

// endMirror announces no cancel, since the row never said so and nothing was given back.
func (s *step) endMirror() Result {
	s.action.Reason = ReasonRowGone
	result := s.enter(ActionFollow, s.flow.Cancelled, ByOperator, s.Now, Entry{})
	if e := &s.c.Entries[len(s.c.Entries)-1]; e.Event != "" {
		e.Event, e.Released = EventChanged, nil
	}
	return result
}

func (s *step) followStatus(op Follow, wasOpen bool) Result {
	o, m, to := s.o, s.o.State.Mirror, op.Status
	at, action, e := s.Now, ActionFollow, Entry{}
	if i := slices.IndexFunc(s.flow.Actions, func(a Transition) bool { return a.To == to && slices.Contains(a.From, o.Status) }); i >= 0 {
		action = s.flow.Actions[i].Name
	}
	if o.cancelled() {
		// A row that is opened again gets its whole time again, whatever its since says.
		s.reopenRide(&e)
		o.State.Cancel = Cancellation{}
	} else if m.Open {
		at = cmp.Or(m.Clock.Since, at)
	}
	if to == m.ClosesTo {
		m.ClosedByShop = m.ClosedByShop || wasOpen
	} else if to != s.flow.Cancelled {
		wentOn := slices.ContainsFunc(s.flow.TimesOutTo(m.ClosesTo), func(open string) bool { return s.flow.ahead[open][to] })
		m.PaidLate = wentOn && (m.WouldClose || m.Closed)
		if pay := s.flow.withEffect(EffectPay); pay != nil {
			o.State.Pay.Paid = s.flow.reaches(pay.To, to)
			m.PaymentSeen = m.PaymentSeen && !o.State.Pay.Paid
		}
	}
	// Who cancelled is not known, and an operator's cancel charges nobody.
	return s.enter(action, to, ByOperator, at, e)
}

// Unwatch stops the timer of a mirror whose watch has been retired.
type Unwatch struct{}

func (Unwatch) decide(s *step) Result {
	m := s.o.State.Mirror
	if m == nil || !m.Open {
		return Result{Outcome: Duplicate}
	}
	m.Open, m.Digest, m.Closing, m.LeftAt = false, "", Closing{}, s.Now
	s.stopWaiting(s.Now)
	s.startTimer(s.Now)
	return s.amend(ActionRetime)
}

// Outcomes gives the lines of a watch's report that the mirror counts for, in the
// order of record.WatchOutcomes.
func (o *Order) Outcomes() []bool {
	m := o.State.Mirror
	return []bool{
		m.WouldClose, m.WouldClose && m.Open, m.Closed, m.ClosedByShop, m.PaidLate,
		m.PaidLate && m.Closed, m.PaymentSeen && o.cancelled(),
	}
}
