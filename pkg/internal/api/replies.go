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

// TriedOrder is the order that a create would make.
type TriedOrder struct {
	*order.View
	Policies []order.PolicyMatch `json:"policies"`
}

// SavedPolicy is a policy as it was stored.
type SavedPolicy struct {
	order.Policy
	Warnings []string `json:"warnings,omitempty" doc:"One for each term that its flow and status will ignore."`
}
