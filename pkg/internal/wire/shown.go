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
	e := Event{EventID: in.RequestID, OrderID: in.OrderID, Action: in.ActionName()}
	timing := order.Timing{}
	switch op := in.Op.(type) {
	case order.Create:
		e.Flow = op.Flow
		e.CustomerID = op.CustomerID
		e.DriverID = op.DriverID
		e.Details = op.Details
		e.OccurredAt = op.OccurredAt
		timing = op.Timing
	case order.Action:
		e.Action = op.Name
		e.DriverID = op.DriverID
		e.Payment = op.Payment
		e.By = op.By
		e.Reason = op.Reason
		e.OccurredAt = op.OccurredAt
		timing = op.Timing
	case order.Update:
		e.Details = order.Details{
			Amount:   op.Amount,
			Currency: op.Currency,
			Items:    op.Items,
			Labels:   op.Labels,
			Payment:  op.Payment,
			Metadata: op.Metadata,
		}
		e.Retime = op.Retime
	case order.SetDeadline:
		e.Action = order.ActionSetDeadline
		timing = op.Timing
	}
	e.Timeout = timing.Timeout
	e.Deadline = timing.Deadline
	return e
}
