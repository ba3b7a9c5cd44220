package record

import (
	"time"

	"github.com/lapse/lapse/pkg/internal/order"
)

// Refund is a payment that must go back.
type Refund struct {
	ID         int64         `json:"id"`
	OrderID    string        `json:"order_id"`
	Reason     string        `json:"reason" enum:"late_payment,second_payment"`
	Payment    order.Payment `json:"payment"`
	Amount     *int64        `json:"amount,omitempty" doc:"The order's amount."`
	Currency   string        `json:"currency,omitempty"`
	At         time.Time     `json:"at"`
	ResolvedAt time.Time     `json:"resolved_at,omitzero" required:"false"`
	ResolvedBy string        `json:"resolved_by,omitempty"`
}

// RefundFilter selects refunds.
type RefundFilter struct {
	OrderID      string
	WithResolved bool
}
