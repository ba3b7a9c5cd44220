package api

import "github.com/lapse/lapse/pkg/internal/order"

// NoFields is an empty body.
type NoFields struct{}

// List is a whole list.
type List[Item any] struct {
	Items []Item `json:"items" nullable:"false"`
}

// Page is a part of a list.
type Page[Item any] struct {
	Items      []Item  `json:"items" nullable:"false"`
	NextCursor *string `json:"next_cursor" doc:"Null on the last page."`
}

// Problem is an error as RFC 9457 has it.
type Problem struct {
	Type        string     `json:"type"`
	Title       string     `json:"title"`
	Status      int        `json:"status"`
	Detail      string     `json:"detail"`
	Code        order.Code `json:"code"`
	Field       string     `json:"field,omitempty"`
	OrderStatus string     `json:"order_status,omitempty"`
}
