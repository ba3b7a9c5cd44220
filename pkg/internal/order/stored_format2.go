package order

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lapse/lapse/pkg/internal/order/expiry"
	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

// Formats 1 and 2 spread an order's phase and ledger over the fields in this file. They
// are read for an order that an earlier release wrote last. The fields that such a release shows in its
// replies are also written, so that it can go on serving while a fleet is upgraded.

type storedTimer struct {
	Timer
	Overdue      bool            `json:"overdue,omitempty"`
	Held         expiry.Reason   `json:"held,omitempty"`
	SetAside     []expiry.Reason `json:"set_aside,omitempty"` // the doubts that an operator released it from
	Asks         []string        `json:"asks,omitempty"`      // the parties to the check; "" or none is payment.url
	FailedChecks int             `json:"failed_checks,omitempty"`
}

type storedPay struct {
	Paid bool `json:"paid,omitempty"`
	// Reference and Refunded are all that format 1 has of payments.
	Reference  string           `json:"reference,omitempty"`
	Refunded   []string         `json:"refunded,omitempty"`
	Reactivate bool             `json:"reactivate,omitempty"`
	Received   []ledger.Receipt `json:"received,omitempty"`
	Replaced   []ledger.Payment `json:"replaced,omitempty"`
	Answers    []storedAnswer   `json:"answers,omitempty"`
}

// maxReplacedInFormat2 is how many replaced attempts a release of that format keeps when it adds one.
const maxReplacedInFormat2 = 20

type storedAnswer struct {
	Provider  string    `json:"provider"`
	Reference string    `json:"reference,omitempty"`
	Said      string    `json:"said"`
	At        time.Time `json:"at"`
}

type storedMirror struct {
	Mirror
	// Closing has ByTimeout for a timeout.
	Closing expiry.Cancel `json:"closing,omitzero"`
}

func (o *Order) storedInFormat2() StoredState {
	l := &o.Ledger
	st := StoredState{
		State: o.State,
		Timer: storedTimer{Timer: o.State.Timer, Held: o.HeldReason()},
		Pay:   storedPay{Paid: l.Paid, Reactivate: o.State.Reactivate, Received: l.Receipts},
	}
	_, st.Timer.Overdue = o.Phase.(expiry.Held)
	for _, r := range l.Receipts {
		if r.Refund != "" {
			st.Pay.Refunded = append(st.Pay.Refunded, r.Reference)
		} else if l.Paid {
			st.Pay.Reference = cmp.Or(r.Reference, st.Pay.Reference)
		}
	}
	for _, a := range l.Replaced() {
		if !l.Superseded(&a) {
			st.Pay.Replaced = append(st.Pay.Replaced, a.Identity())
		}
	}
	if m := o.State.Mirror; m != nil {
		st.Mirror = &storedMirror{Mirror: *m}
		if c, isClosing := expiry.ClosingOf(o.Phase); isClosing {
			timeout := &expiry.Cancel{At: c.Since, Action: ActionTimeout, By: string(ByTimeout)}
			st.Mirror.Closing = *cmp.Or(c.Cancel, timeout)
		}
	}
	return st
}

func (o *Order) restoreReceipts(st *StoredState) {
	l := &o.Ledger
	pay := &st.Pay
	l.Paid = pay.Paid
	l.Receipts = pay.Received
	if pay.Received == nil && (pay.Paid || pay.Refunded != nil) {
		// Format 1 told payments apart by reference alone, so their provider is taken as assumed.
		add := func(reference, refund string) {
			payment := ledger.Payment{Provider: o.Book().Present.Provider, Reference: reference}
			l.Receipts = append(l.Receipts, ledger.Receipt{Payment: payment, ProviderAssumed: true, Refund: refund})
		}
		reason := ledger.RefundLate
		if pay.Paid {
			add(pay.Reference, "")
			reason = ledger.RefundSecond
		}
		for _, reference := range pay.Refunded {
			add(reference, reason)
		}
	}
	// Of a payment that an open row does not show, format 2 kept only this flag.
	if m := o.State.Mirror; m != nil && m.PaymentSeen && !o.cancelled() {
		m.PaymentSeen = false
		if l.HasRefunds() {
			// It may be the payment that was refunded before the row was opened again. So it
			// holds the order, but is not refunded. It has no name, so that no answer clears it.
			l.LeaveUnclaimed(ledger.Payment{}, ledger.StatusUnmatched, time.Time{})
		} else {
			l.Receipts = append(l.Receipts, o.Book().Complete(ledger.Receipt{}))
		}
	}
}

func (o *Order) restoreFormat2(st *StoredState, checked bool) {
	o.restoreAttempts(st, checked)
	switch t := &st.Timer; {
	case st.Mirror != nil && !st.Mirror.Closing.At.IsZero():
		// A process of that release may be closing the row at this moment.
		intent := st.Mirror.Closing
		closing := expiry.Closing{Since: intent.At, Due: intent.At, Unsure: true}
		if intent.By == string(ByTimeout) {
			o.State.Timer.FiredBy = Source(intent.Source)
		} else {
			closing.Cancel = &intent
		}
		o.Phase = closing
	case t.Overdue && o.WakeAt.IsZero():
		o.Phase = expiry.Held{Reason: t.Held}
	case checked && !o.cancelled() && o.WakeAt.IsZero(): // one that was just released has a wake-up too
		o.Phase = expiry.Asking{}
	}
	for _, reason := range st.Timer.SetAside {
		o.restoreWaiver(reason)
	}
}

func (o *Order) restoreAttempts(st *StoredState, checked bool) {
	l := &o.Ledger
	t := &st.Timer
	for _, p := range st.Pay.Replaced {
		l.Name(p, o.CreatedAt)
	}
	if p := o.Details.Payment; p != nil {
		l.Name(*p, o.CreatedAt)
	}
	l.AssignProviders(slices.DeleteFunc(slices.Clone(t.Asks), func(name string) bool { return name == "" }))
	checkFailed := t.Held == expiry.CheckFailed
	onlyEndpoint := len(t.Asks) == 0 || t.Asks[0] == ""
	if onlyEndpoint && (checkFailed || checked && !o.cancelled()) {
		l.AssignEndpoint(true, o.CreatedAt)
	}
	for a := range l.Inquiries() {
		if a.Party != "" {
			a.Failures = t.FailedChecks
			a.OutOfTries = checkFailed
		}
		if !checked && (l.Paid || o.cancelled()) {
			a.State = ledger.Closed // that release has done all that it meant to
		}
		for _, answer := range st.Pay.Answers {
			if strings.EqualFold(answer.Provider, a.Provider) && answer.Reference == a.Reference {
				a.Said = answer.Said
				a.SaidAt = answer.At
			}
		}
	}
}

// restoreWaiver is for a release by an operator, which in format 2 covered every doubt of its kind.
func (o *Order) restoreWaiver(reason expiry.Reason) {
	switch reason {
	case expiry.UnappliedEvent:
		o.State.Timer.WaivedEvents = math.MaxInt32
	case expiry.CheckFailed:
		o.Ledger.AssignEndpoint(true, o.CreatedAt)
		for a := range o.Ledger.Inquiries() {
			a.Waived = true
		}
	default:
		expiry.Waive(o.Book(), o.State.Mirror != nil, reason)
	}
}
