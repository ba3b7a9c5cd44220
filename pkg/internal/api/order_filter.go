package api

import "time"

// OrderFilter selects orders. A zero field selects all.
type OrderFilter struct {
	IDs        []string `json:"ids,omitempty" maxItems:"10000"`
	Flow       string   `json:"flow,omitempty"`
	Status     string   `json:"status,omitempty"`
	CustomerID string   `json:"customer_id,omitempty"`
	DriverID   string   `json:"driver_id,omitempty"`
	Policy     string   `json:"policy,omitempty" doc:"The policy that set the deadline."`
	CancelType string   `json:"cancel_type,omitempty"`
	Overdue    *bool    `json:"overdue,omitempty"`
	Held       bool     `json:"held,omitempty" doc:"Only orders that have a held_reason."`
	Phase      string   `json:"phase,omitempty" enum:"running,asking,closing,held,failed"`
	// Since and Until bound when an order finished or, for an open one, was created.
	Since time.Time `json:"since,omitzero" required:"false"`
	Until time.Time `json:"until,omitzero" required:"false"`

	// Within, if set, keeps only the flows and statuses for which it is true.
	Within func(flow, status string) bool `json:"-"`
}

// OrderCursor is the last order of the previous page.
type OrderCursor struct {
	CreatedAt time.Time
	ID        string
}

// IDColumn is an indexed column of orders that holds an id.
type IDColumn string

// The ids that orders can be found by.
const (
	OrderID    IDColumn = "id"
	CustomerID IDColumn = "customer_id"
	DriverID   IDColumn = "driver_id"
)
