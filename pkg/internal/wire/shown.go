package wire

import (
	"time"

	"github.com/lapse/lapse/pkg/internal/order"
	"github.com/lapse/lapse/pkg/internal/scalar"
)

// Event is an event in its clean form.
type Event struct {
	EventID    string `json:"event_id"`
	OrderID    string `json:"order_id"`
	Action     string `json:"action"`
	Flow       string `json:"flow,omitempty"`
	CustomerID string `json:"customer_id,omitempty"`
	DriverID   string `json:"driver_id,omitempty"`
	order.Details
	By         order.CancelType `json:"by,omitempty"`
	Reason     string           `json:"reason,omitempty"`
	Retime     bool             `json:"retime,omitempty"`
	Timeout    scalar.Duration  `json:"timeout,omitempty"`
	Deadline   time.Time        `json:"deadline,omitzero"`
	OccurredAt time.Time        `json:"occurred_at,omitzero"`
}

// Shown gives an event as Lapse has understood it.
func Shown(in order.Input) Event {
	e, timing := Event{EventID: in.RequestID, OrderID: in.OrderID, Action: in.ActionName()}, order.Timing{}
	switch op := in.Op.(type) {
	case order.Create:
		e.Flow, e.CustomerID, e.DriverID, e.Details, e.OccurredAt, timing = op.Flow, op.CustomerID, op.DriverID, op.Details, op.OccurredAt, op.Timing
	case order.Action:
		e.Action, e.DriverID, e.Payment, e.By, e.Reason, e.OccurredAt, timing = op.Name, op.DriverID, op.Payment, op.By, op.Reason, op.OccurredAt, op.Timing
	case order.Update:
		e.Details = order.Details{Amount: op.Amount, Currency: op.Currency, Items: op.Items, Labels: op.Labels, Payment: op.Payment, Metadata: op.Metadata}
		e.Retime = op.Retime
	case order.SetDeadline:
		e.Action, timing = order.ActionSetDeadline, op.Timing
	}
	e.Timeout, e.Deadline = timing.Timeout, timing.Deadline
	return e
}
