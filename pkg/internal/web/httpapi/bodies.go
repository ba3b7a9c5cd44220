package httpapi

import (
	"time"

	"github.com/lapse/lapse/pkg/internal/order"
)

// The request bodies, for the description only.
type (
	// Timer sets the timer of the status that a request enters.
	Timer struct {
		Timeout  string     `json:"timeout,omitempty" example:"30m" doc:"Such as 90s, 1h30m, 10d, PT30M, or never."`
		Deadline *time.Time `json:"deadline,omitempty" doc:"In place of timeout."`
	}
	// Occurrence dates a request.
	Occurrence struct {
		Timer
		OccurredAt *time.Time `json:"occurred_at,omitempty" doc:"What timeout counts from. The first receipt by default."`
	}
	// Condition makes a change depend on what its sender saw.
	Condition struct {
		IfVersion int `json:"if_version,omitempty" doc:"A conflict unless the order has this version."`
	}
	// Timing moves a deadline.
	Timing struct {
		Timer
		Condition
	}
	// PaymentFields describe a payment.
	PaymentFields struct {
		order.Payment
		AmountDecimal string `json:"amount_decimal,omitempty" example:"25.90" doc:"In place of amount. It needs currency."`
	}
	// ItemFields describe a line of a cart.
	ItemFields struct {
		order.Item
		PriceDecimal string `json:"price_decimal,omitempty" example:"25.90" doc:"In place of price. It needs the order's currency."`
	}
	// Changeable are the details that can be set again.
	Changeable struct {
		Amount        *int64            `json:"amount,omitempty" doc:"In minor units."`
		AmountDecimal string            `json:"amount_decimal,omitempty" example:"25.90" doc:"In place of amount. It needs currency."`
		Currency      string            `json:"currency,omitempty"`
		Items         []ItemFields      `json:"items,omitempty"`
		Labels        map[string]string `json:"labels,omitempty"`
		Payment       *PaymentFields    `json:"payment,omitempty"`
		Metadata      map[string]any    `json:"metadata,omitempty"`
	}
	// OrderFields are a new order's details.
	OrderFields struct {
		Changeable
		Holds []order.Hold `json:"holds,omitempty"`
	}
	// NewOrder creates an order.
	NewOrder struct {
		ID         string `json:"id,omitempty" maxLength:"128" doc:"Generated if missing."`
		Flow       string `json:"flow" example:"purchase"`
		CustomerID string `json:"customer_id,omitempty"`
		OrderFields
		Occurrence
	}
	// ActionFields are what only an action has.
	ActionFields struct {
		DriverID  string `json:"driver_id,omitempty"`
		Exclusive bool   `json:"exclusive,omitempty" doc:"Refuse a driver who has another open ride."`
		By        string `json:"by,omitempty" enum:"CUSTOMER,DRIVER,OPERATOR"`
		Reason    string `json:"reason,omitempty"`
		Condition
	}
	// ActionRequest goes with an action.
	ActionRequest struct {
		ActionFields
		Payment *PaymentFields `json:"payment,omitempty"`
		Occurrence
	}
	// OrderPatch replaces the fields that it has: items and money only while the order is unpaid.
	OrderPatch struct {
		Changeable
		Retime bool `json:"retime,omitempty" doc:"Apply the policies again, to the order as changed."`
		Condition
	}
	// UpstreamEvent is the body of a create or an action, with three more fields.
	UpstreamEvent struct {
		EventID     string `json:"event_id,omitempty"`
		OrderID     string `json:"order_id"`
		Action      string `json:"action" example:"create"`
		Flow        string `json:"flow,omitempty"`
		CustomerID  string `json:"customer_id,omitempty"`
		TraceParent string `json:"traceparent,omitempty" doc:"W3C trace context."`
		Retime      bool   `json:"retime,omitempty" doc:"With the action update."`
		OrderFields
		ActionFields
		Occurrence
	}
	// ImportedOrder is an open order from another system.
	ImportedOrder struct {
		NewOrder
		Status    string     `json:"status,omitempty" doc:"The flow's first by default."`
		DriverID  string     `json:"driver_id,omitempty"`
		CreatedAt *time.Time `json:"created_at,omitempty" doc:"In place of occurred_at."`
		ArrivedAt *time.Time `json:"arrived_at,omitempty" doc:"In place of occurred_at, for a driver who is waiting."`
	}
	// StockRequest sets a SKU's level.
	StockRequest struct {
		OnHand int64 `json:"on_hand" minimum:"0"`
	}
)
