package api

import "github.com/lapse/lapse/pkg/internal/order"

// Problem is an error reply, in the form of RFC 9457.
type Problem struct {
	Type        string     `json:"type"`
	Title       string     `json:"title"`
	Status      int        `json:"status"`
	Detail      string     `json:"detail"`
	Code        order.Code `json:"code"`
	Field       string     `json:"field,omitempty"`
	OrderStatus string     `json:"order_status,omitempty"`
}
