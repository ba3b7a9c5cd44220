package order

import (
	"cmp"
	"time"

	"github.com/lapse/lapse/pkg/internal/scalar"
)

// FromWatch is the source of what the shop did to a watched row.
const FromWatch Source = "watch"

// The actions that only a mirror's history has.
const (
	// ActionFollow is a change of the row that none of the flow's actions describes.
	ActionFollow = "follow-row"
	// ActionWouldClose is a timeout in shadow mode.
	ActionWouldClose = "would-close"
)

// HeldForRow is a payment that Lapse was told of, and that the watched row does not show.
const HeldForRow HeldReason = "row_not_paid"

// Mirror is the state of an order that copies a row of the shop's own table. The
// row decides: a timeout or a cancel only records a Closing, and the status changes
// when a Follow says that the row's has.
type Mirror struct {
	Watch  string `json:"watch"`
	Table  string `json:"table"`
	Key    string `json:"key"`
	Prefix string `json:"prefix,omitempty"` // of the order's id
	Live   bool   `json:"live,omitempty"`
	// Open says that the row is in a status that the watch times out.
	Open bool `json:"open,omitempty"`
	// ClosesTo is the status that closing the row gives it.
	ClosesTo string `json:"closes_to"`
	// Digest sums up the row as it was last followed.
	Digest string    `json:"digest,omitempty"`
	Clock  RowClock  `json:"clock,omitzero"`
	LeftAt time.Time `json:"left_at,omitzero"` // when the row was seen to be no longer open

	Closing     Closing `json:"closing,omitzero"`
	PaymentSeen bool    `json:"payment_seen,omitempty"` // a payment that the row does not show

	WouldClose   bool `json:"would_close,omitempty"` // in shadow mode, the row was open at its deadline
	Closed       bool `json:"closed,omitempty"`
	ClosedByShop bool `json:"closed_by_shop,omitempty"`
	PaidLate     bool `json:"paid_late,omitempty"` // the row went on after WouldClose or Closed
}

// RowClock is all that a row and its watch say about the deadline.
type RowClock struct {
	Since    time.Time       `json:"since,omitzero"`
	Deadline time.Time       `json:"deadline,omitzero"`
	Timeout  scalar.Duration `json:"timeout,omitempty"` // in place of the flow's
	Zone     string          `json:"zone,omitempty"`
}

// Closing is the intent to close a row. It is stored before the row is touched, so
// that after a crash a row found closed is known to be Lapse's doing.
type Closing struct {
	At        time.Time  `json:"at"`
	Action    string     `json:"action"`
	By        CancelType `json:"by"`
	Reason    string     `json:"reason,omitempty"`
	Source    Source     `json:"source"`
	RequestID string     `json:"request_id"`
}

// Name gives the mirror's watch, or "" for an order that is no mirror.
func (m *Mirror) Name() string {
	if m == nil {
		return ""
	}
	return m.Watch
}

// IsClosing reports whether the order is a mirror whose row is about to be closed.
func (m *Mirror) IsClosing() bool { return m != nil && !m.Closing.At.IsZero() }

// InShadow reports whether the order is a mirror that must emit nothing and ask no provider.
func (m *Mirror) InShadow() bool { return m != nil && !m.Live }

// timeoutRule is the timeout of the order's present status, or nil. A mirror has
// one only while its row is open, and its watch may set the length.
func (s *step) timeoutRule() *Timeout {
	rule, m := s.flow.timeout(s.o.Status), s.o.State.Mirror
	switch {
	case m == nil || rule == nil:
		return rule
	case !m.Open:
		return nil
	case m.Clock.Timeout == 0:
		return rule
	}
	own := *rule
	own.Terms.Timeout = new(m.Clock.Timeout)
	return &own
}

// guardMirror answers the inputs, other than actions, that a mirror treats in its own way.
func (s *step) guardMirror() (result Result, handled bool) {
	m := s.o.State.Mirror
	if m == nil {
		return Result{}, false
	}
	switch s.in.Op.(type) {
	case Reopen:
		return rejected(s.rowDecides()), true
	case SetDeadline, Retime, Update:
		if m.IsClosing() {
			return rejected(s.o.refuse(Conflict, "the order's row is being closed")), true
		}
	case Wake:
		if m.IsClosing() && s.in.Source == FromReplay { // the close ran out of attempts
			m.Closing.At, m.Closing.Source, s.c.Dirty = s.Now, FromReplay, true
			return Result{Outcome: Applied}, true
		}
	}
	return Result{}, false
}

func (s *step) rowDecides() *Error {
	m := s.o.State.Mirror
	return s.o.refuse(Conflict, "the order mirrors a row of %s (watch %s); change the row, and the order will follow", m.Table, m.Watch)
}

// actOnMirror turns a cancel into an intent, and remembers a payment as a doubt.
func (s *step) actOnMirror(a *Transition) Result {
	o, m := s.o, s.o.State.Mirror
	switch {
	case a.Effect == EffectPay && o.cancelled() && m.Live && !s.fromCaller():
		result, _ := s.moneyOutOfTurn(a)
		return cmp.Or(result, Result{Outcome: Duplicate})
	case a.Effect == EffectPay:
		return s.payMirror()
	case a.To == s.flow.Cancelled && o.cancelled():
		return s.outOfTurn(a)
	case a.To != s.flow.Cancelled || a.To != m.ClosesTo || !m.Open:
		return rejected(s.rowDecides())
	case !m.Live:
		return rejected(o.refuse(Conflict, "watch %s is in shadow mode, and closes no row", m.Watch))
	case m.IsClosing() && m.Closing.By != ByTimeout:
		return Result{Outcome: Duplicate}
	}
	s.intend(a.Name, cmp.Or(s.action.By, ByCustomer))
	return Result{Outcome: Applied}
}

// payMirror refuses a caller, since only the row can be paid, and takes a provider's
// word as a reason to look at the row. Either keeps the row from timing out.
func (s *step) payMirror() Result {
	o, m := s.o, s.o.State.Mirror
	if !o.State.Pay.Paid {
		m.PaymentSeen, s.c.Dirty = true, true
	}
	switch {
	case s.fromCaller():
		return rejected(s.rowDecides())
	case !o.CheckAt.IsZero():
		return s.intendTimeout()
	}
	return Result{Outcome: Applied}
}

// fromCaller reports whether an action is a request, and not a provider's word.
func (s *step) fromCaller() bool {
	_, direct := s.in.Op.(Action)
	return direct && s.in.Source != FromProvider
}

func (s *step) intendTimeout() Result {
	if m := s.o.State.Mirror; m.IsClosing() {
		s.o.WakeAt, s.o.CheckAt = time.Time{}, time.Time{}
	} else {
		s.intend(ActionTimeout, ByTimeout)
	}
	return Result{Outcome: Applied}
}

func (s *step) intend(action string, by CancelType) {
	o, t := s.o, &s.o.State.Timer
	o.State.Mirror.Closing = Closing{At: s.Now, Action: action, By: by, Reason: s.action.Reason, Source: s.in.Source, RequestID: s.in.RequestID}
	o.WakeAt, o.CheckAt, t.CheckFor, t.FailedChecks, s.c.Dirty = time.Time{}, time.Time{}, "", 0, true
}
