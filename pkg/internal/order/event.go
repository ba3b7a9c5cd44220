package order

import (
	"time"

	"github.com/lapse/lapse/pkg/internal/order/ledger"
)

// The types of event.
const (
	EventCreated         = "order.created"
	EventCancelled       = "order.cancelled"
	EventReopened        = "order.reopened"
	EventChanged         = "order.changed"
	EventExpiring        = "order.expiring"
	EventOverdue         = "order.overdue"
	EventRefundRequired  = "order.refund_required"
	EventRefundWithdrawn = "order.refund_withdrawn"
)

// Entry is a row of an order's history, with all that commits beside it.
type Entry struct {
	Seq         int
	Version     int
	Changed     bool
	Action      string
	From, To    string
	Source      Source
	RequestID   string
	TraceParent string
	Deadline    time.Time // set on a timeout only

	Event    string // its type, or "" for none
	Order    *View  // as the event shows it
	Released []Hold
	Retaken  []Hold
	Before   time.Duration  // of a reminder: how long before the deadline it is due
	Refund   *ledger.Refund // to put on the list
	Revised  *ledger.Refund // on the list already: withdrawn, or better known
	NoShow   *NoShow
}

// RoutingKey is where the entry's event goes on the events exchange.
func (e *Entry) RoutingKey() string { return e.Order.Flow + "." + e.Event }
