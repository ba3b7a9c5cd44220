package api

import "github.com/lapse/lapse/pkg/internal/order"

// EventResult answers one member of a batch.
type EventResult struct {
	EventID string        `json:"event_id"`
	OrderID string        `json:"order_id"`
	Outcome order.Outcome `json:"outcome" enum:"applied,duplicate,parked,rejected"`
	Code    order.Code    `json:"code,omitempty" doc:"Why it was rejected."`
	Detail  string        `json:"detail,omitempty"`
}
